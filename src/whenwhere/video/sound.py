"""A span of a file's default sound track, cut to the sample."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import takewhile
from math import remainder
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from whenwhere.core.errors import InputError
from whenwhere.video.container import open_container, packets
from whenwhere.video.packet_table import PacketTable

RATE, LAYOUT = 48000, "stereo"
_PREROLL_SECONDS, _MAX_DRIFT_SECONDS = 2, 0.1
_CLOCK_WRAP = 2**33 / 90000
"""In seconds. FFmpeg unwraps the clock of an MPEG stream from wherever it was opened."""

_Timed = tuple[float | None, av.AudioFrame]


def _tracks(container: InputContainer) -> list[AudioStream]:
    return [track for track in container.streams.audio if track.codec_context and track.codec_context.channels]


def _default_track(container: InputContainer) -> AudioStream | None:
    return max(_tracks(container), key=lambda track: Disposition.default in track.disposition, default=None)


def channel_numbers(path: Path, table: PacketTable) -> tuple[int, range]:
    """The number of channels in all tracks, and which of them, counted from 1, are the default track's.

    Of joined recordings, the first with sound decides.
    """
    for position in [0, *table.positions[table.parts[1:]]]:
        with suppress(InputError), open_container(path, int(position)) as (container, _):
            if default := _default_track(container):
                counts = {track.index: track.codec_context.channels for track in _tracks(container)}
                first = 1 + sum(count for index, count in counts.items() if index < default.index)
                return sum(counts.values()), range(first, first + counts[default.index])
    return 0, range(0)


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

    for position, samples in _positioned(_decoded(path, table, start, end)):
        if position >= total:
            break
        yield from silence(position)
        if (kept := samples[:, written - position : total - position]).size:
            yield frame(kept)
    yield from silence(total)


def _decoded(path: Path, table: PacketTable, start: float, end: float) -> Iterator[_Timed]:
    """Frames from a little before `start`, with their times counted from it."""
    if table.is_joined:
        for part in np.flatnonzero((table.part_times[:-1] < end) & (table.part_times[1:] > start)):
            with suppress(InputError):  # A fragment too short to open is silent.
                yield from _decoded_part(path, table, int(part), start)
        return
    with open_container(path) as (container, _):
        clock = float(table.origins[0]) + start
        if start > _PREROLL_SECONDS:
            with suppress(av.FFmpegError):
                container.seek(int((clock - _PREROLL_SECONDS) * av.time_base))
        yield from ((None if frame.time is None else frame.time - clock, frame) for frame in _track_frames(container))


def _decoded_part(path: Path, table: PacketTable, part: int, start: float) -> Iterator[_Timed]:
    """One of joined recordings. It is opened as a file of its own, since its codec may differ from the others'."""
    earlier = table.shown[max(0, int(np.searchsorted(table.times, start - _PREROLL_SECONDS)) - 1)]
    stop = np.append(table.positions[table.parts], np.inf)[part + 1]
    with open_container(path, int(table.positions[max(earlier, table.parts[part])])) as (container, _):
        for frame in _track_frames(container, stop):
            # Streams cross a join at slightly different bytes, so a few frames are on another part's clock.
            seconds = remainder((frame.time or 0) - table.origins[part] - start, _CLOCK_WRAP)
            if -1 - _PREROLL_SECONDS < seconds < table.part_times[part + 1] - start:
                yield seconds, frame


def _track_frames(container: InputContainer, stop: float = np.inf) -> Iterator[av.AudioFrame]:
    """The default track, from the current position up to the byte `stop`. A damaged packet leaves a gap."""
    if track := _default_track(container):
        for packet in takewhile(lambda packet: (packet.pos or 0) < stop, packets(container, track)):
            with suppress(av.FFmpegError):
                yield from track.decode(packet)


def _positioned(frames: Iterator[_Timed]) -> Iterator[tuple[int, np.ndarray]]:
    """(position of the first sample, [2, N] samples) at the output's rate."""
    position, source_format = None, None
    for seconds, frame in frames:
        # Count samples, since timestamps are rounded, but follow the clock across a real gap or overlap.
        if position is None or (seconds is not None and abs(seconds - position / RATE) > _MAX_DRIFT_SECONDS):
            position = round((seconds or 0) * RATE)
        # A resampler takes one format, and broadcasts change between 5.1 and stereo.
        if source_format != (source_format := (frame.format.name, frame.layout.name, frame.rate)):
            resampler = av.AudioResampler("fltp", LAYOUT, RATE)
        with suppress(av.FFmpegError):
            for resampled in resampler.resample(frame):
                yield position, resampled.to_ndarray()
                position += resampled.samples
