"""A query adapter: kernel ridge regression from a sentence to a shift of its embedding and a position prior. Ours.

It needs no network to run, and a sentence that is unlike any of the domain's is left almost as it was.
"""

from typing import NamedTuple

import numpy as np

from whenwhere.core.features import unit

PLACES = 10
_BANDWIDTH = 0.5
"""The cosine distance over which the kernel falls by a factor of e."""


class QueryAdapter(NamedTuple):
    centre: np.ndarray
    """[D], the domain's mean sentence."""
    anchors: np.ndarray
    """[K, D], some of its sentences, less that mean, as unit vectors."""
    table: np.ndarray
    """[K + 1, D + PLACES]: what each anchor adds, and last what every sentence gets."""

    def predict(self, sentence: np.ndarray) -> np.ndarray:
        """[D + PLACES]: a shift of the sentence's embedding, then a position prior over a short video."""
        return kernel(sentence - self.centre, self.anchors) @ self.table[:-1] + self.table[-1]


def kernel(centred: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """[..., K], the kernel between [..., D] sentences and the anchors."""
    return np.exp((unit(centred) @ anchors.T - 1) / _BANDWIDTH)


def stretched(values: np.ndarray, count: int) -> np.ndarray:
    """A curve over a whole video, at `count` even steps of it."""
    return np.interp((np.arange(count) + 0.5) / count, (np.arange(len(values)) + 0.5) / len(values), values)


def pack_adapters(adapters: list[QueryAdapter]) -> dict[str, np.ndarray]:
    return {
        f"calibration.{number}.{name}": array
        for number, adapter in enumerate(adapters)
        for name, array in adapter._asdict().items()
    }


def unpack_adapters(weights: dict[str, np.ndarray]) -> list[QueryAdapter]:
    """Take a saved model's adapters out of its weights. Each run of `train` or `adapt` may have added some."""
    found: list[QueryAdapter] = []
    while f"calibration.{len(found)}.table" in weights:
        found.append(QueryAdapter(*(weights.pop(f"calibration.{len(found)}.{name}") for name in QueryAdapter._fields)))
    return found
