"""Scores of one query's ranked spans against its true windows."""

import numpy as np
from numpy.typing import ArrayLike

from whenwhere.core.spans import span_iou

RECALL_RANKS = (1, 5)
RECALL_IOUS = (0.1, 0.3, 0.5, 0.7)
MAP_IOUS = np.arange(50, 100, 5) / 100
MAP_RANKS = 10


def moment_scores(spans: ArrayLike, confidences: ArrayLike, windows: ArrayLike) -> dict[str, float]:
    """Each metric, from 0 to 1, for [N, 2] spans (best first) with [N] confidences and [W, 2] windows."""
    ious = span_iou(np.reshape(spans, (-1, 1, 2)), np.reshape(windows, (1, -1, 2)))
    best = ious.max(axis=1)
    scores = {f"R{n}@{m}": float((best[:n] >= m).any()) for n in RECALL_RANKS for m in RECALL_IOUS}
    by_confidence = np.argsort(-np.asarray(confidences, float)[:MAP_RANKS], kind="stable")
    precisions = [average_precision(ious[by_confidence], m) for m in MAP_IOUS]
    return scores | {
        "mIoU": float(best[:1].sum()),
        "mAP": float(np.mean(precisions)),
        "mAP@0.5": precisions[0],
        "mAP@0.75": precisions[5],
    }


def matches(ious: np.ndarray, threshold: float) -> np.ndarray:
    """Which of N ranked spans claim a true window, given [N, W] IoUs. Each window is claimed once."""
    free = np.ones(ious.shape[1], bool)
    hits = np.zeros(len(ious), bool)
    for rank in np.flatnonzero((ious >= threshold).any(axis=1)):
        open_ious = np.where(free, ious[rank], -1)
        if open_ious.max() >= threshold:
            free[open_ious.argmax()], hits[rank] = False, True
    return hits


def average_precision(ious: np.ndarray, threshold: float) -> float:
    """The area under the precision envelope, as QVHighlights defines it."""
    hits = matches(ious, threshold)
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / ious.shape[1])
