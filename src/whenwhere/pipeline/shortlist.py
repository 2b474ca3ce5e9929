"""The stretches of a library that best fit a question: by their sketches first, and then by their steps."""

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

_FIRST_BATCH, _HOPE, _ALIKE, _REACH = 1000, 2.3, 1.5, 128
_last_used: dict[object, "Sketches"] = {}


class Lead(NamedTuple):
    entry: Entry
    step: int
    odds: float
    """The stretch's best step, and its log-odds."""
    extent: tuple[int, int]
    """The steps around it that fit nearly as well."""


class Sketches(NamedTuple):
    """Those of many videos, end to end."""

    sketch: SegmentIndex
    firsts: np.ndarray
    """[S + 1], the first step of each stretch."""
    starts: np.ndarray
    """The first step of each video, and one more."""
    owners: list[int]
    """Each video's place among the entries."""
    bar: np.ndarray
    spread: np.ndarray
    hope: np.ndarray
    """[S] each, laid out to be read quickly. The last is what a stretch's best step may add to its log-odds."""


def leads(view: LibraryView, entries: Sequence[Entry], question: QueryEmbedding) -> Iterator[Lead]:
    """Nearly best first, for as long as they are asked for."""
    if not (held := _sketches(view, entries, question.bank)):
        return
    rough, done = question.odds_by(held.sketch.dot, held.bar, held.spread), 0
    while len(batch := np.sort(best_indices(rough + held.hope, _FIRST_BATCH + 4 * done)[done:])):
        done += len(batch)
        videos = np.searchsorted(held.starts, held.firsts[batch], "right") - 1
        ends = (held.firsts[np.add.outer(batch, [0, 1])] - held.starts[videos, None]).tolist()
        listed = zip(videos.tolist(), batch.tolist(), starmap(range, ends), strict=True)
        read, vectors = [], []
        for video, group in groupby(listed, itemgetter(0)):
            own = list(group)
            found = view.steps(entries[held.owners[video]], [steps for *_, steps in own], question.bank.shape[1])
            if found is not None:
                read += own
                vectors.append(found)
        if read:
            odds, offsets = question.log_odds(np.concatenate(vectors)), np.cumsum([0, *(len(r[2]) for r in read)])
            peaks = np.maximum.reduceat(odds, offsets[:-1])
            for n in np.argsort(-peaks, kind="stable"):
                video, stretch, steps = read[n]
                step = steps[odds[offsets[n] : offsets[n + 1]].argmax()]
                yield Lead(entries[held.owners[video]], step, peaks[n], _extent(held, rough, stretch, video))


def _extent(held: Sketches, rough: np.ndarray, stretch: int, video: int) -> tuple[int, int]:
    first, last = np.searchsorted(held.firsts, held.starts[video : video + 2])

    def reach(onwards: np.ndarray) -> int:
        return int(np.append(onwards[:_REACH] > rough[stretch] - _ALIKE, False).argmin())

    ends = stretch - reach(rough[first:stretch][::-1]), stretch + 1 + reach(rough[stretch + 1 : last])
    start, end = (held.firsts[list(ends)] - held.starts[video]).tolist()
    return start, end


def _sketches(view: LibraryView, entries: Sequence[Entry], background: np.ndarray) -> Sketches | None:
    """The last ones are kept for the next question. Any that the library lacks are made here."""
    key = view.library.encoder, view.region, *(entry.digest for entry in entries), *sorted(view.coarse_digests)
    if known := _last_used.get(key):
        return known
    _last_used.clear()
    found = {} if view.region else view.library.sketches({entry.digest for entry in entries})
    lacking = view.each([entry for entry in entries if entry.digest not in found])
    found |= {entry.digest: SegmentIndex.of(features.vectors, background) for entry, features in lacking}
    if not (held := {number: found[entry.digest] for number, entry in enumerate(entries) if entry.digest in found}):
        return None
    sketch = SegmentIndex.joined([*held.values()])
    firsts, starts = (
        np.append(0, np.cumsum(n))
        for n in (sketch.stretches["steps"], [s.stretches["steps"].sum() for s in held.values()])
    )
    bar, spread, reach = (np.ascontiguousarray(sketch.stretches[name]) for name in ("bar", "spread", "reach"))
    sketches = Sketches(sketch, firsts, starts, list(held), bar, spread, _HOPE * reach)
    if len(held) == len(entries):
        _last_used[key] = sketches
    return sketches
