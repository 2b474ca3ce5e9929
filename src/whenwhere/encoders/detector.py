"""An open-vocabulary detector, whose regions do not depend on the sentence."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from whenwhere.core.boxes import corners
from whenwhere.core.errors import InputError
from whenwhere.encoders.converted import converted_folder
from whenwhere.encoders.dual import Encoder, is_pretrained
from whenwhere.encoders.names import HUB_NAMES, canonical

DEFAULT_DETECTOR = "owlvit-b32"
DETECTORS = {DEFAULT_DETECTOR: "google/owlvit-base-patch32", "owlv2-b16": "google/owlv2-base-patch16-ensemble"}
_NO_MATCH = (-2, 20)
"""A shift and a scale that keep the logit, (cosine + shift) * scale, at or below -20."""


class Regions(NamedTuple):
    """The N regions of one frame."""

    vectors: np.ndarray
    """[N, D], in the space of the detector's text."""
    shift: np.ndarray
    scale: np.ndarray
    boxes: np.ndarray
    """[N, 4], corners as fractions of the frame."""

    @classmethod
    def unpack(cls, features: np.ndarray) -> Regions:
        """From what `Detector.encode_images` gives for a frame."""
        wide = features.astype(np.float32)
        return cls(wide[:, :-6], wide[:, -6], wide[:, -5], corners(wide[:, -4:]).clip(0, 1))

    def logits(self, phrases: np.ndarray) -> np.ndarray:
        """[N, P], the log-odds that each region shows each of the [P, D] phrases."""
        return (self.vectors @ phrases.T + self.shift[:, None]) * self.scale[:, None]


class Detector(Encoder):
    kinds = ("owlvit", "owlv2")
    gpu_batch = 8
    """Small, since eager attention holds a [B, heads, N, N] matrix and a short moment has few frames."""

    @property
    def pads(self) -> bool:
        """Whether it was trained on pictures padded to a square (OWLv2), and not stretched to one (OWL-ViT)."""
        return bool(self._shape["kind"] == "owlv2")

    def encode_padded(self, pictures: Iterable[np.ndarray], size: tuple[int, int]) -> Iterator[np.ndarray]:
        """`encode_images` for pictures of a smaller (width, height), padded with black on the right and below.

        Boxes are fractions of the picture, not of the square. Regions centred on the padding never match a phrase.
        """
        margins = [(0, self.size[1] - size[1]), (0, self.size[0] - size[0]), (0, 0)]
        for features in self.encode_images(np.pad(picture, margins) for picture in pictures):
            features[:, -4:] *= np.tile(np.divide(self.size, size), 2)
            features[(features[:, -4:-2] > 1).any(axis=1), -6:-4] = _NO_MATCH
            yield features

    def _english_only(self) -> str:
        return "Boxes need English, and cannot be found for {!r}. Translate it, or leave out --boxes."


def detector_name(name: str | None) -> str:
    """The detector's hub name or folder."""
    full = canonical(DETECTORS.get((name or DEFAULT_DETECTOR).lower(), name or ""))
    if not is_pretrained(full) or full in HUB_NAMES:
        raise InputError(
            f"There is no detector called {name}. "
            f"Use {', '.join(DETECTORS)}, or the hub name or folder of an OWL-ViT or OWLv2 model."
        )
    return full


def load_detector(name: str | None) -> Detector:
    full = detector_name(name)
    return _shared(full, converted_folder(full))


_shared = lru_cache(maxsize=1)(Detector)
