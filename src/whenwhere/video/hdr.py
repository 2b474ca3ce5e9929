"""Tone mapping from HDR to the SDR that encoders were trained on. The curves are those of ITU-R BT.2100."""

from functools import cache

import numpy as np

PQ, HLG = 16, 18
"""The transfer characteristics, as streams number them."""
_WHITE_NITS, _KNEE = 203, 0.6
_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32)


def tone_mapped(pixels: np.ndarray, transfer: int) -> np.ndarray:
    """[H, W, 3] 16-bit BT.2020 as 8-bit BT.709. Linear up to a knee k, then k + x / (1 + x / (1 - k)) at k + x."""
    light = _light(transfer)[pixels >> 4] @ _TO_BT709.T
    above = (light - _KNEE).clip(min=0)
    eased = light.clip(0, _KNEE) + above / (1 + above / (1 - _KNEE))
    return (255 * eased ** (1 / 2.4)).round().astype(np.uint8)


@cache
def _light(transfer: int) -> np.ndarray:
    """The EOTF as a table: display luminance for each 12-bit signal, where 1 is reference white."""
    signal = np.linspace(0, 1, 4096, dtype=np.float32)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        return (
            10000 / _WHITE_NITS * ((root - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578)
        )
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return 1000 / _WHITE_NITS * scene**1.2
