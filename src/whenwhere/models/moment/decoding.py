"""From logits over candidate spans to ranked moments. This is ours; the paper's rule is in `growth`."""

from collections.abc import Callable

import numpy as np

from whenwhere.core.spans import span_iou

SHORTLIST = 1024
_HYPOTHESES = 200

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
    overlap = span_iou(spans[likeliest, None], spans[likeliest])
    gain = 0.6 * overlap**2 + 1 / (1 + np.exp(15 * (0.5 - overlap)))
    return int(likeliest[(gain @ np.exp(logits[likeliest] - logits.max())).argmax()])


def choose_spans(
    spans: np.ndarray, logits: np.ndarray, top: int, overlap: float, correct: LogitCorrection | None = None
) -> list[int]:
    """The indices of up to `top` of the [N, 2] spans, best first, no two with an IoU above `overlap`.

    For each rank the prior shortlists what is left, and `correct` sees only that shortlist.
    """
    is_left = np.ones(len(spans), bool)
    chosen: list[int] = []
    while len(chosen) < top and len(left := np.flatnonzero(is_left)):
        shortlist = left[best_indices(logits[left], SHORTLIST)]
        corrected = logits[shortlist] + (correct(shortlist) if correct else 0)
        chosen.append(int(shortlist[minimum_bayes_risk(spans[shortlist], corrected)]))
        start, end = spans[chosen[-1]]
        near = np.flatnonzero((spans[:, 0] < end) & (spans[:, 1] > start))
        is_left[near[span_iou(spans[near], (start, end)) > overlap]] = False
    return chosen
