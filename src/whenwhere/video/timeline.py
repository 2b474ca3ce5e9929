"""When each frame of a file is shown, and which packets it needs, found without decoding.

Headers omit or misstate the duration, the frame count and the rate. Packet timestamps do not.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from whenwhere.video.container import packets

# These store no display times: their frames are counted as they leave the decoder.
_COUNTED_FORMATS = frozenset({"avi", "h264", "hevc", "mpegvideo", "mpeg"})


@dataclass(frozen=True, eq=False)
class Timeline:
    """P packets in file order, and F frames in display order."""

    stamps: np.ndarray
    """[P], the display time of each packet, in the stream's ticks."""
    sizes: np.ndarray
    """[P], in bytes."""
    keyframes: np.ndarray
    """The packets at which decoding can start."""
    shown: np.ndarray
    """[F], the packet of each frame."""
    times: np.ndarray
    """[F], seconds from the first frame shown."""
    duration: float
    origin: float
    """The time of the first frame on the file's own clock."""
    counted: bool
    """The decoder's frames carry no usable timestamps, so none may be skipped."""

    def runs(self, indices: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
        """(first packet, last packet, frames) for each stretch that the rising frame `indices` need."""
        if self.counted:
            yield int(self.keyframes[0]), len(self.stamps) - 1, indices
            return
        needed = self.shown[indices]
        before = np.searchsorted(self.stamps[self.keyframes], self.stamps[needed], "right") - 1
        first, last = self.keyframes[before.clip(min=0)], np.maximum.accumulate(needed)
        for run in np.split(np.arange(len(indices)), np.flatnonzero(first[1:] > last[:-1] + 1) + 1):
            yield int(first[run[0]]), int(last[run[-1]]), indices[run]


def read_timeline(container: InputContainer, stream: VideoStream) -> Timeline | None:
    """The stream's timeline, or None if it has no frames."""
    counted = container.format.name in _COUNTED_FORMATS
    rows = (
        (p.dts if counted else p.pts, p.duration or 0, p.size, p.is_keyframe, p.is_discard)
        for p in packets(container, stream)
    )
    stamps, lengths, sizes, is_key, hidden = np.fromiter(rows, np.dtype((np.float64, 5))).T
    if not len(stamps):
        return None
    tick, period = float(stream.time_base or 1), 1 / float(stream.guessed_rate or 25)
    keyframes = np.flatnonzero(is_key) if is_key.any() else np.zeros(1, int)
    # Raw streams have no clock, program streams a partial one, and in joined recordings it starts again.
    if np.isnan(stamps).any() or (np.diff(stamps if counted else stamps[keyframes]) <= 0).any():
        counted, stamps = True, np.arange(len(stamps)) * period / tick
    playable = (hidden == 0) & (stamps >= stamps[keyframes[0]]) & (np.arange(len(stamps)) >= keyframes[0])
    shown = np.flatnonzero(playable)[np.argsort(stamps[playable], kind="stable")]
    if not len(shown):
        return None
    times = (stamps[shown] - stamps[shown[0]]) * tick
    duration = float(times[-1] + (lengths[shown[-1]] * tick or period))
    origin = float(stream.start_time or 0 if counted else stamps[shown[0]]) * tick
    return Timeline(stamps, sizes, keyframes, shown, times, round(duration, 6), origin, counted)
