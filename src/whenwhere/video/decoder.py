"""Decoding chosen frames of a file from only the packets that they need."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext

from whenwhere.core.errors import InputError
from whenwhere.video.container import open_container, packets
from whenwhere.video.packet_table import PacketTable

log = logging.getLogger(__name__)

_SEEK_PACKETS = 1000
"""Reading past this many packets takes about as long as a seek."""


def first_frame(path: Path) -> av.VideoFrame:
    with open_container(path) as (container, stream):
        for frame in filter(None, _decode(stream.codec_context, packets(container, stream))):
            return frame
    raise InputError(f"{path} has no frame that can be decoded. Name a file that a player can show.")


def decode_frames(path: Path, table: PacketTable, indices: np.ndarray) -> Iterator[av.VideoFrame]:
    """The frame at each of the rising `indices`.

    A frame that cannot be decoded is replaced by the last good one before it, or else by the file's first.
    """
    done, preroll, lost = 0, 0, []
    runs = table.runs(indices)
    with _Decoder(path, table) as decoder:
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
                    yield (held := held or frame or first_frame(path))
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
    if lost:
        message = "%s is damaged between %.1f s and %.1f s: a neighbouring frame stands in for each lost one."
        log.warning(message, path, *table.times.take([min(lost), max(lost)], mode="clip"))


class _Decoder(ExitStack):
    """An open file and a position among its packets. After `close`, the next read opens it again."""

    def __init__(self, path: Path, table: PacketTable) -> None:
        super().__init__()
        self._path, self._table, self._can_seek = path, table, not table.decode_order
        self._position: int | None = None

    def frames(self, first: int, last: int, wanted: np.ndarray) -> Iterator[tuple[int, av.VideoFrame | None]]:
        """(index, frame) from packets `first` to `last`, and (-1, None) for each that fails to decode."""
        table, position = self._table, self._position
        if position is None or first < position or (self._can_seek and first - position >= _SEEK_PACKETS):
            position = self._open_before(first)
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

    def _open_before(self, packet: int) -> int:
        """Open the file at `packet` or before it. Returns the number of the next packet."""
        self.close()
        container, stream = self.enter_context(open_container(self._path))
        self.callback(setattr, self, "_position", None)
        self._codec, self._packets = stream.codec_context, packets(container, stream)
        self._codec.thread_type = "AUTO"
        if packet < _SEEK_PACKETS or not self._can_seek:
            return 0
        # Some formats seek only roughly, so aim early and see which packet comes. Joined files go by byte position.
        by_byte = self._table.is_joined
        marks = (self._table.positions if by_byte else self._table.stamps)[: packet + 1]
        with suppress(av.FFmpegError, StopIteration):
            container.seek(int(marks[-33]), stream=stream, unsupported_byte_offset=by_byte)
            landed = next(self._packets)
            if len(numbers := np.flatnonzero(marks == (landed.pos if by_byte else landed.pts))) == 1:
                self._packets = chain([landed], self._packets)
                return int(numbers[0])
        self._can_seek = False
        return self._open_before(packet)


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
