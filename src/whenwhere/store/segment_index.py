"""A quantised index of a video's segments, an eighth the size of its features, for a search's first stage. Ours.

It depends on its own video alone, so a library never has an index to rebuild.
"""

from typing import NamedTuple

import numpy as np

from whenwhere.core.features import bank_statistics, unit

_STEPS_PER_SEGMENT, _EXTRA_SEGMENTS = 4, 16
"""T steps become 16 + T / 4 segments: a quarter of the rows to scan, while short videos are not merged at all."""
_LONGEST_STEPS = 64
"""Merges into anything longer come last, which bounds what a search reads for one segment."""
_JITTER = 1.2
"""Costs are scaled at random by up to this, so that a round merges many pairs where costs are level or rise."""
_SEGMENT = np.dtype([("steps", "<i4"), ("scale", "<f4"), ("level", "<f4"), ("deviation", "<f4"), ("radius", "<f4")])


class SegmentIndex(NamedTuple):
    """S segments, each a run of similar steps."""

    codes: np.ndarray
    """[S, D], the unit mean of each segment's steps, in int8."""
    records: np.ndarray
    """[S]: the number of `steps`, the code's `scale`, the query bank's statistics `level` and `deviation`, and
    `radius` = sqrt((1 - |mean|²) log steps), which scales the upper bound on how far a step outscores the mean."""

    @classmethod
    def of(cls, vectors: np.ndarray, query_bank: np.ndarray) -> SegmentIndex:
        vectors = unit(vectors)
        firsts = _merged(vectors)
        segments = np.empty(len(firsts), _SEGMENT)
        segments["steps"] = counts = np.diff(firsts, append=len(vectors))
        means = np.add.reduceat(vectors, firsts) / counts[:, None].astype(np.float32)
        segments["radius"] = np.sqrt((1 - np.square(means).sum(axis=1)).clip(min=0) * np.log(counts))
        codes, segments["scale"] = _quantised(means := unit(means))
        segments["level"], segments["deviation"] = bank_statistics(means, query_bank)
        return cls(codes, segments)

    @classmethod
    def from_bytes(cls, codes: bytes | bytearray, records: bytes | bytearray) -> SegmentIndex:
        segments = np.frombuffer(records, _SEGMENT)
        return cls(np.frombuffer(codes, np.int8).reshape(len(segments), -1), segments)

    def dot(self, vector: np.ndarray) -> np.ndarray:
        """[S], each segment's dot product with a [D] vector, computed in int8."""
        import numkong

        code, scale = _quantised(vector[None])
        products = np.asarray(numkong.cdist(self.codes, code, "dot", out_dtype="float32"))[:, 0]
        return products * scale * self.records["scale"]


def _merged(vectors: np.ndarray) -> np.ndarray:
    """The first step of each segment, by agglomerative clustering of neighbours, many pairs a round.

    Merging segments of m and n steps costs |difference of their means|² sqrt(mn / (m + n)).
    This is Ward's criterion with a root on its weight.
    """
    firsts, sums, goal = np.arange(len(vectors)), vectors, _EXTRA_SEGMENTS + len(vectors) // _STEPS_PER_SEGMENT
    random = np.random.default_rng(0)
    while (excess := len(firsts) - goal) > 0:
        counts = np.diff(firsts, append=len(vectors)).astype(np.float32)
        apart, together = np.diff(sums / counts[:, None], axis=0), counts[1:] + counts[:-1]
        costs = np.einsum("td,td->t", apart, apart) * np.sqrt(counts[1:] * counts[:-1] / together)
        order = np.argsort((costs + 1e-6) * random.uniform(1, _JITTER, len(costs)) + (together > _LONGEST_STEPS))
        ranks = np.pad(np.argsort(order), 1, constant_values=len(order))
        kept = np.flatnonzero(np.append(True, ranks[1:-1] >= np.minimum(excess, np.minimum(ranks[:-2], ranks[2:]))))
        firsts, sums = firsts[kept], np.add.reduceat(sums, kept)
    return firsts


def _quantised(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scales = np.abs(vectors).max(axis=1).clip(min=1e-9) / 127
    return (vectors / scales[:, None]).round().astype(np.int8), scales
