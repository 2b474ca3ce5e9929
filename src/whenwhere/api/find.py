"""Questions about one video, and about a file of rows."""

import json
from collections.abc import Sequence

from whenwhere.api.arguments import check_exists, chosen_region, chosen_top, new_file, optional_path, path
from whenwhere.api.export import Export
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath, write_lines
from whenwhere.core.results import Answer
from whenwhere.core.sample import Sample, clean_sentence
from whenwhere.pipeline.answers import answer_rows, load_finder


def find(
    video: StrPath,
    sentence: str,
    *,
    top: int | None = None,
    boxes: bool = False,
    thorough: bool = False,
    model: StrPath | None = None,
    encoder: str | None = None,
    detector: str | None = None,
    region: Sequence[float] | None = None,
    save: StrPath | None = None,
    pad: float = 0,
    follow: bool = False,
    overwrite: bool = False,
) -> Answer:
    """The moments of a video, a folder of frames or a feature file that best fit the sentence.

    There are `top` of them: by default five, or one with `boxes`. `save` exports them, as `export` does.
    """
    boxes = boxes or follow
    top = chosen_top(top, 5, boxes)
    sample = Sample(str(video), clean_sentence(sentence), path(video), region=chosen_region(region))
    check_exists(sample.path)
    saving = Export(save, pad, follow, overwrite) if save else None
    answer = load_finder(optional_path(model), encoder, [sample.path], boxes, detector, thorough=thorough).answer(
        sample, top
    )
    if saving:
        saving.write([answer])
    return answer


def predict(
    rows: StrPath,
    out: StrPath | None = None,
    *,
    top: int | None = None,
    boxes: bool = False,
    thorough: bool = False,
    model: StrPath | None = None,
    encoder: str | None = None,
    detector: str | None = None,
    media: StrPath | None = None,
    overwrite: bool = False,
) -> list[Answer]:
    """An answer for each row, in order. With `out`, they are also written there, one JSON object a line."""
    from whenwhere.datasets.media import exists
    from whenwhere.datasets.rows import read_rows

    top = chosen_top(top, 10, boxes)
    file = None if out is None else new_file(out, overwrite, path(rows))
    samples = read_rows(path(rows), optional_path(media), labelled=False)
    if missing := [sample for sample in samples if not exists(sample.path)]:
        raise InputError(
            f"{rows}, {missing[0].place}: {missing[0].path} does not exist ({len(missing)} rows lack their video). "
            "Paths are relative to the rows file, or to --media."
        )
    finder = load_finder(
        optional_path(model), encoder, (sample.path for sample in samples), boxes, detector, thorough=thorough
    )
    answers = answer_rows(finder, samples, top)
    if file:
        write_lines(file, (json.dumps(answer.to_dict()) for answer in answers))
    return answers
