"""Candidate spans of a video, with boundary scores for each edge. Independent of the query."""

import numpy as np

from whenwhere.core.features import VideoFeatures, unit

WINDOW_STEPS = 256
"""A longer video is a recording, not a clip: the network sees it in windows, and position in it means nothing."""
_LENGTHS = 64
"""Every span of up to this many steps is a candidate. Longer ones are sampled ever more sparsely, as in 2D-TAN."""
_CUT_DISTANCE = 0.25
"""The usual cosine distance between the embeddings of unrelated shots."""
_NOISE_DISTANCE = 0.02
"""The usual distance between frames of one still shot."""


class TemporalMap:
    """A video of T steps. `bank` holds the [K, D] embeddings of the query bank."""

    def __init__(self, features: VideoFeatures, bank: np.ndarray) -> None:
        self.vectors, self.edges = unit(features.vectors), features.edges
        self.spread = (self.vectors @ bank.T).std(axis=1).clip(min=1e-4)
        """[T], the deviation of the bank's similarities to each step: a unit that suits any encoder."""
        change = _distance(self.vectors, 2)
        self.cut = np.tanh(change / _CUT_DISTANCE) ** 2
        """[T + 1], from 0 to 1: how like a cut the change of embedding across each edge is."""
        self.novelty, self.step_novelty = _over_median(change), _over_median(_distance(self.vectors, 1))
        """[T + 1] each: the log of that change over the video's median, across two steps a side and across one."""
        self.first, self.last = _candidates(change)
        """[N] each, the edges at which candidate spans start and end."""

    def __len__(self) -> int:
        return len(self.vectors)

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
