"""A search's first-stage candidates: a library's best segments for a query, by the index and then by steps."""

from collections.abc import Iterator, Sequence
from itertools import groupby, starmap
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from whenwhere.models.moment.decoding import best_indices
from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.store.library import Entry
from whenwhere.store.library_view import LibraryView
from whenwhere.store.segment_index import SegmentIndex

_FIRST_BATCH = 1000
"""This many segments have their steps read at first. Each later batch is four times all before it."""
_BOUND_PER_RADIUS = 2.3
"""The log-odds by which a segment's best step usually beats its mean, for each unit of its radius."""
_ALIKE, _LONGEST_EXTENT = 1.5, 128
"""A candidate extends over neighbouring segments within this much of its log-odds, up to so many on each side."""
_last_used: dict[object, "_Index"] = {}


class Candidate(NamedTuple):
    entry: Entry
    step: int
    odds: float
    """The segment's best step, and its log-odds."""
    extent: tuple[int, int]
    """The steps around it that fit nearly as well."""


class _Index(NamedTuple):
    """The segment indexes of many videos, end to end."""

    segments: SegmentIndex
    firsts: np.ndarray
    """[S + 1], the first step of each segment."""
    starts: np.ndarray
    """The first step of each video, and one more."""
    owners: list[int]
    """Each video's place among the entries."""
    level: np.ndarray
    deviation: np.ndarray
    radius: np.ndarray
    """[S] each: the segments' fields, laid out to be read quickly."""


def candidates(view: LibraryView, entries: Sequence[Entry], query: QueryEmbedding) -> Iterator[Candidate]:
    """Nearly best first, for as long as they are asked for."""
    if not (index := _joined_index(view, entries, query.bank)):
        return
    rough, done = query.odds_by(index.segments.dot, index.level, index.deviation), 0
    upper_bound = rough + _BOUND_PER_RADIUS * index.radius
    while len(batch := np.sort(best_indices(upper_bound, _FIRST_BATCH + 5 * done)[done:])):
        done += len(batch)
        videos = np.searchsorted(index.starts, index.firsts[batch], "right") - 1
        ends = (index.firsts[np.add.outer(batch, [0, 1])] - index.starts[videos, None]).tolist()
        listed = zip(videos.tolist(), batch.tolist(), starmap(range, ends), strict=True)
        read, vectors = [], []
        for video, group in groupby(listed, itemgetter(0)):
            own = list(group)
            found = view.steps(entries[index.owners[video]], [steps for *_, steps in own], query.bank.shape[1])
            if found is not None:
                read += own
                vectors.append(found)
        if read:
            odds, offsets = query.log_odds(np.concatenate(vectors)), np.cumsum([0, *(len(r[2]) for r in read)])
            peaks = np.maximum.reduceat(odds, offsets[:-1])
            for n in np.argsort(-peaks, kind="stable"):
                video, segment, steps = read[n]
                step = steps[odds[offsets[n] : offsets[n + 1]].argmax()]
                yield Candidate(entries[index.owners[video]], step, peaks[n], _extent(index, rough, segment, video))


def _extent(index: _Index, rough: np.ndarray, segment: int, video: int) -> tuple[int, int]:
    first, last = np.searchsorted(index.firsts, index.starts[video : video + 2])

    def alike(onwards: np.ndarray) -> int:
        return int(np.append(onwards[:_LONGEST_EXTENT] > rough[segment] - _ALIKE, False).argmin())

    ends = segment - alike(rough[first:segment][::-1]), segment + 1 + alike(rough[segment + 1 : last])
    start, end = (index.firsts[list(ends)] - index.starts[video]).tolist()
    return start, end


def _joined_index(view: LibraryView, entries: Sequence[Entry], bank: np.ndarray) -> _Index | None:
    """The last one is kept for the next query. Any video's index that the library lacks is made here."""
    samplings = [(entry.digest, view.samplings.get(entry.digest), entry.digest in view.sparse) for entry in entries]
    if known := _last_used.get(key := (view.library.encoder, view.region, *samplings)):
        return known
    _last_used.clear()
    found = {} if view.region else view.library.segment_indexes({entry.digest for entry in entries})
    lacking = view.each([entry for entry in entries if entry.digest not in found])
    found |= {entry.digest: SegmentIndex.of(features.vectors, bank) for entry, features in lacking}
    if not (held := {number: found[entry.digest] for number, entry in enumerate(entries) if entry.digest in found}):
        return None
    segments = SegmentIndex.joined([*held.values()])
    lengths = segments.records["steps"], [own.records["steps"].sum() for own in held.values()]
    firsts, starts = (np.append(0, np.cumsum(own)) for own in lengths)
    level, deviation, radius = (np.ascontiguousarray(segments.records[n]) for n in ("level", "deviation", "radius"))
    index = _Index(segments, firsts, starts, list(held), level, deviation, radius)
    if len(held) == len(entries):
        _last_used[key] = index
    return index
