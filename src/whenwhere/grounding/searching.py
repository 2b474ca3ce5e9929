"""Ranking moments across the videos of a library."""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from whenwhere.core.features import VideoFeatures
from whenwhere.core.progress import track
from whenwhere.core.results import Moment, Region
from whenwhere.encoders.dual import load_encoder
from whenwhere.grounding.moments import MomentFinder, moment
from whenwhere.models.moment.question import Question, probability
from whenwhere.store.library import Entry, Library
from whenwhere.store.roots import Roots
from whenwhere.store.video_features import encode_video

log = logging.getLogger(__name__)

_CLOSE_LOOKS = 30


class Hit(NamedTuple):
    entry: Entry
    moment: Moment


class Shelf:
    """A library's videos as they are now. Changed and deleted files are left out; offline ones are not."""

    def __init__(self, library: Library, region: Region | None = None) -> None:
        self.library, self.region, self._roots = library, region, Roots(library.roots())

    def is_stale(self, entry: Entry) -> bool:
        stale = not entry.is_current() and not self._roots.is_offline(entry.path)
        if stale:
            log.warning("%s has changed or gone since it was indexed, so it is left out. Run `index`.", entry.path)
        return stale

    def features(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, VideoFeatures]]:
        for entry in track(entries, "Searching", len(entries)):
            if not self.region:
                try:
                    yield entry, self.library.features(entry)
                except FileNotFoundError:
                    log.warning("%s has left the library, or lost its features. Run `index`.", entry.path)
            elif entry.path.is_file():
                yield entry, encode_video(entry.path, load_encoder(self.library.encoder), self.region)
            else:
                log.warning("%s is offline, so a region of it cannot be searched.", entry.path)


def search_shelf(
    shelf: Shelf, entries: Sequence[Entry], finder: MomentFinder, question: Question, query: str, top: int
) -> list[Hit]:
    """The best moments, none overlapping. Every step is scored, and spans are decoded in the promising videos."""
    glances = [(entry, question.log_odds(features.vectors)) for entry, features in shelf.features(entries)]
    glances.sort(key=lambda glance: -glance[1].max())
    hits: list[tuple[float, Hit]] = []
    for number, (entry, steps) in enumerate(glances):
        bar = hits[-1][0] if len(hits) == top else -np.inf
        if steps.max() < bar or (number >= max(_CLOSE_LOOKS, 2 * top) and len(hits) == top):
            break
        if shelf.is_stale(entry):
            continue
        rises = np.count_nonzero(np.diff(steps > max(bar, min(0, np.median(steps))), prepend=False) & (steps > bar))
        for _, features in shelf.features([entry]):
            prior = question.read(finder.outline(features))
            spans, odds = finder.ranked(prior, query, question, min(top, int(rises) + 2), overlap=0)
            hits += [
                (o, Hit(entry, moment(str(entry.path), s, probability(o)))) for s, o in zip(spans, odds, strict=True)
            ]
        hits = sorted(hits, key=lambda hit: -hit[0])[:top]
    return [hit for _, hit in hits]
