"""A video's features at an eighth of their size, by which a search shortlists stretches of it. This is ours.

A sketch depends on its own video alone, so a library never has an index to rebuild.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whenwhere.core.features import bank_statistics, unit

_STEPS_PER_STRETCH, _LEAST_STRETCHES, _LONGEST = 4, 16, 64
_STRETCH = np.dtype([("steps", "<i4"), ("scale", "<f4"), ("bar", "<f4"), ("spread", "<f4"), ("reach", "<f4")])


class SegmentIndex(NamedTuple):
    """S stretches of alike steps."""

    codes: np.ndarray
    """[S, D], each one's mean in 8 bits."""
    stretches: np.ndarray
    """[S]: its `steps`, its code's `scale`, its `bank_statistics`, and the `reach` of its steps around their mean."""

    @classmethod
    def of(cls, vectors: np.ndarray, background: np.ndarray) -> "SegmentIndex":
        vectors = unit(vectors)
        firsts = _merged(vectors)
        stretches = np.empty(len(firsts), _STRETCH)
        stretches["steps"] = counts = np.diff(firsts, append=len(vectors))
        means = np.add.reduceat(vectors, firsts) / counts[:, None].astype(np.float32)
        stretches["reach"] = np.sqrt((1 - np.square(means).sum(axis=1)).clip(min=0) * np.log(counts))
        codes, stretches["scale"] = _quantised(means := unit(means))
        stretches["bar"], stretches["spread"] = bank_statistics(means, background)
        return cls(codes, stretches)

    @classmethod
    def joined(cls, sketches: Sequence["SegmentIndex"]) -> "SegmentIndex":
        return cls(*map(np.concatenate, zip(*sketches, strict=True)))

    @classmethod
    def from_bytes(cls, codes: bytes, stretches: bytes) -> "SegmentIndex":
        read = np.frombuffer(stretches, _STRETCH)
        return cls(np.frombuffer(codes, np.int8).reshape(len(read), -1), read)

    def dot(self, vector: np.ndarray) -> np.ndarray:
        """[S], nearly each stretch's product with a [D] vector."""
        import numkong

        code, scale = _quantised(vector[None])
        products = np.asarray(numkong.cdist(self.codes, code, "dot", out_dtype="float32"))[:, 0]
        return products * scale * self.stretches["scale"]


def _merged(vectors: np.ndarray) -> np.ndarray:
    """The first step of each stretch. The most alike neighbours are merged, round by round, so brief events stay."""
    firsts, sums, goal = np.arange(len(vectors)), vectors, _LEAST_STRETCHES + len(vectors) // _STEPS_PER_STRETCH
    random = np.random.default_rng(0)
    while (excess := len(firsts) - goal) > 0:
        counts = np.diff(firsts, append=len(vectors)).astype(np.float32)
        apart, together = np.diff(sums / counts[:, None], axis=0), counts[1:] + counts[:-1]
        costs = np.einsum("td,td->t", apart, apart) * np.sqrt(counts[1:] * counts[:-1] / together)
        # A little chance lets a round merge many pairs even where costs are level, or rise steadily.
        order = np.argsort((costs + 1e-6) * random.uniform(1, 1.2, len(costs)) + (together > _LONGEST))
        ranks = np.pad(np.argsort(order), 1, constant_values=len(order))
        kept = np.flatnonzero(np.append(True, ranks[1:-1] >= np.minimum(excess, np.minimum(ranks[:-2], ranks[2:]))))
        firsts, sums = firsts[kept], np.add.reduceat(sums, kept)
    return firsts


def _quantised(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scales = np.abs(vectors).max(axis=1).clip(min=1e-9) / 127
    return (vectors / scales[:, None]).round().astype(np.int8), scales
