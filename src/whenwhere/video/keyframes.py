"""Sparse sampling: a video's structure and the frames to decode, from its packets alone. This is ours.

Keyframes decode by themselves. Between them, the size of a packet says how much is new in its picture: a spike is
a cut or something appearing, and an unusually busy or quiet run is activity. So a brief event is sampled even when
no keyframe shows it.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whenwhere.core.features import grid
from whenwhere.video.steadiness import near_upsets
from whenwhere.video.structure import SECONDS_PER_STEP, step_frames

_SHORTEST_GAP, _LONGEST_GAP = 1.9, 4.0
"""Seconds between samples of an uneventful shot. The longer is a common keyframe interval."""
_SPIKE, _UNUSUAL = 1.8, 1.4
"""Ratios to the usual size that mark one packet, and a second's mean packet, in clean footage."""
_ALONE_SECONDS, _ALONE, _ALONE_SHARE = 0.35, 2.0, 0.15
"""A packet is also a spike if it is the largest within this time, by this ratio to the geometric mean of the largest
on either side, and is this share of a keyframe. They were set on the cuts of the training actions and reels."""
_LEAST_REACH, _RECURRING = 4, 1.2
"""The packet after a run of B-frames is large too. So that time is at least this many frames, which spans a usual run,
and for longer runs the packet must also be this far above what most seconds have."""
_BLIND_SHARE, _BLIND_GAP = 0.35, 2.0
"""Where ordinary packets are this share of a keyframe's size, as under grain, a change to half the picture makes no
spike. Samples are then never more than so many seconds apart. So they are where a steady scene is upset."""
_SLACK = 0.1
"""Seconds by which a gap may overrun, as that of 60 frames does at 29.97 a second."""
_AROUND = 10
"""Sizes are compared with those of this many seconds on either side."""
_EARLY_KEYFRAME = 0.9
"""An encoder cuts its keyframe interval to under this share only at a cut."""
_CUTTING_SHARE = 0.1
"""If this share of keyframes come early, any other may be at a cut too, unless it ends a full and long interval."""


class Packets(NamedTuple):
    """[F] each, in display order."""

    seconds: np.ndarray
    sizes: np.ndarray
    is_key: np.ndarray


class KeyframePlan(NamedTuple):
    """[T] each, for steps that start at every likely cut."""

    starts: np.ndarray
    times: np.ndarray
    """The time of the frame to sample, or NaN."""
    after_cut: np.ndarray
    is_exact: np.ndarray
    """Whether a keyframe marks that cut. A spike may come a few frames late."""


def plan_keyframes(packets: Packets, duration: float) -> KeyframePlan:
    keys = np.flatnonzero(packets.is_key)
    spikes, *marked = _events(packets, duration)
    gaps = np.diff(packets.seconds[keys], append=duration)
    exact = keys[1:][gaps[:-1] < _EARLY_KEYFRAME * np.percentile(gaps, 90)]
    if len(exact) > _CUTTING_SHARE * len(keys):
        spikes = np.union1d(spikes, keys[1:][gaps[:-1] < max(gaps.max() - _SLACK, _LONGEST_GAP)])
    firsts = step_frames(packets.seconds, duration, np.union1d(exact, spikes))
    starts, is_exact = packets.seconds[firsts], np.isin(firsts, exact)
    after_cut, ends = is_exact | np.isin(firsts, spikes), np.append(starts[1:], duration)
    key_times = np.full(len(firsts), np.nan)
    key_times[np.searchsorted(firsts, keys[::-1], "right") - 1] = packets.seconds[keys[::-1]]
    is_active, is_blind = (np.isin(range(len(firsts)), np.searchsorted(starts, own, "right") - 1) for own in marked)

    # A keyframe is nearly free, so each step waits for the next one if that comes soon enough, in the same shot.
    shot, keyed = after_cut.cumsum(), np.append(np.flatnonzero(np.isfinite(key_times)), len(firsts))
    coming = keyed[np.searchsorted(keyed, np.arange(len(firsts)))]
    next_key = np.where(np.append(shot, -1)[coming] == shot, np.append(key_times, np.inf)[coming], np.inf)
    times, last = np.full(len(firsts), np.nan), -np.inf
    for step, middle in enumerate((starts + ends) / 2):
        last = -np.inf if after_cut[step] else last
        has_key, begins_activity = np.isfinite(key_times[step]), is_active[step] and not is_active[step - 1]
        time, gap = key_times[step] if has_key else middle, _BLIND_GAP if is_blind[step] else _LONGEST_GAP
        begins_shot = last == -np.inf and (is_blind[step] or next_key[step] - time > _SHORTEST_GAP)
        is_worthwhile = (has_key and is_blind[step]) or ((has_key or is_active[step]) and time - last >= _SHORTEST_GAP)
        if begins_activity or begins_shot or is_worthwhile:
            times[step] = last = time
        elif (due := _due(last, next_key[step], gap)) < ends[step] and not has_key:
            times[step] = last = max(due, starts[step])
    return KeyframePlan(starts, times, after_cut, is_exact)


