"""What a domain's sentences look like in its footage, and where in a video they fall. This is ours.

It is a kernel regression from the sentence to a change of the prior's relevance, so it needs no network to run,
and a sentence that is unlike any of the domain's is left almost as it was.
"""

from typing import NamedTuple

import numpy as np

from whenwhere.core.features import unit

PLACES = 10
_REACH = 0.5
"""The cosine distance over which the kernel falls by a factor of e."""


class QueryAdapter(NamedTuple):
    centre: np.ndarray
    """[D], the domain's mean sentence."""
    anchors: np.ndarray
    """[K, D], some of its sentences, less that mean, as unit vectors."""
    table: np.ndarray
    """[K + 1, D + PLACES]: what each anchor adds, and last what every sentence gets."""

    def read(self, sentence: np.ndarray) -> np.ndarray:
        """[D + PLACES]: a vector to add to the sentence's, then relevance to add along a short video."""
        return likeness(sentence - self.centre, self.anchors) @ self.table[:-1] + self.table[-1]


def likeness(centred: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """[..., K], the kernel between [..., D] sentences and the anchors."""
    return np.exp((unit(centred) @ anchors.T - 1) / _REACH)


def stretched(values: np.ndarray, count: int) -> np.ndarray:
    """A curve over a whole video, at `count` even steps of it."""
    return np.interp((np.arange(count) + 0.5) / count, (np.arange(len(values)) + 0.5) / len(values), values)


def pack_calibrations(calibrations: list[QueryAdapter]) -> dict[str, np.ndarray]:
    return {
        f"calibration.{number}.{name}": array
        for number, calibration in enumerate(calibrations)
        for name, array in calibration._asdict().items()
    }


def unpack_calibrations(weights: dict[str, np.ndarray]) -> list[QueryAdapter]:
    """Take a saved model's calibrations out of its weights. Each run of `train` or `adapt` may have added some."""
    found: list[QueryAdapter] = []
    while f"calibration.{len(found)}.table" in weights:
        found.append(QueryAdapter(*(weights.pop(f"calibration.{len(found)}.{name}") for name in QueryAdapter._fields)))
    return found
