"""A decoded frame as upright 8-bit RGB."""

from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from whenwhere.video import hdr
from whenwhere.video.source import Size

# Matrix coefficients, as ITU-T H.273 numbers them.
_UNSPECIFIED, _YCGCO, _BT2020 = 2, 8, 9
_SWSCALE_MATRICES = frozenset({0, 1, 2, 4, 5, 6, 7, 9})
_FROM_YCGCO = np.array([[1, -1, 1], [1, 1, 0], [1, -1, -1]], np.float32)
_THUMBNAIL_SIDE = 64
"""Pictures this small are made of every frame, so they get the quicker kernel."""


class Orientation(NamedTuple):
    """One of the eight ways to show a stored picture: transpose it or not, then step along each axis by 1 or -1."""

    transposed: bool = False
    x_step: int = 1
    y_step: int = 1

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Orientation:
        """From the display matrix, which maps (x, y) to (a x + c y, b x + d y)."""
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        transposed = abs(b) > abs(a)
        return cls(transposed, *(-1 if factor < 0 else 1 for factor in ((c, b) if transposed else (a, d))))

    def size(self, size: Size) -> Size:
        """The shown size of a stored one, or the reverse."""
        return size[::-1] if self.transposed else size

    def upright(self, pixels: np.ndarray) -> np.ndarray:
        pixels = pixels.swapaxes(0, 1) if self.transposed else pixels
        return np.ascontiguousarray(pixels[:: self.y_step, :: self.x_step])


def to_rgb(frame: av.VideoFrame, size: Size, scaler: VideoReformatter) -> np.ndarray:
    """[H, W, 3] uint8. HDR is tone-mapped."""
    matrix, is_hdr = frame.colorspace, frame.color_trc in (hdr.PQ, hdr.HLG)
    if matrix == _YCGCO:
        same = Colorspace.ITU601  # With one matrix on both sides, swscale only resizes and stretches the range.
        planes = scaler.reformat(frame, *size, "yuv444p", same, same, "BICUBIC", dst_color_range="JPEG")
        centred = np.moveaxis(planes.to_ndarray(), 0, -1) - np.array([0, 128, 128], np.float32)
        return (centred @ _FROM_YCGCO.T).round().clip(0, 255).astype(np.uint8)
    if matrix not in _SWSCALE_MATRICES:  # Such as BT.2020 constant luminance, which its other matrix approximates.
        frame.colorspace = _BT2020 if matrix > _BT2020 else _UNSPECIFIED
    kernel = "AREA" if max(size) <= _THUMBNAIL_SIDE else "BICUBIC"
    pixels = scaler.reformat(frame, *size, "rgb48le" if is_hdr else "rgb24", interpolation=kernel).to_ndarray()
    return hdr.tone_mapped(pixels, frame.color_trc) if is_hdr else pixels
