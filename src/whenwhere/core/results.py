"""What a question returns."""

from dataclasses import asdict, dataclass, field
from typing import Any

FOUND = 0.5
"""The default threshold: the score from which a moment counts as a match."""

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
    text: str | None = field(default=None, kw_only=True)
    """What is said in it, when words were asked for."""
    clock: str | None = field(default=None, kw_only=True)
    """The date and time of its start in ISO 8601, when the recording's is known. It has a zone only if that has."""
    clock_source: str | None = field(default=None, kw_only=True)
    """Where the recording's start came from: `given`, `name` or `metadata`."""
    subject_found: bool | None = field(default=None, kw_only=True)
    """Whether the sentence's subject was seen in it, when boxes were asked for. If not, there are none."""
    track: int | None = field(default=None, kw_only=True)
    """Which instance of the subject it follows, when every one was asked for. Each video counts from 1."""


@dataclass(frozen=True)
class Answer:
    """Moments, best first. When `found` is false nothing matched, and they are only the nearest misses."""

    query: str
    found: bool
    moments: tuple[Moment, ...]

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints. A moment's fields that are None are left out."""
        return asdict(self, dict_factory=lambda fields: {name: value for name, value in fields if value is not None})

    def _repr_html_(self) -> str:
        import whenwhere  # Drawing needs the video, which is far above this layer.

        return whenwhere.to_html(self)
