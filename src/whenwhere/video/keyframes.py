"""Which frames to decode for a coarse look at a video, told from its packets alone. This is ours.

Keyframes decode by themselves. Between them, the size of a packet says how much is new in its picture: a spike is
a cut, and an oddly busy or quiet stretch is something happening. So a brief event is mostly looked at even when no
keyframe shows it.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

LONGEST_GAP = 4.1
"""With keyframes further apart than this many seconds, a coarse look would miss too much."""
_SHORTEST_GAP = 1.9
_SPIKE, _ODD, _AROUND = 1.8, 1.4, 10


class Packets(NamedTuple):
    """[F] each, in display order."""

    seconds: np.ndarray
    sizes: np.ndarray
    is_key: np.ndarray


class KeyframePlan(NamedTuple):
    """For each of T steps."""

    times: np.ndarray
    """The time of the frame to look at, or NaN."""
    after_cut: np.ndarray
    """Whether the picture seems to cut where the step begins."""
    is_exact: np.ndarray
    """Whether a keyframe marks that cut. A spike may come a few frames late."""


def plan_keyframes(packets: Packets, edges: np.ndarray) -> KeyframePlan | None:
    """For the steps between [T + 1] edges. None if the packets cannot guide a coarse look."""
    keys, steps = packets.seconds[packets.is_key], len(edges) - 1
    gaps = np.diff(keys, append=edges[-1])
    if gaps.max() > LONGEST_GAP or packets.is_key.mean() > 0.5:
        return None
    seconds, sizes = packets.seconds[~packets.is_key], packets.sizes[~packets.is_key]
    step = (np.searchsorted(edges, seconds, "right") - 1).clip(0, steps - 1)
    largest = np.zeros(steps)
    np.maximum.at(largest, step, sizes)
    is_spike = (sizes == largest[step]) & (sizes > _SPIKE * _usual(largest)[step])
    mean = np.bincount(step, sizes * ~is_spike, steps) / np.bincount(step, minlength=steps).clip(min=1)

    # An encoder breaks its rhythm of keyframes only for a cut.
    middles, cuts = (edges[:-1] + edges[1:]) / 2, keys[1:][gaps[:-1] < 0.9 * np.percentile(gaps, 90)]
    is_exact, after_spike = (np.isin(range(steps), np.searchsorted(middles, at)) for at in (cuts, seconds[is_spike]))
    after_cut = is_exact | after_spike
    shot = after_cut.cumsum()

    times, last, last_shot = np.full(steps, np.nan), -np.inf, -1
    for key, nearest in zip(keys, np.searchsorted(middles, keys).clip(max=steps - 1), strict=True):
        if key - last >= _SHORTEST_GAP or shot[nearest] != last_shot:
            times[nearest], last, last_shot = key, key, shot[nearest]
    is_odd = (mean > _ODD * _usual(mean)) | (mean < -_usual(-mean) / _ODD)
    for stretch in [*_runs(shot + 1), *_runs(is_odd)]:
        if np.isnan(times[stretch]).all():
            times[stretch[0]] = middles[stretch[0]]
    return KeyframePlan(times, after_cut, is_exact)


def _usual(values: np.ndarray) -> np.ndarray:
    """[T], what is large but ordinary around each step."""
    return np.percentile(sliding_window_view(np.pad(values, _AROUND, "reflect"), 2 * _AROUND + 1), 70, axis=1)


def _runs(labels: np.ndarray) -> list[np.ndarray]:
    """The steps of each run of one label, other than zero."""
    runs = np.split(np.arange(len(labels)), np.flatnonzero(labels[1:] != labels[:-1]) + 1)
    return [run for run in runs if labels[run[0]]]
