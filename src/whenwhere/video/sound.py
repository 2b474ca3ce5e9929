"""A span of a file's default sound track, cut to the sample."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from whenwhere.video.container import open_container, packets
from whenwhere.video.packet_table import PacketTable

RATE, LAYOUT = 48000, "stereo"
_PREROLL_SECONDS = 2


def _tracks(container: InputContainer) -> list[AudioStream]:
    return [track for track in container.streams.audio if track.codec_context and track.codec_context.channels]


def _default_track(container: InputContainer) -> AudioStream | None:
    return max(_tracks(container), key=lambda track: Disposition.default in track.disposition, default=None)


def channel_numbers(container: InputContainer) -> tuple[int, range]:
    """The number of channels in all tracks, and which of them, counted from 1, are the default track's."""
    count, numbers, default = 0, range(0), _default_track(container)
    for track in _tracks(container):
        if track is default:
            numbers = range(count + 1, count + 1 + track.codec_context.channels)
        count += track.codec_context.channels
    return count, numbers


def sound_frames(path: Path, table: PacketTable, start: float, end: float) -> Iterator[av.AudioFrame]:
    """Stereo frames that cover `start` to `end` without a gap, timed from `start`. What is missing is silence."""
    total, written = round((end - start) * RATE), 0

    def frame(samples: np.ndarray) -> av.AudioFrame:
        nonlocal written
        made = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples, np.float32), "fltp", LAYOUT)
        made.sample_rate, made.time_base, made.pts = RATE, Fraction(1, RATE), written
        written += made.samples
        return made

    def silence(until: int) -> Iterator[av.AudioFrame]:
        while written < until:
            yield frame(np.zeros((2, min(RATE, until - written))))

    for position, samples in _decoded(path, table, start):
        if position >= total:
            break
        yield from silence(position)
        if (kept := samples[:, written - position : total - position]).size:
            yield frame(kept)
    yield from silence(total)


def _decoded(path: Path, table: PacketTable, start: float) -> Iterator[tuple[int, np.ndarray]]:
    """(position, [2, N] samples) from a little before `start`, which is position 0."""
    position, origin, source_format = None, float(table.origins[0]), None
    with open_container(path) as (container, _):
        if (stream := _default_track(container)) is None:
            return
        with suppress(av.FFmpegError):
            if start > _PREROLL_SECONDS and table.is_joined:
                earlier = table.shown[np.searchsorted(table.times, start - _PREROLL_SECONDS, "right") - 1]
                container.seek(int(table.positions[earlier]), unsupported_byte_offset=True)
            elif start > _PREROLL_SECONDS:
                container.seek(int((origin + start - _PREROLL_SECONDS) * av.time_base))
        for packet in packets(container, stream):
            with suppress(av.FFmpegError, ValueError):  # A damaged packet leaves a gap.
                for decoded in stream.decode(packet):
                    if table.is_joined and packet.pos is not None and decoded.time is not None:
                        origin = table.origin_at(packet.pos, decoded.time)
                    # A resampler takes one format, and broadcasts change between 5.1 and stereo.
                    if (current := (decoded.format.name, decoded.layout.name, decoded.rate, origin)) != source_format:
                        source_format, resampler, position = current, av.AudioResampler("fltp", LAYOUT, RATE), None
                    # Count samples, since timestamps are rounded, but follow the clock across a real gap.
                    stated = None if decoded.time is None else round((decoded.time - origin - start) * RATE)
                    if position is None or (stated is not None and stated - position > RATE / 10):
                        position = stated or 0
                    for frame in resampler.resample(decoded):
                        yield position, frame.to_ndarray()
                        position += frame.samples
