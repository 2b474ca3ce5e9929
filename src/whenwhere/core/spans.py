"""Arithmetic on spans of time, held as arrays whose last axis is (start, end). Ends are exclusive."""

import numpy as np
from numpy.typing import ArrayLike

Span = tuple[float, float]


def span_iou(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Intersection over union of [..., 2] with [..., 2], broadcast. Two empty spans give 0."""
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    overlap = (np.minimum(a[..., 1], b[..., 1]) - np.maximum(a[..., 0], b[..., 0])).clip(min=0)
    hull = np.maximum(a[..., 1], b[..., 1]) - np.minimum(a[..., 0], b[..., 0])
    return overlap / hull.clip(min=1e-12)


def pairwise_iou(spans: np.ndarray) -> np.ndarray:
    """[N, N] for [N, 2] spans that are not empty. In float32 and in place, so many times as quick as `span_iou`."""
    starts, ends = np.ascontiguousarray((spans - spans.min()).T, np.float32)
    overlap, other = np.minimum.outer(ends, ends), np.maximum.outer(starts, starts)
    overlap -= other
    overlap *= overlap > 0
    union = np.add.outer(ends - starts, ends - starts + np.float32(1e-12), out=other)
    union -= overlap
    return np.divide(overlap, union, out=overlap)


def suppress(spans: np.ndarray, threshold: float, top: int) -> list[int]:
    """Non-maximum suppression of [N, 2] spans, best first. Returns the indices of up to `top` of them."""
    kept: list[int] = []
    alive = np.ones(len(spans), bool)
    while len(kept) < top and alive.any():
        kept.append(int(alive.argmax()))
        alive &= span_iou(spans, spans[kept[-1]]) <= threshold
        alive[kept[-1]] = False
    return kept


def true_runs(mask: ArrayLike) -> np.ndarray:
    """[R, 2], the indices [first, last) of each run of True in a [T] mask."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def coverage(edges: np.ndarray, spans: ArrayLike) -> np.ndarray:
    """The fraction of each of T steps, with [T + 1] edges, that [N, 2] spans cover."""
    starts, ends = np.asarray(spans, np.float64).reshape(-1, 2).T[..., None]
    overlap = np.minimum(edges[1:], ends) - np.maximum(edges[:-1], starts)
    return (overlap.clip(min=0).sum(0) / np.diff(edges)).clip(max=1)
