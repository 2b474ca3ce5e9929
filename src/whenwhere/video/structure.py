"""The structure of a video: its cuts, where a still scene starts and stops moving, and steps that follow both.

It depends on the file alone. The method is ours; its thresholds were set on the training splits in docs/accuracy.md.
"""

from collections.abc import Iterable
from itertools import batched, pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whenwhere.core.spans import true_runs

THUMBNAIL = (64, 48)
SECONDS_PER_STEP, _LEAST_STEPS = 1.0, 12
"""A brief video has shorter steps, down to a quarter of a second, so that a moment can still be told inside it."""
CUT_DIFFERENCE, _CUT_RATIO = 0.65, 1.4
"""A cut: a difference that 99% of true cuts exceed, standing above its neighbours' even at 3 frames a second."""
_SLIDES_RATE = 0.7
"""Below so many frames a second, as in a slide show, every frame may be a cut, and none need stand out."""
_JUMP, _JUMP_RATIO = 0.25, 5.0
"""A jump cut, or a thing that appears at once: a smaller difference, far above its neighbours'."""
_FLOOR = 0.03
"""The difference that grain alone gives."""
_LAG_SECONDS = 0.25
"""Motion is measured across this time, so that it does not depend on the frame rate."""
_MOVED = 0.25
"""A pixel has moved if it changes by this share of the picture's contrast."""
_CONTRAST = (12, 48)
"""The limits of that contrast, in grey levels: noise on a blank picture is not motion."""
STILL_SHARE, _STILL_SECONDS = 0.001, 1.0
"""A scene is still while under three thumbnail pixels move, for at least this long."""
_BATCH = 512


class Structure(NamedTuple):
    """T steps of about a second. None crosses a cut, and every shot has one, however brief."""

    edges: np.ndarray
    """[T + 1], each the time of a frame, but for the last."""
    cuts: np.ndarray
    """[T], whether a cut starts the step."""
    motion: np.ndarray
    """[T], the mean share of the picture that moves in each step."""

    @property
    def cut_times(self) -> np.ndarray:
        return self.edges[:-1][self.cuts]


def frame_changes(thumbnails: Iterable[np.ndarray], rate: float) -> np.ndarray:
    """[F, 2] for consecutive RGB thumbnails: the difference from the frame before, and the share that has moved.

    The difference is the mean of |x − x'| over standardised pictures, so darkness and exposure do not matter.
    """
    lag, parts, held = _lag(rate), [], None
    for batch in batched(thumbnails, _BATCH, strict=False):
        frames = np.stack([*(batch[:1] * lag if held is None else held), *batch]).astype(np.float32)
        held = frames[-lag:]
        halved = frames[lag - 1 :, ::2] + frames[lag - 1 :, 1::2]
        flat = (halved[:, :, ::2] + halved[:, :, 1::2]).reshape(len(halved), -1) / 4
        contrast = flat.std(axis=1, keepdims=True) + 1
        difference = np.abs(np.diff((flat - flat.mean(axis=1, keepdims=True)) / contrast, axis=0)).mean(axis=1)
        grey = (frames @ np.full(3, 1 / 3, np.float32)).reshape(len(frames), -1)
        change = grey[lag:] - grey[:-lag]
        change -= np.median(change[:, ::7], axis=1, keepdims=True)  # A change of exposure is not motion.
        moved = np.abs(change) > _MOVED * contrast[1:].clip(*_CONTRAST)
        parts.append(np.column_stack([difference, moved.mean(axis=1)]))
    return np.concatenate(parts, dtype=np.float32)


def find_cuts(differences: np.ndarray, rate: float) -> np.ndarray:
    """The frames that start a new shot, from [F] differences."""
    around = sliding_window_view(np.pad(differences, 3, "reflect" if len(differences) > 1 else "edge"), 7)
    ratio = differences / ((around.sum(axis=1) - differences) / 6 + _FLOOR)
    is_cut = (differences > CUT_DIFFERENCE) & ((ratio > _CUT_RATIO) | (rate < _SLIDES_RATE))
    return np.flatnonzero(is_cut | ((differences > _JUMP) & (ratio > _JUMP_RATIO)))


def find_boundaries(times: np.ndarray, changes: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The frames that follow a cut, those where a still scene starts or stops moving, and the [F] motion."""
    cuts, motion, lag = find_cuts(changes[:, 0], rate), changes[:, 1].copy(), _lag(rate)
    for first, last in pairwise([0, *cuts.tolist(), len(times)]):  # These frames were compared with another shot's.
        motion[first : min(first + lag, last)] = motion[first + lag] if first + lag < last else 0
    runs = true_runs(motion < STILL_SHARE)
    runs = runs[times[runs[:, 1] - 1] - times[runs[:, 0]] >= _STILL_SECONDS]
    rests = np.union1d(np.where(np.isin(runs[:, 0], cuts), 0, runs[:, 0] - lag), runs[:, 1])
    rests = rests[(rests > 0) & (rests < len(times))]
    beside_cut = np.searchsorted(cuts, rests - lag - 1) < np.searchsorted(cuts, rests + lag + 1, "right")
    return cuts, rests[~beside_cut], motion


def dense_structure(times: np.ndarray, duration: float, changes: np.ndarray) -> Structure:
    """From the [F] times of a video's frames and their `frame_changes`."""
    cuts, rests, motion = find_boundaries(times, changes, len(times) / duration)
    firsts = step_frames(times, duration, np.union1d(cuts, rests))
    mean_motion = np.add.reduceat(motion, firsts) / np.diff(firsts, append=len(times))
    return Structure(np.append(times[firsts], duration), np.isin(firsts, cuts), mean_motion)


def step_frames(times: np.ndarray, duration: float, boundaries: np.ndarray) -> np.ndarray:
    """The first frame of each step. Steps divide the time between boundary frames evenly, and are whole frames.

    Half a second is enough for two steps, so that the direction of a brief action shows.
    """
    starts, length = [], float(np.clip(duration / _LEAST_STEPS, SECONDS_PER_STEP / 4, SECONDS_PER_STEP))
    for start, end in pairwise([0, *times[boundaries].tolist(), duration]):
        steps = max(1 + (end - start >= SECONDS_PER_STEP / 2), int((end - start) / length + 0.5))
        starts.append(np.linspace(start, end, steps, endpoint=False))
    return np.unique(np.searchsorted(times, np.concatenate(starts) + 1e-6, "right") - 1)


def _lag(rate: float) -> int:
    return max(1, round(_LAG_SECONDS * rate))
