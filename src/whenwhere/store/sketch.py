"""A video's features at a twelfth of their size, by which a search shortlists stretches of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whenwhere.core.features import rivalry, unit

_STEPS_PER_CHANGE, _LONGEST = 8, 24
_FACTS = np.dtype([("first", "<i4"), ("last", "<i4"), ("scale", "<f4"), ("bar", "<f4"), ("spread", "<f4")])


class Sketch(NamedTuple):
    """S stretches, which end where the picture changes most, so that a brief event has one of its own."""

    codes: np.ndarray
    """[S, D], each one's mean vector in 8 bits."""
    facts: np.ndarray
    """[S]: its steps [`first`, `last`), the `scale` of its code, and its `bar` and `spread` as in `rivalry`."""

    @classmethod
    def of(cls, vectors: np.ndarray, background: np.ndarray) -> "Sketch":
        vectors = unit(vectors)
        likeness = np.einsum("td,td->t", vectors[:-1], vectors[1:])
        changes = 1 + np.argsort(likeness, kind="stable")[: 16 + len(vectors) // _STEPS_PER_CHANGE]
        firsts = np.union1d(changes, np.arange(0, len(vectors), _LONGEST))
        means, facts = unit(np.add.reduceat(vectors, firsts)), np.empty(len(firsts), _FACTS)
        facts["first"], facts["last"] = firsts, np.append(firsts[1:], len(vectors))
        codes, facts["scale"] = _quantised(means)
        facts["bar"], facts["spread"] = rivalry(means, background)
        return cls(codes, facts)

    @classmethod
    def joined(cls, sketches: Sequence["Sketch"]) -> "Sketch":
        return cls(*map(np.concatenate, zip(*sketches, strict=True)))

    @classmethod
    def from_bytes(cls, codes: bytes, facts: bytes) -> "Sketch":
        read = np.frombuffer(facts, _FACTS)
        return cls(np.frombuffer(codes, np.int8).reshape(len(read), -1), read)

    def dot(self, vector: np.ndarray) -> np.ndarray:
        """[S], nearly each stretch's product with a [D] vector."""
        import numkong

        code, scale = _quantised(vector[None])
        return (
            np.asarray(numkong.cdist(self.codes, code, "dot", out_dtype="float32"))[:, 0] * self.facts["scale"] * scale
        )


def _quantised(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scales = np.abs(vectors).max(axis=1).clip(min=1e-9) / 127
    return (vectors / scales[:, None]).round().astype(np.int8), scales
