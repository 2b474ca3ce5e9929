"""When a recording began, by the clock. A time has a zone only if its source states one."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_ T]{0,3}| at )(\d\d|(?<= )\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)"
    r"(?:\d{3})?(?!\d)(?:(Z)(?![a-z])|\s?([AP]M)(?![a-z]))?",
    re.IGNORECASE,
)
_TAGS = ("com.apple.quicktime.creationdate", "date", "creation_time")
"""In order of trust. The last is in UTC, and any program that rewrites the file may reset it."""
_FIRST_YEAR = 1971
"""A camera whose clock was never set writes the start of 1904 or of 1970."""


class Start(NamedTuple):
    time: datetime
    source: str
    """`given`, `name` or `metadata`."""

    def clock(self, seconds: float) -> str:
        """The time that many seconds into the recording, in ISO 8601, to the second."""
        return (self.time + timedelta(seconds=seconds)).isoformat(timespec="seconds")


def stated_start(path: Path) -> str:
    """The date and time in a video file's metadata, in ISO 8601, or nothing."""
    from whenwhere.video.container import open_container

    with open_container(path) as (container, stream):
        tags = {name.lower(): value for name, value in (stream.metadata | container.metadata).items()}
    for value in (tags[name].partition(";")[0] for name in _TAGS if ":" in tags.get(name, "")):
        with suppress(ValueError):
            if _FIRST_YEAR <= (time := datetime.fromisoformat(value)).year < 9999:
                return time.isoformat()
    return ""


def recording_start(path: Path, stated: str) -> Start | None:
    """From the file's name, which survives conversion and is on the recorder's clock, or else from `stated`."""
    if parts := _IN_NAME.search(path.stem):
        *numbers, zone, half = parts.groups()
        year, month, day, hour, minute, second = map(int, numbers)
        hour = hour % 12 + 12 * (half.upper() == "PM") if half else hour
        with suppress(ValueError):
            text = f"{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{(zone or '').upper()}"
            return Start(datetime.fromisoformat(text), "name")
    return Start(datetime.fromisoformat(stated), "metadata") if stated else None
