"""Linking detections into one subject's track. This is ours, not the paper's.

A Viterbi search with a constant-velocity motion model, so that a track carries on through a crossing, and with
gating. A track may skip frames, start late or end early.
"""

import numpy as np

from whenwhere.core.boxes import boxes_at, centred
from whenwhere.models.tube.candidates import Candidates
from whenwhere.models.tube.prior import MIN_SIDE, TubePrior


def link(
    found: Candidates, logits: np.ndarray, times: np.ndarray, weights: np.ndarray, shots: np.ndarray
) -> np.ndarray:
    """[T], the chosen candidate on each frame, or -1 where the subject is unseen.

    `logits` is [T, K]. `weights` says how much each frame counts, and `shots` holds each frame's shot number.
    """
    (frames, count), prior, jump = logits.shape, found.prior, found.prior.max_cost
    boxes, vectors, columns = centred(found.boxes), found.vectors.astype(np.float32), np.arange(count)
    above = logits - np.percentile(logits.max(axis=1)[weights == weights.max()], prior.reference_percentile)
    above *= prior.reward_slope
    totals = prior.reward * (np.exp(above.clip(max=0)) + above.clip(min=0)) * weights[:, None]
    came_from = np.full((frames, count), -1)
    velocity, onward = np.zeros((frames, count, 2)), np.full((frames, count), jump)
    for now in range(1, frames):
        past = slice(min(now - 1, np.searchsorted(times, times[now] - prior.gap_seconds)), now)
        elapsed = (times[now] - times[past])[:, None, None]
        cost, speed = _step_costs(boxes[past], velocity[past], boxes[now], elapsed, prior)
        cost = (cost + prior.appearance_cost * (1 - vectors[past] @ vectors[now].T)).clip(max=jump)  # [past, from, to]
        smooth = (cost < jump) & (shots[past] == shots[now])[:, None, None]

        rise, next_cost = logits[now] - logits[now - 1, :, None], np.where(smooth[-1], cost[-1], jump)
        onward[now - 1] = np.where(rise > -prior.same_object_logits, next_cost, jump).min(axis=1)
        backward = np.where(rise < prior.same_object_logits, next_cost, jump).min(axis=0)
        cost[cost > prior.gate_ratio * np.minimum(onward[past, :, None], backward) + prior.gate_slack] = np.inf
        cost[shots[past] != shots[now]] = prior.cut_cost
        cost[:-1] += prior.skip_cost

        reached = (totals[past, :, None] - cost).reshape(-1, count)
        best = reached.argmax(axis=0)
        carried, source = reached[best, columns], past.start * count + best
        measured = speed.reshape(-1, count, 2)[best, columns]
        remembered = velocity.reshape(-1, 2)[source]
        velocity[now] = np.where(remembered.any(axis=1, keepdims=True), (measured + remembered) / 2, measured)
        velocity[now] *= (smooth.reshape(-1, count)[best, columns] & (carried > 0))[:, None]
        if past.start:
            vanished = totals[: past.start] * (onward[: past.start] > jump / prior.gate_ratio)
            returns = (backward > jump / prior.gate_ratio) & (vanished.max() - jump > carried)
            carried[returns], source[returns], velocity[now, returns] = vanished.max() - jump, vanished.argmax(), 0
        totals[now] += carried.clip(min=0)
        came_from[now] = np.where(carried > 0, source, -1)
    chosen, at = np.full(frames, -1), int(totals.argmax())
    while at >= 0:
        chosen[at // count] = at % count
        at = int(came_from.flat[at])
    return chosen


def _step_costs(
    before: np.ndarray, velocity: np.ndarray, after: np.ndarray, elapsed: np.ndarray, prior: TubePrior
) -> tuple[np.ndarray, np.ndarray]:
    """The cost of moving, and the velocity, from each of [P, K, 4] centred boxes to each of [K, 4]."""
    before = before[:, :, None]
    speed = (after[:, :2] - before[..., :2]) / elapsed[..., None]
    size = np.sqrt((before[..., 2:] + after[:, 2:]).prod(axis=-1) + 1e-6) / 2
    error = np.linalg.norm(speed - velocity[:, :, None], axis=-1) * elapsed / size
    resized = np.abs(np.log((after[:, 2:] + MIN_SIDE) / (before[..., 2:] + MIN_SIDE))).sum(axis=-1)
    return prior.motion_cost * error + prior.resize_cost * resized, speed


def boxes_by_shot(tube: np.ndarray, seconds: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """`boxes_at`, but never sliding across a cut."""
    boxes, own, asked = boxes_at(tube, seconds), shot_numbers(tube[:, 0], cuts), shot_numbers(seconds, cuts)
    for shot in np.intersect1d(own, asked):
        boxes[asked == shot] = boxes_at(tube[own == shot], seconds[asked == shot])
    return boxes


def shot_numbers(seconds: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return np.searchsorted(cuts, seconds + 1e-6)
