"""Candidate spans of a video, with boundary scores for each edge. Independent of the query."""

from functools import cached_property
from itertools import pairwise, starmap

import numpy as np

from whenwhere.core.features import VideoFeatures, bank_statistics, unit

WINDOW_STEPS = 256
"""A longer video is a recording, not a clip: the network sees it in windows, and position in it means nothing."""
_LENGTHS = 64
"""Every span of up to this many steps is a candidate. Longer ones are sampled ever more sparsely, as in 2D-TAN."""
_CUT_DISTANCE = 0.25
"""The usual cosine distance between the embeddings of unrelated shots."""
_SAME_VIEW = 0.75
"""Unrelated pictures have a higher cut score than this."""
_SCENE_DISTANCE = 0.1
"""Shots that are this close are of one scene, however poor the footage."""
_BREAK_STEPS, _BREAK_DISTANCE, _BREAK_SLOPE = 3, 0.9, 8
"""A logistic fit to the joins of the training reels, rounded."""
_MONTAGE_RATE, _BRIEF_VIDEO = (9, 15), (10, 18)
"""The scenes a minute, and the seconds, over which a video becomes a montage, and ceases to be brief."""
_BRIEF_SHOT, _LONG_SHOT = 3.5, 20
"""In seconds: a briefer shot is one event, and a longer one may hold the end of an event and more."""
_TAKE_SECONDS, _TAKE_MOTION = 12, 0.12
"""A shot is from a fixed camera if it is this long, and under this share of its picture usually moves."""
_NOISE_DISTANCE = 0.02
"""The usual distance between frames of one still shot."""


