"""Scoring a model, or anyone's predictions."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from whenwhere.api.arguments import chosen_options, optional_path
from whenwhere.api.inputs import RowsLike, rows_path
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath
from whenwhere.core.results import FOUND, Answer
from whenwhere.datasets.labels import clean_labels
from whenwhere.datasets.media import exists
from whenwhere.datasets.predictions import read_predictions
from whenwhere.datasets.rows import read_rows
from whenwhere.encoders.dual import is_pretrained
from whenwhere.evaluation.counting import score_counting
from whenwhere.evaluation.fixed_window import fixed_window_answers
from whenwhere.evaluation.report import Evaluation, compare
from whenwhere.metrics.moments import MAP_RANKS
from whenwhere.pipeline.answers import Finder, answer_rows, load_finder
from whenwhere.pipeline.footage import footage_duration
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.pipeline.tubes import TubeFinder

log = logging.getLogger(__name__)


def evaluate(
    labels: RowsLike,
    *,
    model: StrPath | None = None,
    predictions: RowsLike | Sequence[Answer] | None = None,
    count: bool = False,
    threshold: float = FOUND,
    thorough: bool = False,
    fast: bool = False,
    encoder: str | None = None,
    detector: str | None = None,
    media: StrPath | None = None,
) -> Evaluation:
    """Score a model, a predictions file or, with neither, the untrained model, beside the baselines.

    Predictions need no footage. They get the untrained baseline only when `encoder` asks for it.
    `count` also scores a scan of every video for every sentence.
    """
    if model is not None and predictions is not None:
        raise InputError("Give --model or --predictions, not both.")
    if count and predictions is not None:
        raise InputError("--count scans the footage with a model. Leave out --predictions.")
    file, options = rows_path(labels, media), chosen_options(threshold, thorough, fast)
    rows = read_rows(file, optional_path(media), labelled=True)
    needs_footage = predictions is None or encoder is not None
    unmeasured = any(row.duration is None for row in rows) and all(exists(p) for p in {row.path for row in rows})
    samples, counts = clean_labels(rows, file, footage_duration if needs_footage or unmeasured else None)

    boxes = any(sample.boxes for sample in samples)
    if boxes and (bare := sum(not sample.boxes and not sample.absent for sample in samples)):
        log.warning("%s: %d rows have no boxes. The vIoU figures leave them out.", file, bare)
    answers: dict[str, Sequence[Answer]] = {}
    finders: dict[str, Finder] = {}
    if all(sample.duration for sample in samples):
        answers["fixed_window"] = fixed_window_answers(samples)
        if boxes:
            answers["whole_video"] = fixed_window_answers(samples, whole=True)
    if predictions is not None:
        given = read_predictions(rows_path(predictions, media), rows)
        answers["predictions"] = [given[sample.row] for sample in samples]
    if needs_footage:
        paths = (sample.path for sample in samples)
        finder = load_finder(optional_path(model), encoder, paths, boxes, detector, options=options)
        top = MAP_RANKS if isinstance(finder, MomentFinder) else 1
        if model is None or is_pretrained(finder.encoder):
            same = finder.detector.name if isinstance(finder, TubeFinder) else detector
            finders["untrained"] = load_finder(None, finder.encoder, [], boxes, same, options=options)
        else:
            log.warning("There is no untrained baseline: %s features cannot be compared with text.", finder.encoder)
        if model is not None:
            finders["model"] = finder
        answers |= {name: answer_rows(own, samples, top) for name, own in finders.items()}
    system = next(name for name in ("model", "predictions", "untrained") if name in answers)
    counting = {name: score_counting(own, samples) for name, own in finders.items() if count}
    return replace(compare(samples, system, answers, counts), counting=counting)
