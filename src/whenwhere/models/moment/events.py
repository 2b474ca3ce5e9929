"""An event adapter: for each of a few recurring sentences, a linear term in the log-odds of a step. This is ours.

It is local. A sentence that is not one of them, or a close paraphrase, is left exactly as it was.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whenwhere.core.features import unit
from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.models.moment.wording import lemmas

_ALIKE = (0.75, 0.92)
"""Centred cosine similarities between which a sentence takes none to all of another's term."""
_REWORDED = 0.8
"""The share that it takes if the two have the same `lemmas`."""
_SHRINKAGE, _LEAST_VARIANCE, _LEAST_RANK = 0.05, 0.15, 6
"""The covariance's ridge, as a share of its trace. The floors keep a still scene's grain from being magnified."""
TARGET, LABEL_RIDGE, MINED_RIDGE = 10.0, 1.5, 4.0
"""The log-odds that each example pulls towards, and its ridge: one label alone moves its own moment by about 4."""


class EventAdapter(NamedTuple):
    """K events, with embeddings of width D."""

    texts: np.ndarray
    """[K], strings."""
    anchors: np.ndarray
    """[K, D], their embeddings less the query bank's mean, as unit vectors."""
    terms: np.ndarray
    """[K, D + 1], weights and a bias."""
    groups: np.ndarray
    """[K]. Events with the same number, if it is not −1, are alternatives: a step is one as far as it is no other."""
    offsets: np.ndarray
    """[K], added to an event's log-odds when it is asked for, and not when it is an alternative."""

    def nearest(self, query: QueryEmbedding) -> tuple[int, float]:
        """The event most like a sentence, and the share of its term that the sentence takes."""
        similarities = self.anchors @ unit(query.centred)
        shares = np.interp(similarities, _ALIKE, (0, 1))
        if query.opposite is not None:
            shares *= similarities > self.anchors @ unit(query.opposite - query.bank.mean(axis=0))
        shares = np.maximum(shares, [_REWORDED * (lemmas(text) == lemmas(query.text)) for text in self.texts.tolist()])
        event = int(np.lexsort((similarities, shares))[-1])
        return event, float(shares[event])


class Examples(NamedTuple):
    """N segments for one event."""

    vectors: np.ndarray
    """[N, D], mean embeddings less their own domain's mean."""
    targets: np.ndarray
    ridges: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Examples]) -> Examples:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Domain:
    """The statistics of footage, from [N, D] embeddings. `others` are already centred, and add their spread."""

    def __init__(self, vectors: np.ndarray, others: Sequence[np.ndarray] = ()) -> None:
        self.mean = vectors.mean(axis=0)
        centred = np.concatenate([vectors - self.mean, *others], dtype=np.float64)
        covariance = centred.T @ centred / len(centred)
        precision = np.linalg.inv(
            covariance + _SHRINKAGE * max(covariance.trace(), _LEAST_VARIANCE) * np.eye(len(covariance))
        )
        self.metric = precision / max(float(np.vdot(precision, covariance)), _LEAST_RANK)
        """[D, D], the whitened inner product, under which a usual segment has unit length."""

    def fit(self, examples: Examples) -> np.ndarray:
        """[D + 1], by kernel ridge regression. The term is zero at the domain's mean, as in exemplar LDA."""
        vectors, targets, ridges = examples
        whitened = vectors @ self.metric
        weights = np.linalg.solve(whitened @ vectors.T + np.diag(ridges), targets) @ whitened
        return np.append(weights, -weights @ self.mean).astype(np.float32)


def pack_events(adapters: Sequence[EventAdapter]) -> dict[str, np.ndarray]:
    return {
        f"events.{number}.{name}": np.frombuffer("\n".join(array).encode(), np.uint8) if name == "texts" else array
        for number, adapter in enumerate(adapters)
        for name, array in adapter._asdict().items()
    }


def unpack_events(weights: dict[str, np.ndarray]) -> list[EventAdapter]:
    found: list[EventAdapter] = []
    while f"events.{len(found)}.terms" in weights:
        texts, *rest = (weights.pop(f"events.{len(found)}.{name}") for name in EventAdapter._fields)
        found.append(EventAdapter(np.array(texts.tobytes().decode().split("\n")), *rest))
    return found
