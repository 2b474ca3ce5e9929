"""A stretch of a file's sound, cut to the sample."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from whenwhere.video.container import open_container, packets

RATE, LAYOUT = 48000, "stereo"


def has_sound(path: Path) -> bool:
    with open_container(path) as (container, _):
        return any(stream.codec_context is not None for stream in container.streams.audio)


def sound_frames(path: Path, start: float, end: float) -> Iterator[av.AudioFrame]:
    """The first sound track from `start` to `end` on the file's own clock, with times counted from `start`."""
    total, position = round((end - start) * RATE), None
    resampler = av.AudioResampler("fltp", LAYOUT, RATE)
    with open_container(path) as (container, _):
        stream = next(stream for stream in container.streams.audio if stream.codec_context is not None)
        with suppress(av.FFmpegError):
            container.seek(max(0, int((start - 2) * av.time_base)))
        for packet in packets(container, stream):
            with suppress(av.FFmpegError, ValueError):  # A damaged packet leaves a gap.
                for frame in (part for decoded in stream.decode(packet) for part in resampler.resample(decoded)):
                    # Count samples, since timestamps are rounded, but follow the clock across a real gap.
                    stated = None if frame.time is None else round((frame.time - start) * RATE)
                    if position is None or (stated is not None and stated - position > RATE / 10):
                        position = stated or 0
                    if position >= total:
                        return
                    samples = frame.to_ndarray()[:, max(0, -position) : total - position]
                    if samples.size:
                        cut = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples, np.float32), "fltp", LAYOUT)
                        cut.sample_rate, cut.time_base, cut.pts = RATE, Fraction(1, RATE), max(0, position)
                        yield cut
                    position += frame.samples
