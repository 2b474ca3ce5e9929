"""The stretches of a library that best fit a question: by their sketches first, and then by their steps."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from whenwhere.grounding.shelf import Shelf
from whenwhere.models.moment.decoding import best_indices
from whenwhere.models.moment.question import Question
from whenwhere.store.library import Entry
from whenwhere.store.sketch import Sketch

_FIRST_BATCH, _ALIKE, _REACH = 400, 1.5, 128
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

    sketch: Sketch
    owners: np.ndarray
    """[S], the number of each stretch's video."""


def leads(shelf: Shelf, entries: Sequence[Entry], question: Question) -> Iterator[Lead]:
    """Nearly best first, for as long as they are asked for."""
    if not (sketches := _sketches(shelf, entries, question.background)):
        return
    (sketch, owners), width = sketches, question.background.shape[1]
    rough = question.odds_by(sketch.dot, sketch.facts["bar"], sketch.facts["spread"])
    done = 0
    while len(batch := best_indices(rough, _FIRST_BATCH + 4 * done)[done:]):
        done += len(batch)
        facts = sketch.facts[batch]
        steps = [
            shelf.steps(entries[o], f, t, width)
            for o, f, t in zip(owners[batch], facts["first"], facts["last"], strict=True)
        ]
        odds = np.split(question.log_odds(np.concatenate(steps)), np.cumsum(list(map(len, steps)))[:-1])
        peaks = np.array([own.max(initial=-np.inf) for own in odds])
        for n in np.argsort(-peaks, kind="stable")[: np.isfinite(peaks).sum()]:
            step = int(facts["first"][n] + odds[n].argmax())
            yield Lead(entries[owners[batch[n]]], step, peaks[n], _extent(sketches, rough, batch[n]))


def _extent(sketches: Sketches, rough: np.ndarray, stretch: int) -> tuple[int, int]:
    def reach(around: slice) -> int:
        alike = (rough[around] > rough[stretch] - _ALIKE) & (sketches.owners[around] == sketches.owners[stretch])
        return int(np.append(alike[1:_REACH], False).argmin())

    before, after = (
        slice(stretch, stretch - _REACH if stretch >= _REACH else None, -1),
        slice(stretch, stretch + _REACH),
    )
    facts = sketches.sketch.facts
    return int(facts["first"][stretch - reach(before)]), int(facts["last"][stretch + reach(after)])


def _sketches(shelf: Shelf, entries: Sequence[Entry], background: np.ndarray) -> Sketches | None:
    """The last ones are kept for the next question. Any that the library lacks are made here."""
    key = shelf.library.encoder, shelf.region, *(entry.digest for entry in entries), *sorted(shelf.library.coarse())
    if known := _last_used.get(key):
        return known
    _last_used.clear()
    found = {} if shelf.region else shelf.library.sketches({entry.digest for entry in entries})
    lacking = shelf.each([entry for entry in entries if entry.digest not in found])
    found |= {entry.digest: Sketch.of(features.vectors, background) for entry, features in lacking}
    if not (held := {number: found[entry.digest] for number, entry in enumerate(entries) if entry.digest in found}):
        return None
    sketches = Sketches(Sketch.joined([*held.values()]), np.repeat([*held], [len(s.codes) for s in held.values()]))
    if len(held) == len(entries):
        _last_used[key] = sketches
    return sketches
