"""What a question returns."""

from dataclasses import asdict, dataclass
from typing import Any

Box = tuple[float, float, float, float, float]
"""(seconds, x1, y1, x2, y2), in pixels of the upright frame."""
Region = tuple[float, float, float, float]
"""(x1, y1, x2, y2), as fractions of the upright frame."""


@dataclass(frozen=True)
class Moment:
    """A span of one video, in seconds from its first frame. `score`, from 0 to 1, compares across videos."""

    video: str
    start: float
    end: float
    score: float
    boxes: tuple[Box, ...] = ()


@dataclass(frozen=True)
class Answer:
    """Moments, best first. When `found` is false nothing matched, and they are only the nearest misses."""

    query: str
    found: bool
    moments: tuple[Moment, ...]

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return asdict(self)
