"""SMPTE timecode, drop-frame included."""

import re
from fractions import Fraction
from typing import NamedTuple


class Timecode(NamedTuple):
    """A way of numbering frames, and the number of a video's first."""

    rate: Fraction
    drop_frame: bool = False
    start: int = 0

    @classmethod
    def parse(cls, text: str | None, rate: Fraction) -> Timecode:
        """From a file's tag, such as 01:00:00;02. With none, frames count from zero and none are dropped."""
        ntsc = Fraction(round(rate) * 1000, 1001)
        if abs(rate - ntsc) < rate / 2500:  # Files round these rates, to 2997/100 or 19001/317 for example.
            rate = ntsc
        if not (parts := re.fullmatch(r"(\d+):(\d\d):(\d\d)([:;.])(\d+)", text or "")):
            return cls(rate)
        timecode = cls(rate, parts[4] != ":" and round(rate) % 30 == 0)
        minutes = 60 * int(parts[1]) + int(parts[2])
        frames = (60 * minutes + int(parts[3])) * timecode.base + int(parts[5])
        return timecode._replace(start=frames - timecode.dropped * (minutes - minutes // 10))

    @property
    def base(self) -> int:
        return max(1, round(self.rate))

    @property
    def is_ntsc(self) -> bool:
        return self.rate == Fraction(self.base * 1000, 1001)

    def standard(self) -> Timecode:
        """At the nearest rate that SMPTE timecode can state: a whole number, unless it is an NTSC rate."""
        return self if self.is_ntsc else self._replace(rate=Fraction(self.base))

    @property
    def dropped(self) -> int:
        """The numbers skipped at the start of nine minutes in ten."""
        return self.drop_frame * self.base // 15

    def label(self, frame: int) -> str:
        """The timecode of a frame, counted from the video's first."""
        number, minute = self.start + frame, 60 * self.base - self.dropped
        tens, rest = divmod(number, 10 * minute + self.dropped)
        number += self.dropped * (9 * tens + max(0, rest - self.dropped) // minute)
        seconds, frames = divmod(number, self.base)
        mark = ";" if self.drop_frame else ":"
        return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{mark}{frames:02}"
