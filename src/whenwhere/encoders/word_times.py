"""When each token is said: a monotonic alignment of the decoder's cross-attention with the sound."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_SMOOTHING_FRAMES = 7
"""The width of the median filter, as in Whisper."""
_LAG_FRAMES = 2
"""Attention reaches a token about this much before its sound does, on synthetic speech with known times."""
_LONGEST_FRAMES = 35
"""A token that the alignment holds for over 0.7 s has taken in a pause or music."""


def token_spans(attention: np.ndarray) -> np.ndarray:
    """[N, 2], each token's span in frames, from the [N, heads, T] attention of the steps that predicted them."""
    attention = attention / attention.sum(-1, keepdims=True).clip(min=1e-9)
    standard = (attention - attention.mean(0)) / attention.std(0).clip(min=1e-9)
    padded = np.pad(standard, [(0, 0), (0, 0), (_SMOOTHING_FRAMES // 2,) * 2], "edge")
    smooth = np.sort(sliding_window_view(padded, _SMOOTHING_FRAMES, -1))[..., _SMOOTHING_FRAMES // 2]
    gain = smooth.mean(1)
    starts = _warp(gain)
    spans = np.column_stack([starts, np.append(starts[1:], gain.shape[1])])
    for span, weights in zip(spans, attention.mean(1), strict=True):
        if span[1] - span[0] > _LONGEST_FRAMES:
            peak = span[0] + np.convolve(weights[slice(*span)], np.ones(_SMOOTHING_FRAMES), "same").argmax()
            span[:] = np.clip([peak - _LONGEST_FRAMES // 3, peak + _LONGEST_FRAMES // 2], *span)
    return (spans + _LAG_FRAMES).clip(max=gain.shape[1])


def _warp(gain: np.ndarray) -> np.ndarray:
    """Dynamic time warping: the column at which the best rising path through [N, T] gains enters each row."""
    totals = gain.cumsum(1, dtype=np.float64)
    best, entries = totals[0], []
    for row, total in zip(gain[1:], totals[1:], strict=True):
        entering = np.maximum(best, np.append(-np.inf, best[:-1])) - (total - row)
        entries.append(entering)
        best = np.maximum.accumulate(entering) + total
    starts = [gain.shape[1] - 1]
    for entering in reversed(entries):
        starts.append(int(entering[: starts[-1] + 1].argmax()))
    return np.array([0, *starts[:0:-1]])
