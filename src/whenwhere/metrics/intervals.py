"""Confidence intervals for a mean over rows."""

from collections.abc import Sequence

import numpy as np

_RESAMPLES = 2000


def bootstrap(values: np.ndarray, videos: Sequence[str]) -> np.ndarray:
    """[M, 2], the 95% interval of the mean of each column of [rows, M].

    Whole videos are resampled, since the rows of one video succeed and fail together.
    """
    _, group, counts = np.unique(videos, return_inverse=True, return_counts=True)
    totals = np.zeros((len(counts), values.shape[1]))
    np.add.at(totals, group, values)
    random = np.random.default_rng(0)
    draws = (
        np.bincount(random.integers(len(counts), size=len(counts)), minlength=len(counts)) for _ in range(_RESAMPLES)
    )
    return np.percentile([draw @ totals / (draw @ counts) for draw in draws], [2.5, 97.5], axis=0).T
