"""Joining detections over time into one subject's track. This is ours, not the paper's.

A Viterbi search in which each detection remembers the velocity of the best track that reaches it, so that a
track carries on through a crossing. A track may skip frames, start late or end early, but may not take a step
that plainly belongs to someone else's.
"""

import numpy as np

from whenwhere.core.boxes import boxes_at, centred
from whenwhere.models.tube.candidates import Candidates

_GAP_SECONDS = 2.0
"""Across a longer gap, only a track that vanished may join one that appears."""
_GAIN, _SHARPNESS = 3.0, 0.7
"""What a frame with the window's usual best score adds to a track, and how fast that falls with the score."""
_MOTION, _RESIZE, _LOOKS, _SKIP, _CUT = 1.0, 0.25, 2.0, 0.3, 1.0
_JUMP = 4.0
"""The most that a step can cost."""
_REGRET, _SLACK = 2.0, 0.1
"""A step is barred when it costs this many times the cheapest from either of its ends, and a little more."""
_PLAUSIBLE = 1.5
"""How far below a detection's score another may be and still be the same thing."""


def link(
    found: Candidates, logits: np.ndarray, times: np.ndarray, weights: np.ndarray, shots: np.ndarray
) -> np.ndarray:
    """[T], the chosen candidate on each frame, or -1 where the subject is unseen.

    `logits` is [T, K]. `weights` says how much each frame counts, and `shots` numbers the stretches between cuts.
    """
    frames, count = logits.shape
    boxes, looks, columns = centred(found.boxes), found.vectors.astype(np.float32), np.arange(count)
    above = logits - np.percentile(logits.max(axis=1)[weights == weights.max()], 75)
    gains = _GAIN * (np.exp(_SHARPNESS * above.clip(max=0)) + _SHARPNESS * above.clip(min=0)) * weights[:, None]
    totals, came_from = gains.copy(), np.full((frames, count), -1)
    velocity, onward = np.zeros((frames, count, 2)), np.full((frames, count), _JUMP)
    for now in range(1, frames):
        past = slice(min(now - 1, np.searchsorted(times, times[now] - _GAP_SECONDS)), now)
        elapsed = (times[now] - times[past])[:, None, None]
        cost, speed = _step_costs(boxes[past], velocity[past], boxes[now], elapsed)
        cost = (cost + _LOOKS * (1 - looks[past] @ looks[now].T)).clip(max=_JUMP)  # [past, from, to]
        smooth = (cost < _JUMP) & (shots[past] == shots[now])[:, None, None]

        rise, next_cost = logits[now] - logits[now - 1, :, None], np.where(smooth[-1], cost[-1], _JUMP)
        onward[now - 1] = np.where(rise > -_PLAUSIBLE, next_cost, _JUMP).min(axis=1)
        backward = np.where(rise < _PLAUSIBLE, next_cost, _JUMP).min(axis=0)
        cost[cost > _REGRET * np.minimum(onward[past, :, None], backward) + _SLACK] = np.inf
        cost[shots[past] != shots[now]] = _CUT
        cost[:-1] += _SKIP

        reached = (totals[past, :, None] - cost).reshape(-1, count)
        best = reached.argmax(axis=0)
        carried, source = reached[best, columns], past.start * count + best
        measured = speed.reshape(-1, count, 2)[best, columns]
        remembered = velocity.reshape(-1, 2)[source]
        velocity[now] = np.where(remembered.any(axis=1, keepdims=True), (measured + remembered) / 2, measured)
        velocity[now] *= (smooth.reshape(-1, count)[best, columns] & (carried > 0))[:, None]
        if past.start:
            vanished = totals[: past.start] * (onward[: past.start] > _JUMP / _REGRET)
            returns = (backward > _JUMP / _REGRET) & (vanished.max() - _JUMP > carried)
            carried[returns], source[returns], velocity[now, returns] = vanished.max() - _JUMP, vanished.argmax(), 0
        totals[now] += carried.clip(min=0)
        came_from[now] = np.where(carried > 0, source, -1)
    chosen, at = np.full(frames, -1), int(totals.argmax())
    while at >= 0:
        chosen[at // count] = at % count
        at = int(came_from.flat[at])
    return chosen


def _step_costs(
    before: np.ndarray, velocity: np.ndarray, after: np.ndarray, elapsed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The cost of moving, and the velocity, from each of [P, K, 4] centred boxes to each of [K, 4]."""
    before = before[:, :, None]
    speed = (after[:, :2] - before[..., :2]) / elapsed[..., None]
    size = np.sqrt((before[..., 2:] + after[:, 2:]).prod(axis=-1) + 1e-6) / 2
    surprise = np.linalg.norm(speed - velocity[:, :, None], axis=-1) * elapsed / size
    resized = np.abs(np.log((after[:, 2:] + 0.01) / (before[..., 2:] + 0.01))).sum(axis=-1)
    return _MOTION * surprise + _RESIZE * resized, speed


def boxes_by_shot(tube: np.ndarray, seconds: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """`boxes_at`, but never sliding across a cut."""
    boxes, own, asked = boxes_at(tube, seconds), shot_numbers(tube[:, 0], cuts), shot_numbers(seconds, cuts)
    for shot in np.intersect1d(own, asked):
        boxes[asked == shot] = boxes_at(tube[own == shot], seconds[asked == shot])
    return boxes


def shot_numbers(seconds: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return np.searchsorted(cuts, seconds + 1e-6)
