"""Answers for the page, in which a user's labels overrule the model: a search, and a count of bouts."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from whenwhere.api.arguments import MAX_TOP, path
from whenwhere.api.catalogue import PROBLEMS, Catalogue, Entry, Video, listed, printable
from whenwhere.api.engine import Engine, Query
from whenwhere.api.scan import MAX_SENTENCES
from whenwhere.core.errors import InputError
from whenwhere.core.results import FOUND, Moment, Region
from whenwhere.core.sample import clean_sentence
from whenwhere.pipeline.clock_time import library_starts, stamped
from whenwhere.pipeline.scanning import Bout, Scan
from whenwhere.store.library import Library
from whenwhere.store.library_labels import Label, read_labels

Order = Literal["best", "unsure"]
_CERTAIN = 1.0
"""The score of a moment that is labelled right."""


@dataclass(frozen=True, kw_only=True)
class Result(Moment):
    id: int
    digest: str
    name: str
    query: str
    region: Region | None = None


@dataclass(frozen=True)
class Results:
    query: str
    found: bool
    moments: list[Result]
    threshold: float
    """The score from which a moment is a match."""
    more: bool
    """A larger `top` would give more moments."""
    left_out: str
    """Names the videos that have changed or gone since they were indexed."""
    spoken: bool
    """The moments were found in speech, to which labels do not apply."""


@dataclass(frozen=True)
class Count:
    sentences: list[str]
    videos: list[Video]
    bouts: list[Result]
    near_misses: list[Result]
    """The best few moments of each sentence that has no bout."""
    left_out: str


def result_of(catalogue: Catalogue, entry: Entry, moment: Moment, query: str, region: Region | None) -> Result:
    fields: dict[str, Any] = vars(moment) | {"video": printable(entry.path), "name": catalogue.name(entry.path)}
    return Result(**fields, id=entry.id, digest=entry.digest, query=query, region=region)


def search(engine: Engine, query: Query, top: int, order: Order = "best") -> Results:
    """Moments labelled right come first, and those labelled wrong are dropped.

    The order `unsure` gives unlabelled moments by their distance from the threshold (uncertainty sampling).
    """
    catalogue, sentence = Catalogue(engine.library), printable(" ".join(query.sentence.split()))
    entries, left_out = _searchable(catalogue, query.folder)
    spoken = bool(engine.words_asked([*entries.values()], query))
    stored = [] if spoken else read_labels(engine.library)
    labels = [label for label in stored if label.is_about(sentence) and label.digest in entries]
    # A label says nothing of a picture, an excluded phrase or a part of the frame, so it cannot answer for them.
    is_plain = not (query.image or query.exclude or query.region)
    overruling = labels if is_plain or order == "unsure" else [label for label in labels if label.absent]

    depth = top + len(labels) + 1
    hits = engine.search([*entries.values()], query, depth)
    while order == "unsure" and len(hits) == depth < MAX_TOP and _below_threshold(hit.moment for hit in hits) < top:
        hits = engine.search([*entries.values()], query, depth := 2 * depth)
    distinct = {(entry.digest, moment.start, moment.end): moment for entry, moment in hits if entry.digest in entries}
    moments = [
        (digest, moment)
        for (digest, start, end), moment in distinct.items()
        if not any(label.digest == digest and _settles(label, start, end) for label in overruling)
    ]
    confirmed = [(own.digest, Moment(own.video, own.start, own.end, _CERTAIN)) for own in overruling if not own.absent]
    found = any(moment.score >= FOUND for _, moment in confirmed + moments)
    moments = confirmed + moments if order == "best" else sorted(moments, key=lambda one: abs(one[1].score - FOUND))
    shown = [(entries[digest], moment) for digest, moment in moments[:top]]
    starts = library_starts(engine.library, {entry for entry, _ in shown})
    results = [result_of(catalogue, e, stamped(moment, starts[e]), sentence, query.region) for e, moment in shown]
    return Results(sentence, found, results, FOUND, len(moments) > top, left_out, spoken)


def count(
    engine: Engine,
    sentences: Sequence[str],
    none: Sequence[str] = (),
    folder: str | None = None,
    threshold: float = FOUND,
    fast: bool = False,
) -> Count:
    """Every bout of each sentence. A span that is labelled right is a bout of its sentence."""
    spellings: dict[str, str] = {}
    for sentence in map(clean_sentence, sentences):
        spellings.setdefault(sentence.casefold(), sentence)
    distinct = [*spellings.values()]
    if not 1 <= len(distinct) <= MAX_SENTENCES:
        raise InputError(f"There are {len(distinct)} behaviours. Give 1 to {MAX_SENTENCES}, one on each line.")
    catalogue, labels = Catalogue(engine.library), read_labels(engine.library)
    entries, left_out = _searchable(catalogue, folder)
    scan = engine.scan([*entries.values()], distinct, [*map(clean_sentence, none)], threshold, fast)
    by_video: dict[str, list[Bout]] = {video: [] for video in scan.durations}
    for bout in scan.bouts:
        by_video[bout.video].append(bout)
    scanned = {str(entry.path): entry for entry in entries.values() if str(entry.path) in by_video}

    def results(video: str, bouts: list[Bout]) -> list[Result]:
        own = [label for label in labels if label.digest == scanned[video].digest]
        return [
            result_of(catalogue, scanned[video], Moment(video, bout.start, bout.end, bout.score), bout.query, None)
            for bout in corrected(bouts, own, distinct)
        ]

    bouts = [bout for video in scanned for bout in results(video, by_video[video])]
    counted = {bout.query for bout in bouts}
    misses = [left for miss in scan.near_misses for left in results(miss.video, [miss]) if left.query not in counted]
    return Count(distinct, [*map(catalogue.describe, scanned.values())], bouts, misses, left_out)


def corrected(bouts: list[Bout], labels: Sequence[Label], sentences: Sequence[str]) -> list[Bout]:
    """One video's bouts, in time order. A label replaces the bout that it is about, and trims any neighbour."""
    confirmed = []
    for label in labels:
        if not (sentence := next(filter(label.is_about, sentences), None)):
            continue
        left = []
        for bout in bouts:
            if bout.query != sentence:
                left.append(bout)
            elif not _settles(label, bout.start, bout.end):
                left += [bout._replace(start=start, end=end) for start, end in label.outside(bout.start, bout.end)]
        bouts = left
        confirmed += [] if label.absent else [Bout(label.video, sentence, label.start, label.end, _CERTAIN)]
    return sorted(bouts + confirmed, key=lambda bout: bout.start)


