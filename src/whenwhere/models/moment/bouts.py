"""Runs of steps that show a query. This is ours, not the paper's."""

import numpy as np

from whenwhere.core.spans import true_runs
from whenwhere.models.moment.temporal_map import TemporalMap

_SWITCH, _SWITCH_AT_CUT = 1.5, 0.5
"""The log-odds that starting or ending a run must earn, so that flicker does not count as many."""
_PLAIN_ODDS, _PLAIN_DROP, _FLANK_STEPS = 1.0, 3.5, 2
"""A run is plain if its median log-odds reach the first, and a step on each side is lower by the second."""


def find_runs(video: TemporalMap, odds: np.ndarray) -> np.ndarray:
    """[R, 2] steps [first, last) of the likeliest path through the states "shown" and "not shown", by Viterbi.

    With two states, all that need be carried forward is the lead of one over the other.
    """
    costs = np.where(video.is_cut, _SWITCH_AT_CUT, _SWITCH).tolist()
    leads, lead = [], -_SWITCH_AT_CUT  # The video's own ends count as cuts.
    for own, cost in zip(odds.tolist(), costs, strict=False):
        leads.append(lead := min(max(lead, -cost), cost) + own)
    shown, path = leads[-1] > _SWITCH_AT_CUT, []
    for lead, cost in zip(leads[::-1], [np.inf, *costs[-2:0:-1]], strict=True):
        path.append(shown := lead > 0 if abs(lead) > cost else shown)
    return true_runs(path[::-1])


def is_plain(video: TemporalMap, odds: np.ndarray, first: int, last: int, is_thing: bool) -> bool:
    """Whether the evidence alone settles both ends of a run, so that no prior on spans is needed.

    At a cut it does not: an event often runs on through shots that show little of it. A run that fills the video
    is plain for a thing, but an action is usually briefer than the scene that it is known by.
    """
    if video.is_cut[first : last + 1].any():
        return False
    sides = odds[max(0, first - _FLANK_STEPS) : first], odds[last : last + _FLANK_STEPS]
    inside, lows = np.median(odds[first:last]), [side.min() for side in sides if len(side)]
    return bool(inside >= _PLAIN_ODDS and (inside - max(lows) >= _PLAIN_DROP if lows else is_thing))
