"""Augmentation: STCAT's published one, and the student's strong one (ours, after Adaptive Teacher)."""

import re

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

from whenwhere.models.tube.sampling import fitted

_SCALES = np.array([448, 416, 384, 352]) / 448
_TOKEN_DROPOUT = 0.2  # As a share of the channels' rate. Low, since the token dropped may be the subject.
_CROP_SIDES, _CROP_RANGE = np.array([400, 500, 600]), (384, 600)


def crop_time(inside: np.ndarray, random: np.random.Generator) -> slice:
    """Half the time, a random run of the frames that still holds all those `inside` the span."""
    held = np.flatnonzero(inside)
    if random.random() < 0.5:
        return slice(None)
    return slice(random.integers(held[0] + 1), random.integers(held[-1], len(inside)) + 1)


def flip(pixels: Tensor, boxes: np.ndarray, sentence: str) -> tuple[Tensor, np.ndarray, str]:
    """Mirrored [T, 3, H, W] pixels and [T, 4] fractional corners, with "left" and "right" swapped as whole words."""
    swapped = re.sub(r"\b(left|right)\b", lambda word: "right" if word[0] == "left" else "left", sentence.lower())
    return pixels.flip(-1), boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0], swapped


def crop_space(
    pixels: Tensor, boxes: np.ndarray, inside: np.ndarray, random: np.random.Generator
) -> tuple[Tensor, np.ndarray]:
    """A random part of the picture, of STCAT's sizes, that loses none of the span's boxes."""
    size = np.array([pixels.shape[3], pixels.shape[2]])
    resized = size * random.choice(_CROP_SIDES) / size.min()
    for _ in range(20):
        extent = (random.uniform(_CROP_RANGE[0], np.minimum(resized, _CROP_RANGE[1])) / resized * size).astype(int)
        corner = random.integers(size - extent + 1)
        moved = ((boxes * np.tile(size, 2) - np.tile(corner, 2)) / np.tile(extent, 2)).clip(0, 1)
        if (moved[inside, 2:] > moved[inside, :2]).all():
            return pixels[..., corner[1] : corner[1] + extent[1], corner[0] : corner[0] + extent[0]], moved
    return pixels, boxes


def rescale(pixels: Tensor, short_side: int, random: np.random.Generator) -> Tensor:
    width, height = fitted((pixels.shape[3], pixels.shape[2]), short_side * random.choice(_SCALES), short_side)
    return interpolate(pixels, (height, width), mode="bilinear", antialias=True)


def strong(pixels: Tensor, random: np.random.Generator) -> Tensor:
    """Colour jitter, greyscale, blur and small erasures, the same on every frame. Geometry is unchanged."""
    brightness, contrast, saturation = random.uniform(0.6, 1.4, 3).tolist()
    grey = pixels.mean(1, keepdim=True)
    pixels = grey + (pixels - grey) * (0 if random.random() < 0.2 else saturation)
    pixels = (brightness * torch.lerp(grey.mean(), pixels, contrast)).clamp(0, 1)
    if random.random() < 0.5:
        pixels = avg_pool2d(pixels, 3, 1, 1, count_include_pad=False)
    size = np.array(pixels.shape[2:])
    for _ in range(random.integers(3)):
        extent = (size * random.uniform(0.05, 0.2, 2)).astype(int)
        top, left = random.integers(size - extent)
        pixels[..., top : top + extent[0], left : left + extent[1]] = random.random()
    return pixels


def strong_maps(maps: Tensor, rate: float, random: np.random.Generator) -> Tensor:
    """[T, C, rows, columns] less a share `rate` of the channels, the same on every frame, and less some tokens."""
    channels = (random.random((maps.shape[1], 1, 1)) >= rate) / max(1 - rate, 1e-6)
    tokens = random.random((len(maps), 1, *maps.shape[2:])) >= rate * _TOKEN_DROPOUT
    return maps * torch.from_numpy(channels).float() * torch.from_numpy(tokens)
