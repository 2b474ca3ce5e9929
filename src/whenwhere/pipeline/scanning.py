"""Every bout of each of several sentences."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.progress import track
from whenwhere.core.results import Answer, Region
from whenwhere.core.sample import Sample
from whenwhere.encoders.hub import ModelUnavailable
from whenwhere.pipeline.footage import Footage, footage_duration
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.pipeline.question import Question
from whenwhere.pipeline.searching import library_footage
from whenwhere.store.library import Entry
from whenwhere.store.library_view import LibraryView

log = logging.getLogger(__name__)

Value = TypeVar("Value")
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
    """From 0, on the video's own clock. None is the whole video."""
    query: str
    bouts: int
    seconds: float
    bouts_per_hour: float
    seconds_per_hour: float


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

    def tallies(self, hourly: bool = False) -> Iterator[Tally]:
        """One for each video and sentence, or with `hourly` for each hour of them, even with no bouts."""
        spans: dict[tuple[str, str], list[tuple[float, float]]] = {}
        for bout in self.bouts:
            spans.setdefault((bout.video, bout.query), []).append((bout.start, bout.end))
        for video, duration in self.durations.items():
            for hour in range(int(np.ceil(duration / 3600))) if hourly else [None]:
                start, end = (0, duration) if hour is None else (3600 * hour, min(duration, 3600 * (hour + 1)))
                for query in self.sentences:
                    own = np.reshape(spans.get((video, query), []), (-1, 2))
                    count = int(((own[:, 0] >= start) & (own[:, 0] < end)).sum())
                    seconds, scale = float(np.diff(own.clip(start, end)).sum()), 3600 / (end - start)
                    yield Tally(
                        video, hour, query, count, round(seconds, 3), round(count * scale, 2), round(seconds * scale, 1)
                    )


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

    def each(files: Sequence[Path], read: Callable[[Path], Value]) -> Iterator[Value]:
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
