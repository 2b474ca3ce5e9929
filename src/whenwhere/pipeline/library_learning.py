"""Keeping a model up to date with a library's labels."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.events import Domain
from whenwhere.pipeline.learning import Labelled, learn_labels, sampled_steps
from whenwhere.store.library import Entry, Library
from whenwhere.store.library_labels import Label
from whenwhere.store.library_view import LibraryView

_DOMAIN_VIDEOS = 200
"""A larger library's statistics come from this many of its videos."""


class LibraryLearner:
    def __init__(self, library: Library, model: CorrectedPrior) -> None:
        self._library, self._model, self._labels = library, model, list[Label]()
        self._base = CorrectedPrior(model.encoder, model.prior)
        self._base.adapters, self._base.events = model.adapters, list(model.events)
        self._domain, self._labelled = lru_cache(maxsize=1)(self._statistics), lru_cache(maxsize=None)(self._read)

    def learn(self, labels: Sequence[Label]) -> None:
        """Replace what was learned from earlier labels. It needs only the library's features, not the footage."""
        if list(labels) == self._labels:
            return
        entries = {entry.digest: entry for entry in self._library.entries()}
        known = [
            own for label in labels if label.digest in entries and (own := self._labelled(entries[label.digest], label))
        ]
        sample = tuple(entries.values())[:: 1 + len(entries) // _DOMAIN_VIDEOS]
        learned = [learn_labels(self._base, known, *self._domain(sample))] if known else []
        self._model.events, self._labels = [*self._base.events, *learned], list(labels)

    def _read(self, entry: Entry, label: Label) -> Labelled | None:
        features = LibraryView(self._library).features(entry)
        return Labelled.of(features, label.query, (label.start, label.end), label.absent) if features else None

    def _statistics(self, entries: tuple[Entry, ...]) -> tuple[np.ndarray, Domain]:
        view = LibraryView(self._library)
        steps = sampled_steps(np.array(own.vectors) for entry in entries if (own := view.features(entry)))
        return steps, Domain(steps)
