"""The server's questions to a library's model. Nothing else that the server uses touches `Searcher`."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path

import numpy as np

from whenwhere.api.arguments import chosen_options
from whenwhere.api.search import Searcher
from whenwhere.api.speech import parts_asked
from whenwhere.core.errors import InputError
from whenwhere.core.results import FOUND, Moment, Region
from whenwhere.core.sample import clean_sentence
from whenwhere.pipeline.library_learning import LibraryLearner
from whenwhere.pipeline.question import Question
from whenwhere.pipeline.scanning import Scan
from whenwhere.pipeline.searching import Hit
from whenwhere.store.library import Entry
from whenwhere.store.library_labels import Label


@dataclass(frozen=True)
class Query:
    sentence: str = ""
    image: bytes | None = None
    exclude: str | None = None
    folder: str | None = None
    region: Region | None = None
    said: bool = False
    """Look for the sentence in the transcripts, and not in the pictures."""
    fast: bool = False
    """Leave out the second stage."""


@dataclass(frozen=True)
class Curve:
    edges: list[float]
    """[T + 1], in seconds."""
    scores: list[float]
    """[T]."""

    def by_second(self) -> list[float]:
        """The score at the middle of each second."""
        middles = np.arange(ceil(self.edges[-1] - 1e-3)) + 0.5
        steps = np.searchsorted(self.edges[1:-1], middles, "right")
        return [self.scores[step] for step in steps if self.scores]


class Engine:
    """Threads may ask questions at the same time."""

    def __init__(
        self, library: Path, model: Path | None = None, encoder: str | None = None, detector: str | None = None
    ) -> None:
        self._searcher = Searcher(library, model, encoder, detector)
        self.library = self._searcher.library
        self._learner = LibraryLearner(self.library, self._searcher.model)
        self._embed(Query("a person"))  # Loads the encoder, so that the first search is as quick as the rest.

    def _embed(self, query: Query) -> Question:
        return self._searcher.question(query.sentence, io.BytesIO(query.image) if query.image else None, query.exclude)

    def learn(self, labels: Sequence[Label]) -> None:
        """Later searches, curves and scans use what these labels teach."""
        self._learner.learn(labels)

    def words_asked(self, entries: Sequence[Entry], query: Query) -> str:
        """What is to be said. Quotation marks ask for speech only in videos that have some."""
        _, words = parts_asked(clean_sentence(query.sentence) if query.said else query.sentence, query.said)
        return words if query.said or (words and self._searcher.has_speech(entries)) else ""

    def search(self, entries: Sequence[Entry], query: Query, top: int) -> list[Hit]:
        options = chosen_options(FOUND, fast=query.fast)
        if not (words := self.words_asked(entries, query)):
            return self._searcher.hits(entries, self._embed(query), top, query.region, options)
        seen, _ = parts_asked(query.sentence, query.said)
        if not (seen or query.image) and (query.exclude or query.region):
            raise InputError("Those filters are about the picture. Describe that too, and quote the words.")
        shown = self._embed(replace(query, sentence=seen)) if seen or query.image else None
        return self._searcher.spoken_hits(entries, words, shown, top, query.region, options)

    def curve(self, entry: Entry, query: Query) -> Curve:
        options = chosen_options(FOUND, fast=query.fast)
        edges, scores = self._searcher.curve(entry, self._embed(query), query.region, options)
        return Curve(edges or [entry.duration], scores)

    def boxed(self, entry: Entry, moment: Moment, query: Query) -> Moment:
        return self._searcher.boxed(Hit(entry, moment), query.sentence, query.region)

    def scan(
        self, entries: Sequence[Entry], sentences: Sequence[str], none: Sequence[str], threshold: float, fast: bool
    ) -> Scan:
        return self._searcher.scan(entries, sentences, none, None, chosen_options(threshold, fast=fast))
