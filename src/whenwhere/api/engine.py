"""The server's questions to a library's model. Nothing else that the server uses touches `Searcher`."""

import io
import threading
from dataclasses import dataclass
from pathlib import Path

from whenwhere.api.search import Searcher
from whenwhere.core.results import Moment, Region
from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.pipeline.moments import FOUND
from whenwhere.pipeline.searching import Hit
from whenwhere.store.library import Entry


@dataclass(frozen=True)
class Query:
    sentence: str = ""
    image: bytes | None = None
    exclude: str | None = None
    folder: str | None = None
    region: Region | None = None


class Engine:
    """Answers one question at a time, from any thread."""

    threshold = FOUND

    def __init__(
        self, library: Path, model: Path | None = None, encoder: str | None = None, detector: str | None = None
    ) -> None:
        self._searcher, self._lock = Searcher(library, model, encoder, detector), threading.Lock()
        self.library = self._searcher.library
        self._embed(Query("a person"))  # Loads the encoder, so that the first search is as quick as the rest.

    def _embed(self, query: Query) -> QueryEmbedding:
        return self._searcher.question(query.sentence, io.BytesIO(query.image) if query.image else None, query.exclude)

    def search(self, query: Query, top: int) -> list[Hit]:
        with self._lock:
            return self._searcher.hits(self._embed(query), query.sentence, top, query.folder, query.region)

    def curve(self, entry: Entry, query: Query) -> list[float]:
        with self._lock:
            return self._searcher.curve(entry, self._embed(query), query.sentence, query.region)

    def boxed(self, entry: Entry, moment: Moment, query: Query) -> Moment:
        with self._lock:
            return self._searcher.boxed(Hit(entry, moment), query.sentence, query.region)