def _due(last: float, next_key: float, gap: float) -> float:
    """When to sample next, so that no two samples are over `gap` apart. Infinite if the keyframe will do.

    It is as early as needs no extra sample, since a frame costs the decoding of all since its keyframe.
    """
    if last == -np.inf or next_key - last < gap + _SLACK:
        return np.inf
    if next_key == np.inf:
        return last + gap
    return max(next_key - gap * ((next_key - last - _SLACK) // gap), last + SECONDS_PER_STEP)


def _events(packets: Packets, duration: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The frames whose packets are spikes, and the middles of the seconds that are unusual, and of the blind ones."""
    edges, frames = grid(duration, SECONDS_PER_STEP), np.flatnonzero(~packets.is_key)
    sizes, count, middles = packets.sizes[frames], len(edges) - 1, (edges[:-1] + edges[1:]) / 2
    second = (np.searchsorted(edges, packets.seconds[frames], "right") - 1).clip(0, count - 1)
    largest = np.zeros(count)
    np.maximum.at(largest, second, sizes)
    is_spike = (sizes == largest[second]) & (sizes > _SPIKE * _usual(largest)[second])
    is_spike |= _stands_alone(packets, duration)[frames] & (sizes > _RECURRING * -_usual(-largest)[second])
    mean = np.bincount(second, sizes * ~is_spike, count) / np.bincount(second, minlength=count).clip(min=1)
    is_unusual = (mean > _UNUSUAL * _usual(mean)) | (mean < -_usual(-mean) / _UNUSUAL)
    keyframe = np.interp(middles, packets.seconds[packets.is_key], packets.sizes[packets.is_key])
    firsts = np.searchsorted(packets.seconds, edges[:-1]).clip(max=len(packets.seconds) - 1)
    is_blind = (-_usual(-largest) > _BLIND_SHARE * keyframe) | near_upsets(packets.sizes, packets.is_key, firsts)
    return frames[is_spike], middles[is_unusual], middles[is_blind]


def _stands_alone(packets: Packets, duration: float) -> np.ndarray:
    """[F], whether a packet is far above its nearest neighbours. That finds cuts that are too many to be unusual."""
    sizes, reach = (
        packets.sizes * ~packets.is_key,
        max(_LEAST_REACH, round(_ALONE_SECONDS * len(packets.sizes) / duration)),
    )
    largest = sliding_window_view(np.pad(sizes, reach, "reflect" if len(sizes) > 1 else "edge"), reach).max(axis=1)
    before, after = largest[: len(sizes)], largest[reach + 1 :]
    keyframe = np.interp(packets.seconds, packets.seconds[packets.is_key], packets.sizes[packets.is_key])
    return sizes > np.max([before, after, _ALONE * np.sqrt(before * after), _ALONE_SHARE * keyframe], axis=0)


def _usual(values: np.ndarray) -> np.ndarray:
    """[T], what is large but ordinary around each second: the 70th percentile."""
    return np.percentile(sliding_window_view(np.pad(values, _AROUND, "reflect"), 2 * _AROUND + 1), 70, axis=1)
