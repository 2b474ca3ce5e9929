"""Pictures as a video file that gives back exactly their pixels."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.video.source import check_size


def write_lossless(path: Path, pictures: Iterable[np.ndarray], rate: float) -> None:
    """Write [H, W, 3] uint8 pictures as a NUT file. The same pictures give the same bytes."""
    with av.open(f"file:{path}", "w", "nut", {"fflags": "+bitexact"}) as container:
        stream = container.add_stream("utvideo", Fraction(rate).limit_denominator(1001))
        assert isinstance(stream, av.VideoStream)
        codec, shape = stream.codec_context, None
        for number, pixels in enumerate(pictures):
            if shape is None:
                shape = pixels.shape
                check_size("A picture", shape[1], shape[0])
                codec.height, codec.width, codec.pix_fmt = shape[0], shape[1], "gbrp"
            if pixels.shape != shape:
                raise InputError(f"Picture {number + 1} has the shape {pixels.shape}, not {shape}. Make them one size.")
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts = number
            container.mux(stream.encode(frame))
        if shape is None:
            raise InputError("The video has no pictures.")
        container.mux(stream.encode())
