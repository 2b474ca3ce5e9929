"""A video file, of which only the packets that the wanted frames need are decoded."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from whenwhere.core.errors import InputError
from whenwhere.video import hdr
from whenwhere.video.container import open_container, packets, stated_duration
from whenwhere.video.keyframes import Packets
from whenwhere.video.sound import has_sound, sound_frames
from whenwhere.video.source import Size, Video, warn_if_cut_short
from whenwhere.video.timecode import Timecode
from whenwhere.video.timeline import read_timeline

log = logging.getLogger(__name__)

_SEEK_PACKETS = 1000
"""Reading past this many packets takes about as long as a seek."""


class VideoFile(Video):
    def __init__(self, path: Path) -> None:
        with open_container(path) as (container, stream):
            stated = stated_duration(container, stream)
            aspect = float(stream.sample_aspect_ratio or 1)
            rate, playable = stream.guessed_rate, _plays_in_browsers(container, stream)
            described = [stream.metadata, container.metadata, *(other.metadata for other in container.streams)]
            tags = [metadata.get(name) for metadata in described for name in ("timecode", "TIMECODE")]
            timeline = read_timeline(container, stream)
        with open_container(path) as (container, stream):
            first = next(_decode(stream.codec_context, packets(container, stream)), None)
        if timeline is None or first is None:
            raise InputError(f"{path} has no frame that can be decoded. Name a file that a player can show.")
        warn_if_cut_short(path, timeline.duration, stated)
        self._timeline, self._turns = timeline, round(first.rotation / 90) % 4
        size = self._turned((round(first.width * aspect), first.height))
        super().__init__(path, size, timeline.times, timeline.duration)
        self.stated_duration = stated
        rate = Fraction(rate.numerator, rate.denominator) if rate else self.timecode.rate
        self.timecode = Timecode.parse(next(filter(None, tags), None), rate)
        self.plays_in_browsers = playable and abs(timeline.origin) < 0.01
        if not timeline.counted:
            is_key = np.isin(timeline.shown, timeline.keyframes)
            is_key[0] = True
            self.packets = Packets(timeline.times, timeline.sizes[timeline.shown], is_key)

    def sound(self, start: float, end: float) -> Iterator[av.AudioFrame] | None:
        origin = self._timeline.origin
        return sound_frames(self.path, origin + start, origin + end) if has_sound(self.path) else None

    def _turned(self, size: Size) -> Size:
        return size[::-1] if self._turns % 2 else size

    def _pictures(self, indices: np.ndarray, size: Size) -> Iterator[np.ndarray]:
        width, height = self._turned(size)
        scaler = VideoReformatter()
        lost = []
        for index, frame in zip(indices, self._decoded(indices), strict=True):
            if frame is None:
                lost.append(self.times[index])
                yield np.zeros((size[1], size[0], 3), np.uint8)
            else:
                is_hdr = frame.color_trc in (hdr.PQ, hdr.HLG)
                scaled = scaler.reformat(
                    frame, width, height, "rgb48le" if is_hdr else "rgb24", interpolation="BICUBIC"
                )
                pixels = hdr.tone_mapped(scaled.to_ndarray(), frame.color_trc) if is_hdr else scaled.to_ndarray()
                yield np.ascontiguousarray(np.rot90(pixels, self._turns))
        if lost:
            log.warning("%s is damaged between %.1f s and %.1f s: lost frames are black.", self.path, lost[0], lost[-1])

    def _decoded(self, indices: np.ndarray) -> Iterator[av.VideoFrame | None]:
        """The frame at each index. Its neighbour stands in for a damaged one, and None for a damaged run."""
        if not len(indices):
            return
        timeline = self._timeline
        with ExitStack() as stack:
            position = None
            for first, last, run in timeline.runs(indices):
                if position is None or not 0 <= first - position < _SEEK_PACKETS:
                    stack.close()
                    stream, source, position = self._open_near(first, stack)
                stretch = islice(source, first - position, last + 1 - position)
                position = last + 1
                wanted = run if timeline.counted else timeline.stamps[timeline.shown[run]]
                only = None if timeline.counted else set(wanted)
                given, frame = 0, None
                for count, frame in enumerate(_decode(stream.codec_context, stretch, only)):
                    reached = count if timeline.counted or frame.pts is None else frame.pts
                    while given < len(run) and wanted[given] <= reached:
                        given += 1
                        yield frame
                    if timeline.counted and given == len(run):
                        return
                yield from [frame] * (len(run) - given)

    def _open_near(self, packet: int, stack: ExitStack) -> tuple[VideoStream, Iterator[av.Packet], int]:
        """A stream, its packets from `packet` or before, and the number of the first of them."""

        def fresh() -> tuple[InputContainer, VideoStream]:
            container, stream = stack.enter_context(open_container(self.path))
            stream.codec_context.thread_type = "AUTO"
            return container, stream

        container, stream = fresh()
        if packet >= _SEEK_PACKETS and not self._timeline.counted:
            # Some formats seek only roughly, so aim early and see which packet comes.
            with suppress(av.FFmpegError, StopIteration):
                container.seek(int(self._timeline.stamps[packet - 32]), stream=stream)
                source = packets(container, stream)
                landed = next(source)
                numbers = np.flatnonzero(self._timeline.stamps[: packet + 1] == landed.pts)
                if len(numbers) == 1:
                    return stream, chain([landed], source), int(numbers[0])
            container, stream = fresh()
        return stream, packets(container, stream), 0


def _plays_in_browsers(container: InputContainer, stream: VideoStream) -> bool:
    sounds = {track.codec_context.codec.canonical_name for track in container.streams.audio if track.codec_context}
    return (
        Path(container.name).suffix.lower() in (".mp4", ".m4v", ".webm")
        and stream.codec_context.codec.canonical_name in ("h264", "vp8", "vp9")
        and stream.codec_context.pix_fmt in ("yuv420p", "yuvj420p")
        and sounds <= {"aac", "mp3", "opus", "vorbis"}
    )


def _decode(
    codec: VideoCodecContext, source: Iterator[av.Packet], only: set[float] | None = None
) -> Iterator[av.VideoFrame]:
    """Decode and drain, passing over damaged packets, and over frames that the stamps `only` do not need."""
    for packet in chain(source, [None]):
        # libdav1d reads this setting once, on opening, and would keep skipping.
        if only is not None and packet is not None and codec.is_open:
            codec.skip_frame = "DEFAULT" if packet.pts in only else "NONREF"
        with suppress(av.FFmpegError):
            yield from codec.decode(packet)
    codec.flush_buffers()
