"""Dividing a video among several sentences and "none". This is ours, not the paper's."""

from itertools import pairwise

import numpy as np

_SWITCH = 1.0
"""The log-odds that a change of state must earn, so that flicker does not count as many bouts."""


def segment(log_odds: np.ndarray) -> list[tuple[int, int, int]]:
    """(state, first step, last step) runs of the likeliest path through [T, S] log-odds, by Viterbi."""
    totals, stayed = log_odds[0].astype(np.float64), np.ones(log_odds.shape, bool)
    leaders = np.zeros(len(log_odds), int)
    for step in range(1, len(log_odds)):
        leaders[step] = totals.argmax()
        switched = totals[leaders[step]] - _SWITCH
        stayed[step] = totals >= switched
        totals = np.maximum(totals, switched) + log_odds[step]
    path = np.full(len(log_odds), totals.argmax())
    for step in range(len(log_odds) - 1, 0, -1):
        path[step - 1] = path[step] if stayed[step, path[step]] else leaders[step]
    changes = [0, *(np.flatnonzero(np.diff(path)) + 1).tolist(), len(path)]
    return [(int(path[first]), first, last) for first, last in pairwise(changes)]
