"""Every bout of each of several sentences."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.progress import track
from whenwhere.core.results import Answer, Region
from whenwhere.core.sample import Sample
from whenwhere.core.spans import Span
from whenwhere.encoders.hub import ModelUnavailable
from whenwhere.pipeline.footage import Footage, footage_duration
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.pipeline.question import Question
from whenwhere.pipeline.searching import library_footage
from whenwhere.store.library import Entry
from whenwhere.store.library_view import LibraryView
from whenwhere.video.recording_start import Start

log = logging.getLogger(__name__)

MAX_SENTENCES, _NEAR_MISSES = 200, 3


class Bout(NamedTuple):
    video: str
    query: str
    start: float
    end: float
    score: float


class Tally(NamedTuple):
    """A bout is counted in the hour in which it starts, and its seconds in the hours in which they fall."""

    video: str
    hour: int | None
    """From 0. Where the video's start is known, hours begin when the clock's do. None is the whole video."""
    query: str
    bouts: int
    seconds: float
    bouts_per_hour: float
    seconds_per_hour: float
    clock: str | None = None
    """When the hour or the video began, if that is known."""


@dataclass(frozen=True)
class Scan:
    sentences: list[str]
    durations: dict[str, float]
    """Of each video scanned."""
    bouts: list[Bout]
    near_misses: list[Bout] = field(default_factory=list)
    """The best few moments of each sentence that has no bout."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """The error of each file that was left out."""
    instances: list[Answer] | None = None
    """With boxes: for each sentence, a tube for each instance of its subject in its bouts."""
    starts: dict[str, Start] = field(default_factory=dict)
    """Of the videos whose clock time is known."""
    spans: dict[str, list[Span]] = field(default_factory=dict)
    """With `after` or `before`: the parts of each video that were counted."""

    def tallies(self, hourly: bool = False) -> Iterator[Tally]:
        """One for each video and sentence, or with `hourly` for each hour of them, even with no bouts."""
        spans: dict[tuple[str, str], list[tuple[float, float]]] = {}
        for bout in self.bouts:
            spans.setdefault((bout.video, bout.query), []).append((bout.start, bout.end))
        for video in self.durations:
            for hour, clock, counted in self._periods(video, hourly):
                starts, ends = counted.T[..., None]
                for query in self.sentences:
                    own = np.reshape(spans.get((video, query), []), (-1, 2))
                    count = int(((own[:, 0] >= starts) & (own[:, 0] < ends)).sum())
                    seconds = float((own[:, 1].clip(starts, ends) - own[:, 0].clip(starts, ends)).sum())
                    scale = 3600 / float((ends - starts).sum())
                    rates = round(count * scale, 2), round(seconds * scale, 1)
                    yield Tally(video, hour, query, count, round(seconds, 3), *rates, clock)

    def _periods(self, video: str, hourly: bool) -> Iterator[tuple[int | None, str | None, np.ndarray]]:
        """The number and clock time of each hour, or of the whole video, and the [N, 2] spans of it that count."""
        start, duration = self.starts.get(video), self.durations[video]
        counted = np.array(self.spans.get(video, [(0, duration)]), float)
        if not hourly:
            yield None, start.clock(0) if start else None, counted
            return
        past = (start.time - start.time.replace(minute=0, second=0, microsecond=0)).total_seconds() if start else 0
        for hour in range(int(np.ceil((past + duration) / 3600))):
            if np.diff(inside := counted.clip(3600 * hour - past, 3600 * (hour + 1) - past)).any():
                yield hour, start.clock(3600 * hour - past) if start else None, inside

    def within(self, spans: Mapping[str, list[Span]]) -> Scan:
        """Only these spans of each video. A bout that crosses an end of one is cut there."""

        def cut(bouts: list[Bout]) -> list[Bout]:
            return [
                bout._replace(start=max(bout.start, start), end=min(bout.end, end))
                for bout in bouts
                for start, end in spans[bout.video]
                if bout.start < end and start < bout.end
            ]

        return replace(self, bouts=cut(self.bouts), near_misses=cut(self.near_misses), spans=dict(spans))


def scan_library(
    view: LibraryView, entries: Sequence[Entry], finder: MomentFinder, sentences: Sequence[str], none: Sequence[str]
) -> Scan:
    current = [entry for entry in entries if not view.is_stale(entry)]
    footage = (
        library_footage(view, entry, finder.options.thorough) for entry in track(current, "Scanning", len(current))
    )
    return _scan(filter(None, footage), sum(entry.duration for entry in current), finder, sentences, none)


def scan_files(
    paths: Sequence[Path], region: Region | None, finder: MomentFinder, sentences: Sequence[str], none: Sequence[str]
) -> Scan:
    """Of several files, one that cannot be read is named and left out."""
    unreadable: dict[str, str] = {}

    def each[Value](files: Sequence[Path], read: Callable[[Path], Value]) -> Iterator[Value]:
        for file in files:
            try:
                yield read(file)
            except (InputError, PermissionError) as error:
                if isinstance(error, ModelUnavailable) or len(unreadable) == len(paths) - 1:
                    raise
                log.warning("Skipped: %s", error)
                unreadable[str(file)] = str(error)

    seconds = sum(each(paths, lambda file: footage_duration(Sample("", "", file))))
    readable = [file for file in paths if str(file) not in unreadable]
    footage = track(each(readable, lambda file: finder.footage(file, None, None, region)), "Scanning", len(readable))
    return replace(_scan(footage, seconds, finder, sentences, none), unreadable=unreadable)


def _scan(
    footage: Iterable[Footage], seconds: float, finder: MomentFinder, sentences: Sequence[str], none: Sequence[str]
) -> Scan:
    """`seconds` is the length of all the footage."""
    finder.corrected.prepare([*sentences, *none])
    queries, empty = ([*map(finder.corrected.encode_text, texts)] for texts in (sentences, none))
    scan, misses = Scan(list(sentences), {}, []), list[Bout]()
    for video in footage:
        name, bouts = str(video.path), list[Bout]()
        scan.durations[name] = video.features.duration
        for _, query, proposal in finder.count([video], Question(queries, empty), seconds):
            found = proposal.moment(name)
            bout = Bout(name, sentences[query], found.start, found.end, found.score)
            (bouts if bout.score >= finder.options.threshold else misses).append(bout)
        scan.bouts.extend(sorted(bouts, key=lambda bout: bout.start))
    for sentence in sorted(set(sentences) - {bout.query for bout in scan.bouts}, key=sentences.index):
        own = (bout for bout in misses if bout.query == sentence)
        scan.near_misses.extend(nlargest(_NEAR_MISSES, own, key=lambda bout: bout.score))
    return scan
