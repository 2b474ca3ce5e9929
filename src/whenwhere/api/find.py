"""Questions about one video, and about a file of rows."""

import json

from whenwhere.api.arguments import check_exists, check_top, new_file, optional_path, path
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath, staged
from whenwhere.core.results import Answer
from whenwhere.core.sample import Sample, clean_sentence
from whenwhere.grounding.answers import answer_rows, load_finder


def find(
    video: StrPath, sentence: str, *, top: int = 5, model: StrPath | None = None, encoder: str | None = None
) -> Answer:
    """The `top` moments of a video, a folder of frames or a feature file that best fit the sentence."""
    check_top(top)
    sample = Sample(str(video), clean_sentence(sentence), path(video))
    check_exists(sample.path)
    return load_finder(optional_path(model), encoder, [sample.path]).answer(sample, top)


def predict(
    rows: StrPath,
    out: StrPath | None = None,
    *,
    top: int = 10,
    model: StrPath | None = None,
    encoder: str | None = None,
    media: StrPath | None = None,
    overwrite: bool = False,
) -> list[Answer]:
    """An answer for each row, in order. With `out`, they are also written there, one JSON object a line."""
    from whenwhere.datasets.media import exists
    from whenwhere.datasets.rows import read_rows

    check_top(top)
    file = None if out is None else new_file(out, overwrite)
    samples = read_rows(path(rows), optional_path(media), labelled=False)
    if missing := [sample for sample in samples if not exists(sample.path)]:
        raise InputError(
            f"{rows}, {missing[0].place}: {missing[0].path} does not exist ({len(missing)} rows lack their video). "
            "Paths are relative to the rows file, or to --media."
        )
    answers = answer_rows(load_finder(optional_path(model), encoder, (s.path for s in samples)), samples, top)
    if file:
        with staged(file) as draft:
            draft.write_text("".join(json.dumps(answer.to_dict()) + "\n" for answer in answers))
    return answers