class TemporalMap:
    """A video of T steps. `bank` holds the [K, D] embeddings of the query bank."""

    def __init__(self, features: VideoFeatures, bank: np.ndarray) -> None:
        self.vectors, self.edges = unit(features.vectors), features.edges
        self.level, self.deviation = bank_statistics(self.vectors, bank)
        """[T] each. The deviation of the bank's similarities to a step is a unit that suits any encoder."""
        change, jump = _distance(self.vectors, 2), _distance(self.vectors, 1)
        self.structure = features.structure
        guessed = np.column_stack([jump[:-1] > max(_CUT_DISTANCE, 2 * np.median(jump)), np.zeros(len(self))])
        known = guessed if features.structure is None else features.structure
        self.motion: np.ndarray = known[:, 1]
        self.is_cut = np.pad(known[1:, 0] > 0, 1)
        """[T + 1], whether a shot starts at each edge. Features with no structure are cut where they jump."""
        self.cut = np.tanh(change / _CUT_DISTANCE) ** 2
        """[T + 1], from 0 to 1: how like a cut the change of embedding across each edge is."""
        self.novelty, self.step_novelty = _over_median(change), _over_median(jump)
        """[T + 1] each: the log of that change over the video's median, across two steps a side and across one."""
        self.first, self.last = _candidates(change + self.is_cut)
        """[N] each, the edges at which candidate spans start and end."""
        if features.structure is not None and self.is_cut.any():
            kept = self._respects_cuts()
            self.first, self.last = self.first[kept], self.last[kept]

    def __len__(self) -> int:
        return len(self.vectors)

    @cached_property
    def fixed_takes(self) -> list[slice]:
        """The steps of each long shot from a fixed camera.

        At a low frame rate a visitor appears at once, like a cut. So a small change in a still scene ends no take.
        """
        is_still = np.pad(np.maximum(self.motion[1:], self.motion[:-1]) < _TAKE_MOTION / 4, 1)
        cuts = self.is_cut & ~(is_still & (self.cut < _SAME_VIEW))
        shots = starmap(slice, pairwise([0, *np.flatnonzero(cuts).tolist(), len(self)]))
        long = (
            s for s in shots if self.structure is not None and self.edges[s.stop] - self.edges[s.start] >= _TAKE_SECONDS
        )
        return [shot for shot in long if np.median(self.motion[shot]) < _TAKE_MOTION]

    @cached_property
    def contexts(self) -> dict[str, float]:
        """From 0 to 1, how far this is each kind of footage for which the prior adjusts its span weights."""
        seconds = float(np.ptp(self.edges))
        edited = float(np.tanh(self.scene.sum() * 60 / seconds / 2))
        return {
            "edited": edited,
            "montage": float(np.interp(self.scene.sum() * 60 / seconds, _MONTAGE_RATE, (0, 1))),
            "brief": float(np.interp(seconds, _BRIEF_VIDEO, (1, 0))) * (1 - edited),
        }

    @cached_property
    def scene(self) -> np.ndarray:
        """[T + 1], from 0 to 1: how far each cut is a change of scene, and not only of camera.

        The change is compared with that between any two of the video's shots, since in poor footage all are small.
        """
        cuts, scene = np.flatnonzero(self.is_cut), np.zeros(len(self) + 1)
        if len(cuts):
            shots = unit(np.add.reduceat(self.vectors, np.append(0, cuts)))
            some = shots[:: 1 + len(shots) // 200]
            usual = max(np.median(1 - (some @ some.T)[np.triu_indices(len(some), 1)]), _SCENE_DISTANCE)
            scene[cuts] = ((1 - np.einsum("sd,sd->s", shots[1:], shots[:-1])) / usual).clip(0, 1) ** 2
        return scene

    @cached_property
    def breaks(self) -> np.ndarray:
        """[T + 1], the chance that each cut ends a sequence of shots.

        It compares a few steps on either side, less the video's mean, and so looks past a brief cutaway.
        """
        if not self.is_cut.any():
            return np.zeros(len(self) + 1)
        distance = _distance(unit(self.vectors - self.vectors.mean(axis=0)), _BREAK_STEPS)
        return self.is_cut / (1 + np.exp(_BREAK_SLOPE * (_BREAK_DISTANCE - distance)))

    def _respects_cuts(self) -> np.ndarray:
        """[N]. No candidate ends inside a brief shot, nor strays over a cut into part of an ordinary one."""
        bounds = np.pad(self.is_cut[1:-1], 1, constant_values=True)
        shot, lengths = bounds.cumsum() - 1, np.append(np.diff(self.edges[bounds]), 0)
        least = np.where(shot[self.first] == shot[self.last - 1], _BRIEF_SHOT, _LONG_SHOT)
        starts, ends = (bounds[edge] | (lengths[shot[edge]] >= least) for edge in (self.first, self.last))
        return starts & ends

    def seconds(self, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """[N, 2], candidates as spans of time."""
        return np.stack([self.edges[self.first[chosen]], self.edges[self.last[chosen]]], axis=-1)


def _distance(vectors: np.ndarray, steps: int) -> np.ndarray:
    """[T + 1], the cosine distance between the mean of `steps` steps before each edge and of as many after."""
    before, after = np.zeros_like(vectors[1:]), np.zeros_like(vectors[1:])
    for reach in range(min(steps, len(before))):
        before[reach:] += vectors[: len(before) - reach]
        after[: len(after) - reach] += vectors[1 + reach :]
    return np.pad(1 - np.einsum("td,td->t", unit(before), unit(after)), 1).clip(min=0)


def _over_median(change: np.ndarray) -> np.ndarray:
    return np.pad(np.log((change[1:-1] + _NOISE_DISTANCE) / (np.median(change) + _NOISE_DISTANCE)), 1)


def _candidates(change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """About 100 T spans. Each coarser level keeps, of every two edges, the one where more changes."""
    steps = len(change) - 1
    edges, shortest, spans = np.arange(steps + 1), 1, []
    while True:
        for gap in range(shortest, min(_LENGTHS, len(edges) - 1) + 1):
            spans.append(edges[:-gap] * (steps + 1) + edges[gap:])
        if len(edges) - 1 <= _LENGTHS:
            codes = np.sort(np.concatenate(spans))  # Many times quicker than `np.unique`, which hashes.
            first, last = np.divmod(codes[np.diff(codes, prepend=-1) > 0], steps + 1)
            return first, last
        left, right = edges[1:-2:2], edges[2:-1:2]
        edges = np.concatenate([[0], np.where(change[right] > change[left], right, left), [steps]])
        shortest = _LENGTHS // 2 - 1
