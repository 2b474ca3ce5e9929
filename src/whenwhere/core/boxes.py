"""Arithmetic on boxes, held as arrays whose last axis is (x1, y1, x2, y2), and on tubes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from whenwhere.core.results import Box


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]).clip(min=0) * (boxes[..., 3] - boxes[..., 1]).clip(min=0)


def intersection(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The area that [..., 4] shares with [..., 4], broadcast."""
    return area(np.concatenate([np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])], axis=-1))


def box_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    shared = intersection(a, b)
    return shared / (area(a) + area(b) - shared).clip(min=1e-12)


def centred(boxes: np.ndarray) -> np.ndarray:
    """Corners as (cx, cy, w, h)."""
    return np.concatenate([(boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]], axis=-1)


def corners(boxes: np.ndarray) -> np.ndarray:
    """(cx, cy, w, h) as corners."""
    return np.concatenate([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], axis=-1)


def boxes_at(tube: np.ndarray | Sequence[Box], seconds: ArrayLike) -> np.ndarray:
    """[T, 4] from a tube's [N, 5] entries: linear between them, and held before the first and after the last."""
    entries = np.asarray(tube, np.float64)
    return np.stack([np.interp(np.asarray(seconds), entries[:, 0], side) for side in entries.T[1:]], axis=-1)


def squares_around(boxes: np.ndarray, size: tuple[int, int], margin: float) -> np.ndarray:
    """A window around each of [N, 4] fractional boxes, square in pixels as far as a frame of this size allows."""
    boxes = centred(boxes)
    sides = np.minimum(1, (margin * (boxes[:, 2:] * size).max(axis=1, keepdims=True) + 2) / size)
    corner = (boxes[:, :2] - sides / 2).clip(0, 1 - sides)
    return np.column_stack([corner, corner + sides])
