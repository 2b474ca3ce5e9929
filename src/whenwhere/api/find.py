"""Questions about one video, and about a file of rows."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any, overload

from whenwhere.api.arguments import (
    chosen_options,
    chosen_top,
    new_file,
    optional_path,
)
from whenwhere.api.export import Export
from whenwhere.api.inputs import RowsLike, VideoLike, listed_sentences, rows_path
from whenwhere.api.video import Video
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath, write_lines
from whenwhere.core.results import FOUND, Answer
from whenwhere.core.sample import clean_sentence
from whenwhere.pipeline.answers import answer_rows, load_finder
from whenwhere.pipeline.clock_time import When


@overload
def find(video: VideoLike, sentence: str, **options: Any) -> Answer: ...
@overload
def find(video: VideoLike, sentence: list[str] | tuple[str, ...], **options: Any) -> list[Answer]: ...
def find(  # type: ignore[misc]
    video: VideoLike,
    sentence: str | Sequence[str],
    *,
    said: bool = False,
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
    speech_model: str | None = None,
    language: str | None = None,
    start: When | None = None,
    fps: float | None = None,
    save: StrPath | None = None,
    pad: float = 0,
    follow: bool = False,
    overwrite: bool = False,
) -> Answer | list[Answer]:
    """The moments of a video, a folder of frames or a feature file that best fit the sentence.

    There are `top` of them: by default five, or one with `boxes`. With `every`, they are all that reach the
    `threshold`. `fast` leaves out the second stage. `save` exports them, as `export` does.
    `said` looks in the speech. A list of sentences gives a list of answers. See `Video` for what `video` may be.
    """
    sentences = [clean_sentence(sentence)] if isinstance(sentence, str) else listed_sentences(sentence)
    opened = Video(
        video,
        fps=fps,
        start=start,
        thorough=thorough,
        fast=fast,
        region=region,
        model=model,
        encoder=encoder,
        detector=detector,
        speech_model=speech_model,
        language=language,
    )
    saving = Export(save, pad, follow, overwrite, opened.path, *filter(None, [optional_path(model)])) if save else None
    ask = partial(opened.find, said=said, top=top, every=every, boxes=boxes or follow, threshold=threshold)
    answers = list(map(ask, sentences))
    if saving and any(answer.moments for answer in answers):
        saving.write(answers)
    return answers[0] if isinstance(sentence, str) else answers


def predict(
    rows: RowsLike,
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
    samples = read_rows(listed := rows_path(rows, media), optional_path(media), labelled=False)
    inputs = [listed, *filter(None, [optional_path(model)]), *(sample.path for sample in samples)]
    file = None if out is None else new_file(out, overwrite, *inputs)
    if missing := [sample for sample in samples if not exists(sample.path)]:
        raise InputError(
            f"{listed}, {missing[0].place}: {missing[0].path} does not exist ({len(missing)} rows lack their video). "
            "Paths are relative to the rows file, or to --media."
        )
    finder = load_finder(
        optional_path(model), encoder, (sample.path for sample in samples), boxes, detector, options=options
    )
    answers = answer_rows(finder, samples, top)
    if file:
        write_lines(file, (json.dumps(answer.to_dict()) for answer in answers))
    return answers
