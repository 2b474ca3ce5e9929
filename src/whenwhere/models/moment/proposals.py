"""What the prior knows of a video before it hears a sentence: where the picture changes, and which spans to try."""

import numpy as np

from whenwhere.core.features import VideoFeatures, unit

_LENGTHS = 64
"""Every span of up to this many steps is tried. Longer ones are tried ever more sparsely."""


class Proposals:
    """A video of T steps, seen against `background`, the [K, D] vectors of a bank of everyday sentences."""

    def __init__(self, features: VideoFeatures, background: np.ndarray) -> None:
        self.vectors, self.edges = unit(features.vectors), features.edges
        self.typical = background.mean(axis=0)
        """[D], the typical sentence."""
        self.spread = (self.vectors @ background.T).std(axis=1).clip(min=1e-4)
        """[T], how much similarity varies between sentences: a unit that suits any encoder."""
        self.flicker, self.change = _change(self.vectors, 1), _change(self.vectors, 2)
        """[T + 1] each, the cosine distance across every edge, over one step a side and over two."""
        self.first, self.last = _candidates(self.change)
        """[N] each, the edges at which candidate spans start and end."""

    def __len__(self) -> int:
        return len(self.vectors)

    def seconds(self, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """[N, 2], candidates as spans of time."""
        return np.stack([self.edges[self.first[chosen]], self.edges[self.last[chosen]]], axis=-1)


def _change(vectors: np.ndarray, steps: int) -> np.ndarray:
    before, after = np.zeros_like(vectors[1:]), np.zeros_like(vectors[1:])
    for reach in range(min(steps, len(before))):
        before[reach:] += vectors[: len(before) - reach]
        after[: len(after) - reach] += vectors[1 + reach :]
    return np.pad(1 - np.einsum("td,td->t", unit(before), unit(after)), 1).clip(min=0)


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
