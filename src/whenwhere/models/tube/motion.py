"""The camera's motion, and what moves once that is taken out. Independent of the sentence."""

from typing import NamedTuple

import numpy as np

from whenwhere.core.results import Region

PICTURE = (160, 120)
"""The (width, height) at which motion and colour are measured. A person a tenth of the frame high has 12 rows."""
_NOISE_LEVELS = 6  # Grey levels that grain and compression change from frame to frame.
_PAUSE_FRAMES = 4  # A window is held for this long either side, since a small thing's motion is often missed.
_MOVING_SHARES = (0.0001, 0.03)  # Of the picture. Less is noise, and more is no small thing.
CALM_SHARE = 0.0005  # Ten pixels.
_PLAIN_CONTRAST = 12  # Grey levels. In a flatter picture, motion may be under the noise.


class Motion(NamedTuple):
    camera: np.ndarray
    """[T, 2], how far the scene has slid since the first frame, in fractions of the frame."""
    change: np.ndarray
    """[T, H, W] bytes, the grey levels by which each pixel differs from both neighbouring frames, once aligned."""
    is_calm: np.ndarray
    """[T], whether nothing is seen to move quickly, appear or vanish between this frame and either neighbour."""


def measure_motion(pictures: np.ndarray) -> Motion:
    """Of one shot's [T, H, W, 3] pictures. The camera is taken to pan, and is found by phase correlation."""
    steps, changes = [np.zeros(2)], np.full((2, *pictures.shape[:3]), 255, np.uint8)
    for now in range(1, len(pictures)):
        before, after = pictures[now - 1 : now + 1].mean(axis=-1, dtype=np.float32)
        steps.append(step := _shift(before, after))
        changes[0, now], changes[1, now - 1] = _difference(after, before, step), _difference(before, after, -step)
    change = changes.min(axis=0) * (len(pictures) > 1)
    if len(pictures) > 2:  # The first and the last have one neighbour, and so show each motion twice.
        change[[0, -1]] = change[[1, -2]]
    is_calm = ((changes > 0).mean(axis=(2, 3)) < CALM_SHARE).all(axis=0) & (pictures[0].std() > _PLAIN_CONTRAST)
    return Motion(np.cumsum(steps, axis=0) / pictures.shape[2:0:-1], change, is_calm)


def _shift(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The (x, y) pixels by which most of the picture has moved."""
    taper = np.outer(*map(np.hanning, before.shape)) ** 0.25  # Mild, since the subject is in the middle.
    first, second = (np.fft.rfft2((picture - picture.mean()) * taper) for picture in (before, after))
    cross = second * first.conj()
    peaks = np.fft.irfft2(cross / (np.abs(cross) + 1e-6), before.shape)
    half = np.array(before.shape) // 2
    return ((np.array(np.unravel_index(peaks.argmax(), peaks.shape)) + half) % before.shape - half)[::-1]


def _difference(picture: np.ndarray, other: np.ndarray, step: np.ndarray) -> np.ndarray:
    """How far each pixel lies outside the range of its 3 × 3 neighbourhood in `other`, moved by `step`."""
    (height, width), (x, y) = picture.shape, step
    rows, columns = np.arange(-1, height + 1) - y, np.arange(-1, width + 1) - x
    moved = other[rows.clip(0, height - 1)][:, columns.clip(0, width - 1)]
    around = np.stack([moved[r : r + height, c : c + width] for r in range(3) for c in range(3)])
    outside = np.maximum(picture - around.max(axis=0), around.min(axis=0) - picture) - _NOISE_LEVELS
    shared = np.outer((rows >= 0) & (rows < height), (columns >= 0) & (columns < width))[1:-1, 1:-1]
    return (outside * shared).clip(min=0)


def inside(picture: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The pixels, at least one, of an [H, W, ...] picture within fractional corners."""
    size = np.array(picture.shape[1::-1])
    left, top = np.minimum(box[:2].clip(min=0) * size, size - 1).astype(int)
    right, bottom = np.ceil(box[2:] * size).astype(int)
    return picture[top : max(bottom, top + 1), left : max(right, left + 1)]


def busiest_windows(
    change: np.ndarray, size: tuple[int, int], region: Region | None, side: float
) -> tuple[np.ndarray, np.ndarray]:
    """The frames on or near which something small moves in the region, and for each a window around the most motion.

    Windows are [N, 4] fractional corners, and are square, with `side` of the frame's shorter side.
    """
    sides, busy, windows = side * min(size) / np.array(size), [], []
    for index, whole in enumerate(change):
        moved = np.zeros(whole.shape, bool)
        inside(moved, np.array(region or (0, 0, 1, 1)))[:] = True
        moved &= whole > 0
        if _MOVING_SHARES[0] < moved.mean() < _MOVING_SHARES[1]:
            points = (np.argwhere(moved)[:, ::-1] + 0.5) / moved.shape[::-1]
            together = (np.abs(points[:, None] - points) < sides / 4).all(axis=-1)
            corner = (points[together[together.sum(axis=1).argmax()]].mean(axis=0) - sides / 2).clip(0, 1 - sides)
            busy.append(index)
            windows.append([*corner, *corner + sides])
    if not busy:
        return np.zeros(0, int), np.zeros((0, 4))
    apart = np.abs(np.arange(len(change))[:, None] - busy)
    near = np.flatnonzero(apart.min(axis=1) <= _PAUSE_FRAMES)
    return near, np.array(windows)[apart[near].argmin(axis=1)]
