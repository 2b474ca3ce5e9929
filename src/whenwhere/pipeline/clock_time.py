"""Results by the clock: their time of day, and the part of each recording between two times. No zone is guessed."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

from whenwhere.core.errors import InputError
from whenwhere.core.paths import is_features
from whenwhere.core.results import Moment
from whenwhere.core.sample import Sample
from whenwhere.core.spans import Span
from whenwhere.pipeline.footage import footage_duration
from whenwhere.store.library import Entry, Library
from whenwhere.store.library_speech import LibrarySpeech
from whenwhere.video.recording_start import Start, recording_start, stated_start

log = logging.getLogger(__name__)

When = str | date | time
"""A date, a date and time, or a time of day. Text is ISO 8601."""


def parse_when(value: When, option: str) -> datetime | time:
    """A date alone is its midnight."""
    if isinstance(value, str):
        hour, colon, rest = value.strip().partition(":")
        day, space, hour = hour.rpartition(" ")
        text = f"{day}{space}{hour.zfill(2)}{colon}{rest}"
        with suppress(ValueError):
            value = time.fromisoformat(text) if colon and len(day + hour) < 3 else datetime.fromisoformat(text)
    if isinstance(value, time) or (isinstance(value, date) and 1 < value.year < 9999):
        return value if isinstance(value, datetime | time) else datetime.combine(value, time())
    raise InputError(f"{option} is {value!r}. Write the year first, as in 2025-06-01, '2025-06-01 21:30' or 21:30.")


def given_start(value: When | None) -> Start | None:
    if value is None:
        return None
    if not isinstance(when := parse_when(value, "--start"), datetime):
        raise InputError(f"--start is {value}, which has no date. Write it as '2025-06-01 21:30'.")
    return Start(when, "given")


def file_start(path: Path) -> Start | None:
    return recording_start(path, stated_start(path) if path.is_file() and not is_features(path) else "")


def library_starts(library: Library, entries: Iterable[Entry]) -> dict[Entry, Start | None]:
    stated = {digest: recording.started for digest, recording in LibrarySpeech(library).recordings().items()}
    return {entry: recording_start(entry.path, stated.get(entry.digest, "")) for entry in entries}


def library_recordings(library: Library, entries: Iterable[Entry]) -> dict[Entry, tuple[Path, Start | None, float]]:
    """What `Period.select` takes."""
    return {entry: (entry.path, start, entry.duration) for entry, start in library_starts(library, entries).items()}


def file_recordings(paths: Iterable[Path], given: Start | None) -> dict[Path, tuple[Path, Start | None, float]]:
    """What `Period.select` takes. A file that cannot be read has no start."""
    recordings: dict[Path, tuple[Path, Start | None, float]] = {path: (path, None, 0) for path in paths}
    for path in recordings:
        with suppress(InputError, PermissionError):
            if start := given or file_start(path):
                recordings[path] = path, start, footage_duration(Sample("", "", path))
    return recordings


def stamped(moment: Moment, start: Start | None) -> Moment:
    return replace(moment, clock=start.clock(moment.start), clock_source=start.source) if start else moment


class Period(NamedTuple):
    """A bound that is a time of day holds on every day, and two may span midnight."""

    after: datetime | time | None
    before: datetime | time | None

    @classmethod
    def between(cls, after: When | None, before: When | None) -> Period | None:
        first = None if after is None else parse_when(after, "--after")
        last = None if before is None else parse_when(before, "--before")
        if first and last and type(first) is type(last):
            if (first.tzinfo is None) != (last.tzinfo is None):
                raise InputError("One of --after and --before has a time zone. Give it to both, or to neither.")
            if first == last or (isinstance(first, datetime) and isinstance(last, datetime) and first > last):
                raise InputError(f"--after {after} is not earlier than --before {before}.")
        return cls(first, last) if first or last else None

    def spans(self, start: datetime, duration: float) -> list[Span]:
        """The parts of a recording that lie in the period. A bound with no zone is on the recording's own clock."""

        def seconds(bound: datetime | time, day: int = 0) -> float:
            if isinstance(bound, time):
                own = start.astimezone(bound.tzinfo) if bound.tzinfo else start
                bound = datetime.combine(own.date() + timedelta(day), bound)
            return (bound.replace(tzinfo=bound.tzinfo or start.tzinfo) - start).total_seconds()

        low = max(0.0, seconds(self.after)) if isinstance(self.after, datetime) else 0.0
        high = min(duration, seconds(self.before)) if isinstance(self.before, datetime) else duration
        spans = [(low, high)]
        if daily := [bound for bound in self if isinstance(bound, time)]:
            first, last = (bound if isinstance(bound, time) else time(tzinfo=daily[0].tzinfo) for bound in self)
            length = (seconds(last) - seconds(first)) % 86400 or 86400 * isinstance(self.after, time)
            opens = [seconds(first, day) for day in range(-1, int(duration // 86400) + 2)]
            spans = [(max(low, at), min(high, at + length)) for at in opens]
        return [(a, b) for a, b in spans if a < b]

    def select[Key](self, recordings: Mapping[Key, tuple[Path, Start | None, float]]) -> dict[Key, list[Span]]:
        """`spans` for each (path, start, duration) that has any. Those with no start are left out, with a warning."""
        has_zone = any(bound and bound.tzinfo for bound in self)
        placed = {
            key: (start.time, duration)
            for key, (_, start, duration) in recordings.items()
            if start and (start.time.tzinfo or not has_zone)
        }
        lack = "start with a time zone" if has_zone else "start, in their names or their metadata"
        if not placed:
            remedy = (
                "Leave the zone out" if has_zone else "Name them as cam_20250601_213000.mp4, or for one give --start"
            )
            raise InputError(f"--after and --before cannot apply: the videos have no {lack}. {remedy}.")
        if left := [path for key, (path, _, _) in recordings.items() if key not in placed]:
            log.warning("%d videos, such as %s, are left out: they have no %s.", len(left), left[0], lack)
        if not has_zone and (count := sum(start.utcoffset() == timedelta() for start, _ in placed.values())):
            log.warning("%d videos state their start in UTC, so for them the times asked for are in UTC too.", count)
        return {key: spans for key, own in placed.items() if (spans := self.spans(*own))}
