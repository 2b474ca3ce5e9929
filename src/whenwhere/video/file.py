"""A video file."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from math import prod
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from whenwhere.core.errors import InputError
from whenwhere.video.container import input_errors, open_container, stated_duration
from whenwhere.video.decoder import decode_frames, first_frame
from whenwhere.video.keyframes import Packets
from whenwhere.video.packet_table import read_packet_table
from whenwhere.video.picture import Orientation, to_rgb
from whenwhere.video.recent import MOST_PIXELS, RecentFrames
from whenwhere.video.sound import channel_numbers, sound_frames
from whenwhere.video.source import Size, Video, warn_if_cut_short
from whenwhere.video.structure import THUMBNAIL
from whenwhere.video.timecode import Timecode

_recent = RecentFrames()
_HANDY_SECONDS = 0.25
"""The period at which tubes are sampled."""
_HELD_PIXELS = 1_600_000
"""What is decoded ahead of its use: 32 of an encoder's pictures."""


class VideoFile(Video):
    def __init__(self, path: Path) -> None:
        first = first_frame(path)
        with open_container(path) as (container, stream):
            stated, aspect = stated_duration(container, stream), float(stream.sample_aspect_ratio or 1)
            # For raw H.264, FFmpeg may guess the field rate.
            rate = stream.codec_context.framerate if container.format.name == "h264" else stream.guessed_rate
            playable = _plays_in_browsers(container, stream)
            described = [stream.metadata, container.metadata, *(other.metadata for other in container.streams)]
            described.append(first.metadata)  # The decoder puts the timecode of an MPEG-2 GOP header here.
            tags = [metadata.get(name) for metadata in described for name in ("timecode", "TIMECODE")]
            table = read_packet_table(path, container, stream)
        if table is None:
            raise InputError(f"{path} has no frame that is meant to be shown. Name a file that a player can show.")
        self._table, self._orientation = table, Orientation.of(first)
        size = self._orientation.size((round(first.width * aspect), first.height))
        super().__init__(path, size, table.times, table.duration)
        self.stated_duration = table.duration if table.is_joined else stated + table.lead
        self.lead = table.lead
        warn_if_cut_short(path, self.duration, self.stated_duration)
        exact_rate = Fraction(rate.numerator, rate.denominator) if rate else self.timecode.rate
        self.timecode = Timecode.parse(next(filter(None, tags), None), exact_rate)
        self.plays_in_browsers = playable and not table.lead and abs(float(table.origins[0])) < 0.01
        self.channel_count, self.default_channels = channel_numbers(path, table)
        grid, room = np.arange(_HANDY_SECONDS / 2, self.duration, _HANDY_SECONDS), MOST_PIXELS / np.prod(size)
        if len(self.times) > room >= len(grid[::2]):
            self.handy_times = grid if len(grid) <= room else grid[::2]
        if not table.decode_order:
            is_key = table.is_key[table.shown]
            is_key[0] = True
            self.packets = Packets(table.times, table.sizes[table.shown], is_key)

    def sound(self, start: float, end: float) -> Iterator[av.AudioFrame] | None:
        return sound_frames(self.path, self._table, start, end) if self.default_channels else None

    def _pictures(self, indices: np.ndarray, size: Size) -> Iterator[np.ndarray]:
        stored_size = self._orientation.size(size)

        def convert(frame: av.VideoFrame, scaler: VideoReformatter) -> np.ndarray:
            return self._orientation.upright(to_rgb(frame, stored_size, scaler))

        fits = (len(self.times) if size == THUMBNAIL else len(indices)) * np.prod(self.size) <= MOST_PIXELS
        worth_keeping = set((indices if fits else self.frames_at(self.handy_times)).tolist())
        decode = partial(decode_frames, self.path, self._table, most_held=_HELD_PIXELS // prod(size))
        with input_errors(self.path):
            yield from _recent.pictures(self, indices.tolist(), decode, convert, worth_keeping)


def _plays_in_browsers(container: InputContainer, stream: VideoStream) -> bool:
    sounds = {track.codec_context.codec.canonical_name for track in container.streams.audio if track.codec_context}
    return (
        Path(container.name).suffix.lower() in (".mp4", ".m4v", ".webm")
        and stream.codec_context.codec.canonical_name in ("h264", "vp8", "vp9")
        and stream.codec_context.pix_fmt in ("yuv420p", "yuvj420p")
        and sounds <= {"aac", "mp3", "opus", "vorbis"}
    )
