"""When each frame of a file is shown, and which packets it needs, found without decoding.

Headers omit or misstate the duration, the frame count and the rate. Packet timestamps do not.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.lib.stride_tricks import sliding_window_view

from whenwhere.core.cache import Cache, settled_state
from whenwhere.video.container import packets
from whenwhere.video.h264 import is_recovery_point

_DECODE_ORDER_FORMATS = frozenset({"avi", "h264", "hevc", "mpegvideo", "mpeg"})
"""These store no presentation times, or only some."""
_JOINABLE_FORMATS = frozenset({"mpegts", "mpeg"})
_MAX_STEP_BACK, _MAX_GAP = 0.1, 10
"""In seconds. As in FFmpeg, a larger jump of a joinable format's clock is a discontinuity."""
_MAX_REORDER = 16
_CACHED_BYTES = 100e6
_LEAST_LEAD = 1.0
"""In seconds. Sound that starts less than this before the picture is a recorder's skew, and is left out."""


@dataclass(frozen=True, eq=False)
class PacketTable:
    """P packets in file order, and F frames in display order."""

    stamps: np.ndarray
    """[P], presentation times in the stream's ticks, with discontinuities removed."""
    sizes: np.ndarray
    """[P], in bytes."""
    positions: np.ndarray
    """[P], in bytes from the start of the file."""
    entry_points: np.ndarray
    """The packets at which decoding can start: keyframes and recovery points."""
    is_key: np.ndarray
    """[P], whether the packet decodes by itself."""
    shown: np.ndarray
    """[F], the packet of each frame."""
    frame_of: np.ndarray
    """[P], the frame of each packet, or -1 if it is not shown."""
    times: np.ndarray
    """[F], seconds from the first frame shown."""
    duration: float
    parts: np.ndarray
    """[K], the first packet of each recording in the file. K = 1 unless recordings were joined."""
    origins: np.ndarray
    """[K], what each part's clock reads at time zero, in seconds."""
    part_times: np.ndarray
    """[K + 1], when each part starts, and the last ends."""
    decode_order: bool
    """The stamps are decode times. Frames are then counted as they leave the decoder, so none may be skipped."""
    lead: float
    """The seconds of sound before the picture starts. The first frame is shown from zero, and held through them."""

    @property
    def is_joined(self) -> bool:
        return len(self.parts) > 1

    def runs(self, indices: np.ndarray, preroll: int = 0) -> Iterator[tuple[int, int, np.ndarray]]:
        """(first packet, last packet, frames) for each range of packets that the rising frame `indices` need.

        Each starts `preroll` entry points earlier than the one before its first frame.
        """
        if self.decode_order:
            yield int(self.entry_points[0]), len(self.stamps) - 1, indices
            return
        needed = self.shown[indices]
        before = np.searchsorted(self.stamps[self.entry_points], self.stamps[needed], "right") - 1
        first, last = self.entry_points[(before - preroll).clip(min=0)], np.maximum.accumulate(needed)
        for run in np.split(np.arange(len(indices)), np.flatnonzero(first[1:] > last[:-1] + 1) + 1):
            yield int(first[run[0]]), int(last[run[-1]]), indices[run]


