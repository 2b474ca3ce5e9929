"""Where a still scene's packets repeat, and where they do not. This is ours.

A constant bit rate, as security cameras have, keeps packets so even that half the picture can change with no spike. But
while nothing happens, each interval between keyframes costs what its neighbours do, second for second, to within
about 1%. A thing that covers a tenth of the picture upsets that. The constants were set on generated scenes.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_NEIGHBOURS = 4
"""The keyframe intervals on either side with which one is compared."""
_AROUND, _STEADY = 15, 0.02
"""A scene is steady if, over so many seconds on either side, sizes usually repeat to within this share."""
_UPSET, _LEAST_UPSET = 4, 0.01
"""A second is upset if it strays by this many times the usual, and by at least this share."""
_BEFORE, _AFTER = 1, 2
"""The seconds around it in which whatever came or went may be in view."""


def near_upsets(sizes: np.ndarray, is_key: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """[T], whether a steady scene is upset in or near each second. The seconds begin at the frames `firsts`."""
    keys = np.flatnonzero(is_key)
    if len(keys) <= 2 * _NEIGHBOURS or (period := int(np.median(np.diff(keys)))) == 1:
        return np.zeros(len(firsts), bool)
    intervals = np.pad(sizes * ~is_key, (0, -len(sizes) % period)).reshape(-1, period)
    padded = np.pad(intervals, ((_NEIGHBOURS, _NEIGHBOURS), (0, 0)), "reflect").ravel()
    shifted = (padded[shift * period :][: len(sizes)] for shift in range(2 * _NEIGHBOURS + 1))
    costs = np.log1p([[np.maximum.reduceat(own, firsts), np.add.reduceat(own, firsts)] for own in shifted])
    strays = np.abs(costs[_NEIGHBOURS] - np.median(np.delete(costs, _NEIGHBOURS, axis=0), axis=0))
    around = sliding_window_view(np.pad(strays, ((0, 0), (_AROUND, _AROUND)), "reflect"), 2 * _AROUND + 1, axis=1)
    usual = np.median(around, axis=2)
    is_upset = (strays > np.maximum(_UPSET * usual, _LEAST_UPSET)).any(axis=0) & (usual.max(axis=0) < _STEADY)
    return np.convolve(is_upset, np.ones(_BEFORE + 1 + _AFTER))[_BEFORE:-_AFTER] > 0
