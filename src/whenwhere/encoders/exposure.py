"""Brightening an underexposed picture before it is encoded, as the encoders were trained on well-lit ones. Ours."""

import numpy as np

_PERCENTILE = 75
"""Exposure is this percentile of brightness, which lamps and windows do not move."""
_EXPOSURES, _GOALS = (0.1, 0.2), (0.4, 0.2)
"""An exposure up to the first is lifted to the first goal. From the second on, a picture is left as it is."""
_MOST_GAIN = 12
"""More would show only noise."""


def restore_exposure(picture: np.ndarray) -> np.ndarray:
    """[H, W, 3] uint8, by the curve g x / (1 + (g − 1) x), which has gain g in the shadows and clips nothing."""
    exposure = max(1, float(np.percentile(picture[::8, ::8].max(axis=2), _PERCENTILE))) / 255
    if exposure >= _EXPOSURES[1]:
        return picture
    goal, levels = np.interp(exposure, _EXPOSURES, _GOALS), np.linspace(0, 1, 256)
    gain = min(_MOST_GAIN, goal / (1 - goal) * (1 - exposure) / exposure)
    return np.round(255 * gain * levels / (1 + (gain - 1) * levels)).astype(np.uint8).take(picture)