def read_packet_table(path: Path, container: InputContainer, stream: VideoStream) -> PacketTable | None:
    """None if the stream has no frames."""
    pts, dts, lengths, sizes, positions, hidden, is_entry, gradual = _columns(path, container, stream)
    if not len(pts):
        return None
    tick, numbers = float(stream.time_base or 1), np.arange(len(pts))
    lengths = np.where(lengths > 0, lengths, 1 / float(stream.guessed_rate or 25) / tick)
    entry_points = np.flatnonzero(is_entry) if is_entry.any() else np.zeros(1, int)

    # A missing decode time is the last known one plus the durations since. Raw streams have none at all.
    elapsed, known = lengths.cumsum() - lengths, ~np.isnan(dts)
    last_known = np.maximum.accumulate(np.where(known, numbers, known.argmax()))
    dts = elapsed + np.nan_to_num(dts - elapsed)[last_known]
    decode_order = container.format.name in _DECODE_ORDER_FORMATS or bool(np.isnan(pts).any())
    stamps = dts if decode_order else pts

    is_joinable = container.format.name in _JOINABLE_FORMATS and len(stamps) > 1
    parts = np.append(0, _joins(stamps * tick, dts * tick, entry_points)) if is_joinable else np.zeros(1, int)
    starts, ends = np.minimum.reduceat(stamps, parts), np.maximum.reduceat(stamps + lengths, parts)
    shifts = np.append(0, ends[:-1] - starts[1:]).cumsum()
    stamps = stamps + np.repeat(shifts, np.diff(parts, append=len(stamps)))
    if (np.diff(stamps if decode_order else stamps[entry_points]) <= 0).any():
        decode_order, stamps = True, elapsed

    playable = (hidden == 0) & (stamps >= stamps[entry_points[0]]) & (numbers >= entry_points[0])
    shown = np.flatnonzero(playable)[np.argsort(stamps[playable], kind="stable")]
    if not len(shown):
        return None
    frame_of = np.full(len(stamps), -1)
    frame_of[shown] = np.arange(len(shown))
    lead = 0.0 if decode_order or is_joinable else _sound_lead(container, stamps[shown[0]] * tick)
    times = (stamps[shown] - stamps[shown[0]]) * tick + lead
    duration = round(float(times[-1] + lengths[shown[-1]] * tick), 6)
    times[0] = 0
    return PacketTable(
        stamps=stamps,
        sizes=sizes.copy(),
        positions=np.maximum.accumulate(np.nan_to_num(positions)),
        entry_points=entry_points,
        is_key=is_entry > gradual,
        shown=shown,
        frame_of=frame_of,
        times=times,
        duration=duration,
        parts=parts,
        origins=((stream.start_time or 0 if decode_order else stamps[shown[0]]) - shifts) * tick - lead,
        part_times=np.append((np.minimum.reduceat(stamps, parts) - stamps[shown[0]]) * tick, duration),
        decode_order=decode_order,
        lead=lead,
    )


def _columns(path: Path, container: InputContainer, stream: VideoStream) -> np.ndarray:
    """[8, P], what the packets say. That takes a pass over the whole file, so a large file's is cached."""

    def read() -> np.ndarray:
        rows = (
            (p.pts, p.dts, p.duration or 0, p.size, p.pos, p.is_discard, key, key and is_recovery_point(p))
            for p in packets(container, stream)
            for key in [p.is_keyframe]
        )
        return np.fromiter(rows, np.dtype((np.float64, 8))).T

    if path.stat().st_size < _CACHED_BYTES or not (state := settled_state(path)):
        return read()
    key = f"{path.resolve()!r}/{state}/packets/{av.__version__}"
    packed = Cache().remember(key, lambda: np.frombuffer(zlib.compress(read().tobytes(), 1), np.uint8))
    return np.frombuffer(zlib.decompress(packed.tobytes())).reshape(8, -1)


def _sound_lead(container: InputContainer, first_frame: float) -> float:
    """Cutting a file without encoding it leaves sound before the first keyframe, which players play and count."""
    starts = [
        float(s.start_time * s.time_base) for s in container.streams.audio if s.start_time is not None and s.time_base
    ]
    start = min(starts, default=first_frame)
    lead = float(first_frame - (start if start >= _LEAST_LEAD else 0))
    return lead if first_frame - max(start, 0) >= _LEAST_LEAD else 0.0


def _joins(pts: np.ndarray, dts: np.ndarray, entry_points: np.ndarray) -> np.ndarray:
    """The packets at which the clock is discontinuous, from [P] presentation and decode times in seconds."""
    steps = np.diff(dts)
    latest = sliding_window_view(np.pad(pts[:-1], (_MAX_REORDER, 0), "edge"), _MAX_REORDER + 1).max(axis=1)
    # The median step keeps the long but regular steps of a time-lapse from counting.
    jumps = (steps < -_MAX_STEP_BACK) | (dts[1:] - latest > np.median(steps) + _MAX_GAP)
    # Nor can a keyframe be shown before a frame that was stored earlier, by however little.
    jumps[entry_points[1:] - 1] |= pts[entry_points[1:]] <= np.maximum.reduceat(pts, entry_points)[:-1]
    return np.flatnonzero(jumps) + 1
