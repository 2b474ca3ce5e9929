"""What every kind of footage offers: a list of frame times, and upright pictures on request."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from whenwhere.core.errors import InputError
from whenwhere.video.keyframes import Packets
from whenwhere.video.timecode import Timecode

if TYPE_CHECKING:
    from av import AudioFrame

log = logging.getLogger(__name__)

MAX_HOURS = 48
MAX_PIXELS = 8192 * 8192
DENSE_SECONDS, DENSE_PIXELS = 60, 1e9
"""Every frame is decoded if the video is this short, or has this few pixels: a few seconds' work on two cores."""

Size = tuple[int, int]
"""(width, height) in pixels."""


@dataclass(frozen=True, eq=False)
class Frame:
    """An upright RGB picture, [H, W, 3] uint8, and the time at which it is first shown."""

    seconds: float
    pixels: np.ndarray


class Video(ABC):
    """Footage. `size` is that of the upright picture with square pixels, and `times` starts at zero."""

    def __init__(self, path: Path, size: Size, times: np.ndarray, duration: float) -> None:
        check_duration(path, duration)
        self.stated_duration = duration
        self.path, self.size, self.times, self.duration = path, size, times, duration
        self.timecode = Timecode(Fraction(self.rate).limit_denominator(1001))
        self.plays_in_browsers = False
        self.channel_count, self.default_channels = 0, range(0)
        """The sound channels in all tracks, and the numbers, from 1, of those that play by default."""
        self.lead = 0.0
        """The seconds for which the first frame is held because the sound starts before it."""
        self.packets: Packets | None = None
        """Known if single frames can be decoded without the rest."""
        self.handy_times = np.zeros(0)
        """If a pass over every frame cannot keep them all in memory: the times of those that it does keep."""

    @property
    def rate(self) -> float:
        """Frames a second, on average."""
        return len(self.times) / self.duration

    @property
    def is_costly(self) -> bool:
        """Whether decoding every frame takes more than a few seconds."""
        return bool(self.duration > DENSE_SECONDS and len(self.times) * np.prod(self.size) > DENSE_PIXELS)

    def shown_in(self, start: float, end: float) -> slice:
        """The frames, at least one, that are on show from `start` until `end`. Both may be rounded to 1 ms."""
        first, last = np.searchsorted(self.times, [start + 6e-4, end - 6e-4]).clip(min=1).tolist()
        return slice(first - 1, max(first, last))

    def frames_at(self, seconds: np.ndarray) -> np.ndarray:
        """The index of the frame on show at each time."""
        return (np.searchsorted(self.times, seconds + 1e-6, "right") - 1).clip(min=0)

    def sound(self, start: float, end: float) -> Iterator[AudioFrame] | None:
        """The default track between two times, as 48 kHz stereo. None if there is no sound track."""
        return None

    def frames(self, seconds: ArrayLike | None = None, size: Size | None = None) -> Iterator[Frame]:
        """The frame on show at each of `seconds`, which must not fall, stretched to `size`.

        By default every frame is given, at the video's own size.
        """
        shown = self.frames_at(self.times if seconds is None else np.asarray(seconds, np.float64))
        if (np.diff(shown) < 0).any():
            raise ValueError("Frames must be asked for in time order.")
        indices, repeats = np.unique(shown, return_counts=True)
        pictures = self._pictures(indices, size or self.size)
        for pixels, index, count in zip(pictures, indices, repeats, strict=True):
            yield from [Frame(float(self.times[index]), pixels)] * count

    @abstractmethod
    def _pictures(self, indices: np.ndarray, size: Size) -> Iterator[np.ndarray]:
        """One picture for each of the rising `indices` into `times`."""


def check_duration(path: Path, seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise InputError(f"{path} lasts over {MAX_HOURS} hours. Split it into shorter files.")


@lru_cache(maxsize=1024)
def warn_if_cut_short(path: Path, duration: float, stated: float) -> None:
    """Warn, once for each file, if it ends well before the duration that its header states."""
    if stated > duration + 2:
        log.warning("%s is damaged: reading stopped at %.1f s of %.1f s.", path, duration, stated)


def check_size(path: Path | str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{path} is {width} × {height} pixels. Scale it down to within 8192 × 8192.")
