"""Ranking moments across the videos of a library."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whenwhere.core.features import VideoFeatures
from whenwhere.core.results import Moment
from whenwhere.core.spans import span_iou
from whenwhere.models.moment.proposal import sigmoid
from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.models.moment.temporal_map import WINDOW_STEPS
from whenwhere.pipeline.moments import MomentFinder, moment
from whenwhere.pipeline.shortlist import Lead, leads
from whenwhere.store.library import Entry
from whenwhere.store.library_view import LibraryView

_WINDOWS, _MARGIN_STEPS, _CLOSE_LOOKS = 20, 24, 3


class Hit(NamedTuple):
    entry: Entry
    moment: Moment


class _Found(NamedTuple):
    odds: float
    span: np.ndarray
    entry: Entry
    window: VideoFeatures


def search_library(
    view: LibraryView,
    entries: Sequence[Entry],
    finder: MomentFinder,
    question: QueryEmbedding,
    query: str,
    top: int,
    floor: float,
) -> list[Hit]:
    """The best moments, none overlapping, of those whose log-odds may reach `floor`.

    Spans are decoded only around the best steps. Where the library has only glanced, the first few get a closer look.
    """

    def ranked(entry: Entry, window: VideoFeatures, bar: float) -> list[_Found]:
        whole = window.edges[0] == 0 and window.duration == entry.duration
        model, asked = finder.corrected, question if whole else replace(question, place=None)
        steps = question.log_odds(window.vectors)
        rises = max(_rises(steps > max(bar, level)) for level in (0, min(0, np.median(steps))))
        proposals = model.propose(model.encode_video(window), asked, min(top, rises + 1 + whole), overlap=0)
        return [_Found(proposal.odds, np.array(proposal.span), entry, window) for proposal in proposals]

    asked, top = top, max(top, _CLOSE_LOOKS)
    found: list[_Found] = []
    decoded: dict[int, list[Sequence[float]]] = {}
    windows = 0
    for lead in leads(view, entries, question):
        bar, done = found[-1].odds if len(found) == top else floor, decoded.setdefault(lead.entry.id, [])
        if lead.odds < bar or (windows >= max(_WINDOWS, 2 * top) and len(found) == top):
            break
        if any(start <= lead.step < end for start, end in done) or view.is_stale(lead.entry):
            continue
        if features := view.features(lead.entry):
            window, extent = _window(features, lead)
            new = [f for f in ranked(lead.entry, window, bar) if span_iou(f.span, extent) > 0]
            found, windows = _best_apart(found, new)[:top], windows + 1
            done += [extent, *(f.span.tolist() for f in new)]

    for first in found[:_CLOSE_LOOKS]:
        if (coarse := view.coarse(first.entry)) and (gaps := coarse.gaps_at(first.span)):
            again = ranked(first.entry, coarse.closer(first.window, gaps), -np.inf)
            nearest = max(again, key=lambda f: float(span_iou(f.span, first.span)))
            if span_iou(nearest.span, first.span) > 0:
                found = _best_apart([f for f in found if f is not first], [nearest])
    return [Hit(f.entry, moment(str(f.entry.path), f.span, sigmoid(np.array(f.odds)))) for f in found[:asked]]


def _rises(above: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(above, prepend=False) & above))


def _window(features: VideoFeatures, lead: Lead) -> tuple[VideoFeatures, Sequence[float]]:
    """The part of the video to decode spans in, and the part of that whose spans count: all of a short video."""
    steps, (first, last) = len(features.vectors), lead.extent
    if steps <= WINDOW_STEPS:
        return features, (0, features.duration)
    margin = max(_MARGIN_STEPS, min(last - first, WINDOW_STEPS))
    start, end = features.edges[[max(0, first - margin), min(steps, last + margin)]]
    return features.within(start, end), features.edges[[first, last]].tolist()


def _best_apart(found: list[_Found], new: list[_Found]) -> list[_Found]:
    """Both, best first. Of two that overlap, the better stays."""
    for one in new:
        rivals = [f for f in found if f.entry is one.entry and f.span[0] < one.span[1] and one.span[0] < f.span[1]]
        if all(rival.odds < one.odds for rival in rivals):
            found = [f for f in found if not any(f is rival for rival in rivals)] + [one]
    return sorted(found, key=lambda f: -f.odds)
