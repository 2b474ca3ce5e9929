"""Search: the pipeline, on the windows of a library that hold its first-stage candidates."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from whenwhere.core.results import Moment
from whenwhere.core.spans import Span
from whenwhere.models.moment.proposal import logit
from whenwhere.models.moment.temporal_map import WINDOW_STEPS
from whenwhere.pipeline.footage import Footage
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.pipeline.question import Question
from whenwhere.pipeline.shortlist import candidates
from whenwhere.store.library import Entry
from whenwhere.store.library_view import LibraryView

log = logging.getLogger(__name__)

_WINDOWS = 20
"""A search decodes at least this many windows, and two for each moment asked for."""
_MARGIN_STEPS = 24
"""The least context on each side of a candidate, against which its span is judged."""
_LATER_GAIN = 2.5
"""When counting, a window is decoded if its first-stage log-odds are within this of the threshold."""


class Hit(NamedTuple):
    entry: Entry
    moment: Moment


def search_library(
    view: LibraryView,
    entries: Sequence[Entry],
    finder: MomentFinder,
    question: Question,
    top: int,
    spans: Mapping[Entry, Sequence[Span]] | None = None,
) -> list[Hit]:
    """The best moments, none overlapping. With `spans`, only those parts of those videos are searched."""
    parts = {entry: own for entry, own in (spans or {}).items() if own != [(0, entry.duration)]}
    whole = [entry for entry in entries if spans is None or (entry in spans and entry not in parts)]
    windows = _windows(view, whole, finder, question, top) if whole else {}
    pieces = [(entry, piece) for entry, own in windows.items() for piece in _pieces(view, entry, own)]
    for entry, own in parts.items():
        if not view.is_stale(entry) and (video := library_footage(view, entry)):
            pieces += [(entry, replace(video, features=video.features.within(*span), is_window=True)) for span in own]
    owners, footage = [entry for entry, _ in pieces], [piece for _, piece in pieces]
    if not footage:
        return []
    if not finder.options.fast and (offline := {piece.path for piece in footage if not piece.has_pictures}):
        log.warning("The first stage alone has ranked the videos that are offline, such as %s.", min(offline))
    matches = finder.matches(footage, question, sum(entry.duration for entry in entries), top, overlap=0)
    return [Hit(owners[m.piece], m.proposal.moment(str(owners[m.piece].path))) for m in matches]


def library_footage(view: LibraryView, entry: Entry, thorough: bool = False) -> Footage | None:
    """A whole video of a library. None if its features cannot be had."""
    features = view.features(entry, thorough)
    sparse = None if thorough else view.sparse_video(entry)
    return Footage(entry.path, features, entry.is_reachable(), view.region, sparse) if features else None


def _windows(
    view: LibraryView, entries: Sequence[Entry], finder: MomentFinder, question: Question, top: int
) -> dict[Entry, list[tuple[int, int]]]:
    """Steps [first, last) around the best candidates, by video. Those of one video do not overlap."""
    every, windows, count = finder.options.every, dict[Entry, list[tuple[int, int]]](), 0
    least = logit(finder.options.threshold) - _LATER_GAIN
    for entry, step, odds, (first, last) in candidates(view, entries, question.queries[0]):
        if (count >= _WINDOWS and (odds < least if every else count >= 2 * top)) or count >= max(_WINDOWS, 4 * top):
            break
        if any(start <= step < end for start, end in windows.get(entry, [])) or view.is_stale(entry):
            continue
        margin = max(_MARGIN_STEPS, min(last - first, WINDOW_STEPS))
        first, last = (0, 2**31) if entry.duration <= WINDOW_STEPS else (first - margin, last + margin)
        apart = [window for window in windows.get(entry, []) if window[1] < first or last < window[0]]
        firsts, lasts = zip((first, last), *(set(windows.get(entry, [])) - set(apart)), strict=True)
        windows[entry], count = [*apart, (min(firsts), max(lasts))], count + 1
    return windows


def _pieces(view: LibraryView, entry: Entry, windows: Sequence[tuple[int, int]]) -> list[Footage]:
    if not (whole := library_footage(view, entry)):
        return []
    edges = whole.features.edges
    spans = [edges.take(window, mode="clip").tolist() for window in windows]
    return [
        whole if span == [0, edges[-1]] else replace(whole, features=whole.features.within(*span), is_window=True)
        for span in spans
    ]
