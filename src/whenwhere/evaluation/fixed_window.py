"""The baselines that ignore video and sentence."""

from collections.abc import Sequence

import numpy as np

from whenwhere.core.results import Answer, Moment
from whenwhere.core.sample import Sample
from whenwhere.core.spans import span_iou

_FOLDS = 5
_WINDOWS = np.stack(np.triu_indices(41, 1), axis=1) / 40


def fixed_window_answers(samples: Sequence[Sample], whole: bool = False) -> list[Answer]:
    """Each row gets the span, as fractions of its video, that does best at IoU 0.5 on the rows of *other* videos.

    With `whole` it gets its whole video or segment. Where there are boxes, it also gets those rows' median box.
    """
    folds = np.unique([sample.video for sample in samples], return_inverse=True)[1] % _FOLDS
    limits = np.array([sample.segment or (0, sample.duration) for sample in samples], float)
    merit = np.zeros((_FOLDS, len(_WINDOWS)))
    for sample, (start, end), fold in zip([] if whole else samples, limits, folds, strict=False):
        ious = span_iou(start + _WINDOWS[:, None] * (end - start), np.reshape(sample.windows, (-1, 2))).max(
            axis=1, initial=0
        )
        merit[fold] += (ious >= 0.5) + ious / 100
    best = _WINDOWS[(merit.sum(axis=0) - merit + 1e-9 * np.diff(_WINDOWS)[:, 0]).argmax(axis=1)]
    spans = limits[:, :1] + best[folds] * np.diff(limits)

    middles = [(fold, s.boxes[len(s.boxes) // 2][1:]) for s, fold in zip(samples, folds, strict=True) if s.boxes]
    others = [[box for owner, box in middles if owner != fold] for fold in range(_FOLDS)]
    tubes = [((0.0, *np.median(boxes, axis=0).tolist()),) if boxes else () for boxes in others]
    return [
        Answer(sample.query, True, (Moment(sample.video, start, end, 1, tubes[fold]),))
        for sample, (start, end), fold in zip(samples, spans.tolist(), folds, strict=True)
    ]