def write_tables(library: Library, counted: Count, folder: Path) -> Path:
    """The files of `scan --out`, as a ZIP archive in the folder."""
    from whenwhere.reports.scans import write_scan

    bouts = [Bout(bout.video, bout.query, bout.start, bout.end, bout.score) for bout in counted.bouts]
    durations = {video.video: video.duration for video in counted.videos}
    known = library_starts(library, [entry for entry in library.entries() if printable(entry.path) in durations])
    starts = {printable(entry.path): start for entry, start in known.items() if start}
    scan = Scan(counted.sentences, durations, bouts, starts=starts)
    tables = folder / "counts"
    write_scan(scan, *(tables / name for name in ("bouts.csv", "per-video.csv", "per-hour.csv", "timeline.png")))
    return Path(shutil.make_archive(str(tables), "zip", tables))


def _searchable(catalogue: Catalogue, folder: str | None) -> tuple[dict[str, Entry], str]:
    """One entry for each content, by digest, and a sentence that names the stale ones."""
    entries = catalogue.library.under(path(folder)) if folder else catalogue.library.entries()
    stale, chosen = catalogue.stale(entries), dict[str, Entry]()
    for entry in entries:
        if entry not in stale and not (entry.digest in chosen and chosen[entry.digest].is_reachable()):
            chosen[entry.digest] = entry
    problems = [f"{catalogue.name(entry.path)} {PROBLEMS[state]}" for entry, state in stale.items()]
    return chosen, f"Left out: {listed(problems)}." if problems else ""


def _settles(label: Label, start: float, end: float) -> bool:
    """A brief wrong span does not condemn a long moment, but a right span gives the true ends of one."""
    return label.covers(start, end) if label.absent else label.is_same_event(start, end)


def _below_threshold(moments: Iterable[Moment]) -> int:
    return sum(moment.score < FOUND for moment in moments)
