"""The baseline that ignores video and sentence: one span, as fractions of the video's length."""

from collections.abc import Sequence

import numpy as np

from whenwhere.core.results import Answer, Moment
from whenwhere.core.sample import Sample
from whenwhere.core.spans import span_iou

_FOLDS = 5
_WINDOWS = np.stack(np.triu_indices(41, 1), axis=1) / 40


def fixed_window_answers(samples: Sequence[Sample]) -> list[Answer]:
    """Each row gets the window that does best, at IoU 0.5, on the rows of *other* videos."""
    _, video = np.unique([sample.video for sample in samples], return_inverse=True)
    merit = np.zeros((_FOLDS, len(_WINDOWS)))
    for sample, fold in zip(samples, video % _FOLDS, strict=True):
        ious = span_iou(_WINDOWS[:, None] * (sample.duration or 0), sample.windows).max(axis=1)
        merit[fold] += (ious >= 0.5) + ious / 100
    whole = np.diff(_WINDOWS)[:, 0] * 1e-9  # The answer when there are no other videos.
    best = _WINDOWS[(merit.sum(axis=0) - merit + whole).argmax(axis=1)]
    spans = best[video % _FOLDS] * np.array([sample.duration for sample in samples])[:, None]
    return [
        Answer(sample.query, True, (Moment(sample.video, start, end, 1),))
        for sample, (start, end) in zip(samples, spans.tolist(), strict=True)
    ]
