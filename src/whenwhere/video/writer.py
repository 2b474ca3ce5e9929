"""Writing pictures as an MP4 that any player shows."""

import heapq
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np

from whenwhere.core.files import staged
from whenwhere.video.sound import LAYOUT, RATE
from whenwhere.video.source import Frame

_TICK = Fraction(1, 90000)
_BT601 = 6


def write_video(path: Path, frames: Iterable[Frame], rate: float, sound: Iterable[av.AudioFrame] | None = None) -> None:
    """Write H.264 with each frame at its own time, counted from the first. The last lasts 1 / `rate`."""
    rest = iter(frames)
    first = next(rest)

    def pictures() -> Iterator[av.VideoFrame]:
        # MP4 takes one frame for each timestamp, and some recorders repeat a timestamp.
        for pts, (frame, *_) in groupby(chain([first], rest), lambda f: round((f.seconds - first.seconds) / _TICK)):
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame.pixels), "rgb24")
            picture.pts, picture.time_base = pts, _TICK
            yield picture

    with staged(path) as draft, av.open(f"file:{draft}", "w", "mp4", {"movflags": "faststart"}) as container:
        options = {"crf": "18", "preset": "veryfast"}
        video = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
        codec = video.codec_context
        codec.height, codec.width = (side + side % 2 for side in first.pixels.shape[:2])
        # Say which matrix turned RGB into YUV, or players guess another for large pictures.
        codec.time_base, codec.colorspace = _TICK, _BT601
        audio = container.add_stream("aac", RATE, layout=LAYOUT) if sound is not None else None
        merged: Iterable[av.VideoFrame | av.AudioFrame] = heapq.merge(
            pictures(), sound or [], key=lambda f: f.time or 0
        )
        for frame in merged:
            if isinstance(frame, av.VideoFrame):
                container.mux(video.encode(frame))
            elif audio:
                container.mux(audio.encode(frame))
        container.mux([*video.encode(), *(audio.encode() if audio else [])])
