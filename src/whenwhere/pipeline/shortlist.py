"""A search's first-stage candidates: a library's best segments for a query, by the index and then by steps."""

from collections.abc import Iterator, Sequence
from itertools import groupby, starmap
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from whenwhere.core.threads import side_by_side
from whenwhere.models.moment.decoding import best_indices
from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.store.library import Entry
from whenwhere.store.library_view import LibraryView
from whenwhere.store.segment_index import SegmentIndex

_FIRST_BATCH = 300
"""This many segments have their steps read at first. Each later batch is four times all before it."""
_PART_SEGMENTS = 2**18
"""A thread scans so many at a time."""
_BOUND_PER_RADIUS = 2.3
"""The log-odds by which a segment's best step usually beats its mean, for each unit of its radius."""
_ALIKE, _LONGEST_EXTENT = 1.5, 128
"""A candidate extends over neighbouring segments within this much of its log-odds, up to so many on each side."""
_last_used: dict[object, tuple[_Layout, list[_Part]] | None] = {}


class Candidate(NamedTuple):
    entry: Entry
    step: int
    odds: float
    """The segment's best step, and its log-odds."""
    extent: tuple[int, int]
    """The steps around it that fit nearly as well."""


class _Layout(NamedTuple):
    """The segments of many videos, end to end."""

    firsts: np.ndarray
    """[S + 1], the first step of each segment."""
    starts: np.ndarray
    """The first step of each video, and one more."""
    owners: list[int]
    """Each video's place among the entries."""
    slack: np.ndarray
    """[S], the log-odds by which its best step may beat its mean."""


class _Part(NamedTuple):
    """Consecutive segments, with two of their fields laid out to be read quickly."""

    segments: SegmentIndex
    level: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, records: np.ndarray) -> _Part:
        return cls(SegmentIndex(codes, records), records["level"].copy(), records["deviation"].copy())

    def odds(self, query: QueryEmbedding) -> np.ndarray:
        return query.odds_by(self.segments.dot, self.level, self.deviation)


def candidates(view: LibraryView, entries: Sequence[Entry], query: QueryEmbedding) -> Iterator[Candidate]:
    """Nearly best first, for as long as they are asked for."""
    if not (scanned := _scan(view, entries, query)):
        return
    (index, rough), done = scanned, 0
    upper_bound = rough + index.slack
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


def _extent(index: _Layout, rough: np.ndarray, segment: int, video: int) -> tuple[int, int]:
    first, last = np.searchsorted(index.firsts, index.starts[video : video + 2])

    def alike(onwards: np.ndarray) -> int:
        return int(np.append(onwards[:_LONGEST_EXTENT] > rough[segment] - _ALIKE, False).argmin())

    ends = segment - alike(rough[first:segment][::-1]), segment + 1 + alike(rough[segment + 1 : last])
    start, end = (index.firsts[list(ends)] - index.starts[video]).tolist()
    return start, end


def _scan(view: LibraryView, entries: Sequence[Entry], query: QueryEmbedding) -> tuple[_Layout, np.ndarray] | None:
    """The segments of these videos, and the [S] log-odds of their means.

    One query is quickest if the codes only pass through memory. From the second on they are held there.
    """
    samplings = [(entry.digest, view.samplings.get(entry.digest), entry.digest in view.sparse) for entry in entries]
    is_repeated = (key := (view.library.encoder, view.region, *samplings)) in _last_used
    if held := _last_used.get(key):
        return held[0], np.concatenate(side_by_side(lambda part: part.odds(query), held[1]))
    owners, records, odds, codes = [], [], [], bytearray()
    for number, own in _segment_indexes(view, entries, query.bank):
        owners.append(number)
        records.append(own.records)
        odds.append(_Part.of(*own).odds(query))
        codes += own.codes.tobytes() if is_repeated else b""
    _last_used.clear()
    if not owners:
        return None
    joined = np.concatenate(records)
    firsts, starts = (np.append(0, np.cumsum(own)) for own in (joined["steps"], [r["steps"].sum() for r in records]))
    layout = _Layout(firsts, starts, owners, _BOUND_PER_RADIUS * joined["radius"])
    if len(owners) == len(entries):
        _last_used[key] = None
        if is_repeated:
            whole, count = SegmentIndex.from_bytes(codes, joined.tobytes()), 1 + len(joined) // _PART_SEGMENTS
            _last_used[key] = layout, list(map(_Part.of, *(np.array_split(own, count) for own in whole), strict=True))
    return layout, np.concatenate(odds)


def _segment_indexes(
    view: LibraryView, entries: Sequence[Entry], bank: np.ndarray
) -> Iterator[tuple[int, SegmentIndex]]:
    """Each with its video's place among the entries. Any that the library lacks is made here."""
    lacking = {entry.digest: number for number, entry in enumerate(entries)}
    for digest, segments in [] if view.region else view.library.segment_indexes(set(lacking)):
        yield lacking.pop(digest), segments
    for entry, features in view.each([entries[number] for number in lacking.values()]):
        yield lacking[entry.digest], SegmentIndex.of(features.vectors, bank)
