"""Writing pictures as an MP4 that any player shows."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av

from whenwhere.core.files import staged
from whenwhere.video.source import Frame

_TICK = Fraction(1, 90000)


def write_video(path: Path, frames: Iterable[Frame], rate: float) -> None:
    """Write H.264 with each frame at its own time, counted from the first. The last lasts 1 / `rate`."""
    with staged(path) as draft, av.open(f"file:{draft}", "w", "mp4", {"movflags": "faststart"}) as container:
        stream = container.add_stream(
            "libx264", Fraction(rate).limit_denominator(1001), {"crf": "20", "preset": "veryfast"}
        )
        stream.codec_context.time_base = _TICK
        origin = None
        for frame in frames:
            if origin is None:
                origin = frame.seconds
                stream.height, stream.width = (side + side % 2 for side in frame.pixels.shape[:2])
            picture = av.VideoFrame.from_ndarray(frame.pixels, "rgb24")
            picture.pts, picture.time_base = round((frame.seconds - origin) / _TICK), _TICK
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
