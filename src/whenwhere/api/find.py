"""Questions about one video, and about a file of rows."""

import json
from collections.abc import Sequence

from whenwhere.api.arguments import (
    MAX_TOP,
    check_exists,
    chosen_options,
    chosen_region,
    chosen_top,
    new_file,
    optional_path,
    path,
)
from whenwhere.api.export import Export
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath, write_lines
from whenwhere.core.results import FOUND, Answer
from whenwhere.core.sample import Sample, clean_sentence
from whenwhere.pipeline.answers import answer_rows, load_finder


def find(
    video: StrPath,
    sentence: str,
    *,
    top: int | None = None,
    every: bool = False,
    boxes: bool = False,
    threshold: float = FOUND,
    thorough: bool = False,
    fast: bool = False,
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

    There are `top` of them: by default five, or one with `boxes`. With `every`, they are all that reach the
    `threshold`. `fast` leaves out the second stage. `save` exports them, as `export` does.
    """
    boxes = boxes or follow
    top, options = (
        chosen_top(top, MAX_TOP if every else 5, boxes and not every),
        chosen_options(threshold, thorough, fast, every),
    )
    sample = Sample(str(video), clean_sentence(sentence), path(video), region=chosen_region(region))
    check_exists(sample.path)
    saving = Export(save, pad, follow, overwrite, sample.path, *filter(None, [optional_path(model)])) if save else None
    answer = load_finder(optional_path(model), encoder, [sample.path], boxes, detector, options=options).answer(
        sample, top
    )
    if saving and answer.moments:
        saving.write([answer])
    return answer


def predict(
    rows: StrPath,
    out: StrPath | None = None,
    *,
    top: int | None = None,
    boxes: bool = False,
    threshold: float = FOUND,
    thorough: bool = False,
    fast: bool = False,
    model: StrPath | None = None,
    encoder: str | None = None,
    detector: str | None = None,
    media: StrPath | None = None,
    overwrite: bool = False,
) -> list[Answer]:
    """An answer for each row, in order. With `out`, they are also written there, one JSON object a line."""
    from whenwhere.datasets.media import exists
    from whenwhere.datasets.rows import read_rows

    top, options = chosen_top(top, 10, boxes), chosen_options(threshold, thorough, fast)
    samples = read_rows(path(rows), optional_path(media), labelled=False)
    inputs = [path(rows), *filter(None, [optional_path(model)]), *(sample.path for sample in samples)]
    file = None if out is None else new_file(out, overwrite, *inputs)
    if missing := [sample for sample in samples if not exists(sample.path)]:
        raise InputError(
            f"{rows}, {missing[0].place}: {missing[0].path} does not exist ({len(missing)} rows lack their video). "
            "Paths are relative to the rows file, or to --media."
        )
    finder = load_finder(
        optional_path(model), encoder, (sample.path for sample in samples), boxes, detector, options=options
    )
    answers = answer_rows(finder, samples, top)
    if file:
        write_lines(file, (json.dumps(answer.to_dict()) for answer in answers))
    return answers
