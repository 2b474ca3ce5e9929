"""Decoding chosen frames of a file from only the packets that they need."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import VideoReformatter

from whenwhere.core.errors import InputError
from whenwhere.core.threads import CORES, WORKERS, ahead
from whenwhere.video.container import open_container, packets
from whenwhere.video.packet_table import PacketTable

log = logging.getLogger(__name__)

_SEEK_PACKETS = 1000
"""Reading past this many packets takes about as long as a seek."""
_LONG_RUN = 300
"""For more packets than this, FFmpeg chooses the number of threads. Each of them holds a picture."""

Finish = Callable[[int, av.VideoFrame, VideoReformatter], np.ndarray]
"""Given a frame's index, the frame, and a scaler that no other thread uses."""


def first_frame(path: Path) -> av.VideoFrame:
    with open_container(path) as (container, stream):
        for frame in filter(None, _decode(stream.codec_context, packets(container, stream))):
            return frame
    raise InputError(f"{path} has no frame that can be decoded. Name a file that a player can show.")


def decode_frames(
    path: Path, table: PacketTable, indices: np.ndarray, finish: Finish, most_held: int
) -> Iterator[np.ndarray]:
    """What `finish` makes of the frame at each of the rising `indices`. Up to `most_held` are made ahead of time.

    Short runs of packets are shared among several decoders, since one decoder's threads would wait for each other.
    """
    runs, lost = list(table.runs(indices)), list[int]()
    lengths = [last + 1 - first for first, last, _ in runs]
    count = min(WORKERS, round(sum(lengths) / max(lengths)))
    threads = 0 if count == 1 and max(lengths) > _LONG_RUN else min(WORKERS, CORES // count)
    lanes = np.repeat(np.arange(len(runs)) % count, [len(wanted) for *_, wanted in runs])

    def lane(number: int) -> Generator[np.ndarray]:
        own, scaler = indices[lanes == number], VideoReformatter()
        with _Decoder(path, table, threads) as decoder:
            for index, frame in zip(own.tolist(), _frames(decoder, own, lost), strict=True):
                yield finish(index, frame, scaler)

    with ExitStack() as stack:
        sources = [stack.enter_context(closing(lane(number))) for number in range(count)]
        ready = [stack.enter_context(ahead(own, 1 + most_held // count)) for own in sources] if count > 1 else sources
        yield from (next(ready[number]) for number in lanes)
    if lost:
        message = "%s is damaged between %.1f s and %.1f s: a neighbouring frame stands in for each lost one."
        log.warning(message, path, *table.times.take([min(lost), max(lost)], mode="clip"))


def _frames(decoder: _Decoder, indices: np.ndarray, lost: list[int]) -> Iterator[av.VideoFrame]:
    """A frame that cannot be decoded joins the `lost`. The last good one stands in for it, or else the file's first."""
    table, done, preroll = decoder.table, 0, 0
    runs = table.runs(indices)
    while done < len(indices):
        first, last, wanted = next(runs)
        frames = decoder.frames(first, last, wanted)
        head = next(frames, (-1, None))
        if (head[1] is None or head[0] > wanted[0]) and first > table.entry_points[0]:
            # After a recovery point or a damaged keyframe, whole pictures come too late. Start further back.
            preroll = 2 * preroll + 1
            runs = table.runs(indices[done:], preroll)
            decoder.close()
            continue
        end, held_index, held = done + len(wanted), -2, None
        for index, frame in chain([head], frames, [(len(table.times), None)]):
            while done < end and indices[done] < index:
                # One packet with no picture is normal: a second field, or a hidden reference frame.
                if indices[done] > held_index + 1:
                    lost.append(indices[done])
                yield (held := held or frame or first_frame(decoder.path))
                done += 1
            if frame:
                held_index, held = index, frame
                if done < end and indices[done] == index:
                    yield frame
                    done += 1
            elif index < 0 <= held_index:
                lost.append(held_index + 1)
            if done == len(indices):
                break


class _Decoder(ExitStack):
    """An open file and a position among its packets. After `close`, the next read opens it again."""

    def __init__(self, path: Path, table: PacketTable, threads: int) -> None:
        super().__init__()
        self.path, self.table, self._can_seek = path, table, not table.decode_order
        self._threads = threads
        self._position: int | None = None

    def frames(self, first: int, last: int, wanted: np.ndarray) -> Iterator[tuple[int, av.VideoFrame | None]]:
        """(index, frame) from packets `first` to `last`, and (-1, None) for each that fails to decode."""
        table, position = self.table, self._position
        if position is None or first < position or (self._can_seek and first - position >= _SEEK_PACKETS):
            position = self._go_before(first)
        self._position = last + 1

        def numbered() -> Iterator[av.Packet]:
            """A packet's pts travels to its frame, so it is replaced by the frame's index."""
            source = islice(self._packets, first - position, last + 1 - position)
            for number, packet in enumerate(source, first):
                packet.pts = int(table.frame_of[number])
                yield packet

        index = -1
        for frame in _decode(self._codec, numbered(), None if table.decode_order else set(wanted.tolist())):
            if frame is None:
                yield -1, None
            elif table.decode_order or frame.pts is None:
                # No keyframe is shown before a frame that was stored earlier, which corrects the count after a loss.
                yield (index := max(index + 1, frame.key_frame * (frame.pts or 0))), frame
            else:
                yield (index := frame.pts), frame

    def _open(self) -> None:
        self.close()
        self._container, self._stream = self.enter_context(open_container(self.path))
        self.callback(setattr, self, "_position", None)
        self._codec, self._packets = self._stream.codec_context, packets(self._container, self._stream)
        self._codec.thread_type, self._codec.thread_count = "AUTO", self._threads

    def _go_before(self, packet: int) -> int:
        """Go to `packet` or before it, opening the file again if need be. Returns the number of the next packet."""
        if self._position is None or packet < _SEEK_PACKETS or not self._can_seek:
            self._open()
        if packet < _SEEK_PACKETS or not self._can_seek:
            return 0
        # Some formats seek only roughly, so aim early and see which packet comes. Joined files go by byte position.
        by_byte = self.table.is_joined
        marks = (self.table.positions if by_byte else self.table.stamps)[: packet + 1]
        with suppress(av.FFmpegError, StopIteration):
            self._container.seek(int(marks[-33]), stream=self._stream, unsupported_byte_offset=by_byte)
            self._packets = packets(self._container, self._stream)
            landed = next(self._packets)
            if len(numbers := np.flatnonzero(marks == (landed.pos if by_byte else landed.pts))) == 1:
                self._packets = chain([landed], self._packets)
                return int(numbers[0])
        self._can_seek = False
        return self._go_before(packet)


def _decode(
    codec: VideoCodecContext, source: Iterable[av.Packet], wanted: set[int] | None = None
) -> Iterator[av.VideoFrame | None]:
    """Decode and drain, giving None for a damaged packet. Frames that the `wanted` pts do not need are skipped."""
    for packet in chain(source, [None]):
        # libdav1d reads this setting once, on opening, and would keep skipping.
        if wanted is not None and packet is not None and codec.is_open:
            codec.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
        try:
            yield from codec.decode(packet)
        except av.FFmpegError:
            yield None
    codec.flush_buffers()
