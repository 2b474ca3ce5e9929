"""From logits over candidate spans to ranked moments. This is ours; the paper's rule is in `growth`."""

from collections.abc import Callable

import numpy as np

from whenwhere.core.spans import pairwise_iou, span_iou

SHORTLIST, _HYPOTHESES = 1024, 200
"""How many of the best candidates a correction sees, and how many the expected gain is taken over. Both bound cost."""
_IOU_WEIGHT, _STEP_SHARPNESS = 0.6, 15
"""The gain of a span is this × IoU², plus a logistic step at the usual bar of IoU 0.5."""

LogitCorrection = Callable[[np.ndarray], np.ndarray]
"""Given the indices of shortlisted candidates, what to add to their logits."""


def best_indices(values: np.ndarray, count: int) -> np.ndarray:
    """The indices of the largest values, largest first, with ties in order."""
    near = np.arange(len(values))
    if len(values) > count:
        near = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return near[np.argsort(-values[near], kind="stable")[:count]]


def minimum_bayes_risk(spans: np.ndarray, logits: np.ndarray) -> int:
    """The span most likely to overlap the true one well, which need not be the likeliest to equal it."""
    likeliest = best_indices(logits, _HYPOTHESES)
    overlap, chances = pairwise_iou(spans[likeliest]), np.exp(logits[likeliest] - logits.max(), dtype=np.float32)
    squares = np.square(overlap) @ chances
    overlap -= 0.5  # In place, since fresh memory costs more than the arithmetic. The logistic is (1 + tanh) / 2.
    overlap *= _STEP_SHARPNESS / 2
    return int(likeliest[(_IOU_WEIGHT * squares + np.tanh(overlap, out=overlap) @ chances / 2).argmax()])


def choose_spans(
    spans: np.ndarray,
    logits: np.ndarray,
    top: int,
    overlap: float,
    correct: LogitCorrection | None,
    allowed: np.ndarray,
) -> list[int]:
    """The indices of up to `top` `allowed` spans of [N, 2], best first, no two with an IoU above `overlap`.

    For each rank the prior shortlists what is left, and `correct` sees only that shortlist.
    """
    is_left = allowed.copy()
    chosen: list[int] = []
    while len(chosen) < top and len(left := np.flatnonzero(is_left)):
        shortlist = left[best_indices(logits[left], SHORTLIST)]
        corrected = logits[shortlist] + (correct(shortlist) if correct else 0)
        chosen.append(int(shortlist[minimum_bayes_risk(spans[shortlist], corrected)]))
        start, end = spans[chosen[-1]]
        near = np.flatnonzero((spans[:, 0] < end) & (spans[:, 1] > start))
        is_left[near[span_iou(spans[near], (start, end)) > overlap]] = False
    return chosen
