"""Confidence intervals for a mean over rows."""

from collections.abc import Sequence

import numpy as np

_RESAMPLES = 2000


def bootstrap(values: np.ndarray, videos: Sequence[str]) -> np.ndarray:
    """[M, 2], the 95% interval of the mean of each column of [rows, M]. NaNs are left out.

    Whole videos are resampled, since the rows of one video succeed and fail together.
    """
    names, group = np.unique(videos, return_inverse=True)
    totals, counts = np.zeros((2, len(names), values.shape[1]))
    np.add.at(totals, group, np.nan_to_num(values))
    np.add.at(counts, group, ~np.isnan(values))
    random = np.random.default_rng(0)
    draws = (np.bincount(random.integers(len(names), size=len(names)), minlength=len(names)) for _ in range(_RESAMPLES))
    with np.errstate(invalid="ignore"):
        return np.nanpercentile([draw @ totals / (draw @ counts) for draw in draws], [2.5, 97.5], axis=0).T
