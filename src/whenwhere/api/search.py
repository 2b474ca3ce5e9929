"""Questions about a whole library."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from whenwhere.api.arguments import MAX_TOP, chosen_options, chosen_region, chosen_top, optional_path, path
from whenwhere.api.export import Export
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath
from whenwhere.core.results import FOUND, Answer, Moment
from whenwhere.core.sample import Sample, clean_sentence
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.pipeline.answers import load_finder
from whenwhere.pipeline.moments import MomentFinder, Options
from whenwhere.pipeline.question import Question
from whenwhere.pipeline.scanning import Scan, scan_library
from whenwhere.pipeline.searching import Hit, library_footage, search_library
from whenwhere.pipeline.tubes import PixelFinder, TubeFinder
from whenwhere.store.library import Entry, Library
from whenwhere.store.library_view import LibraryView


class Searcher:
    """A library and a model, opened once for many questions."""

    def __init__(
        self, library: StrPath, model: StrPath | None = None, encoder: str | None = None, detector: str | None = None
    ) -> None:
        self.library = Library(path(library))
        fixed: dict[str, str | None] = {f"the library {library}": self.library.encoder}
        finder = load_finder(optional_path(model), encoder, [], True, detector, fixed)
        if isinstance(finder, PixelFinder):
            raise InputError(f"{model} has preset paper, whose scores do not compare across videos. Use the default.")
        assert isinstance(finder, TubeFinder)
        self.tubes: TubeFinder = finder
        self.moments: MomentFinder = finder.moments
        self.model = finder.moments.corrected

    def question(self, sentence: str, image: Path | IO[bytes] | None = None, exclude: str | None = None) -> Question:
        encoder, picture = load_encoder(self.library.encoder), None
        if image:
            from whenwhere.video.folder import read_picture

            [picture] = encoder.encode_images([np.asarray(read_picture(image).resize(encoder.size))])
        wordless = image and not sentence.strip()
        blank = QueryEmbedding(self.model.bank, self.model.prior.steps_of(self.model.encoder))
        query = blank if wordless else self.model.encode_text(clean_sentence(sentence))
        excluded = self.model.encode_text(clean_sentence(exclude)) if exclude else None
        return Question([replace(query, picture=picture)], excluded=excluded)

    def entries(self, folder: StrPath | None = None) -> list[Entry]:
        """The videos of the library, or of a folder in it. Identical copies count once."""
        return LibraryView(self.library).entries(optional_path(folder))

    def hits(
        self,
        entries: Sequence[Entry],
        question: Question,
        top: int,
        region: Sequence[float] | None = None,
        options: Options | None = None,
    ) -> list[Hit]:
        return search_library(
            LibraryView(self.library, chosen_region(region)), entries, self._finder(options), question, top
        )

    def scan(
        self,
        entries: Sequence[Entry],
        sentences: Sequence[str],
        none: Sequence[str] = (),
        region: Sequence[float] | None = None,
        options: Options | None = None,
    ) -> Scan:
        return scan_library(
            LibraryView(self.library, chosen_region(region)), entries, self._finder(options), sentences, none
        )

    def boxed(self, hit: Hit, sentence: str, region: Sequence[float] | None = None) -> Moment:
        """The moment with its tube. An offline video keeps its moment, with no boxes."""
        sample = Sample(hit.moment.video, clean_sentence(sentence), hit.entry.path, region=chosen_region(region))
        return self.tubes.boxed(hit.moment, sample) if hit.entry.path.is_file() else hit.moment

    def curve(
        self, entry: Entry, question: Question, region: Sequence[float] | None = None
    ) -> tuple[list[float], list[float]]:
        """The [T + 1] edges of a video's steps, and the [T] scores. Both are empty if its features cannot be had."""
        if not (footage := library_footage(LibraryView(self.library, chosen_region(region)), entry)):
            return [], []
        scores = self.moments.curve(footage, question, sum(own.duration for own in self.library.entries()))
        return footage.features.edges.round(3).tolist(), scores.round(3).tolist()

    def _finder(self, options: Options | None) -> MomentFinder:
        return MomentFinder(self.model.encoder, self.model, options)


def search(
    sentence: str,
    library: StrPath,
    *,
    top: int | None = None,
    every: bool = False,
    boxes: bool = False,
    threshold: float = FOUND,
    fast: bool = False,
    folder: StrPath | None = None,
    image: StrPath | None = None,
    exclude: str | None = None,
    region: Sequence[float] | None = None,
    model: StrPath | None = None,
    encoder: str | None = None,
    detector: str | None = None,
    save: StrPath | None = None,
    pad: float = 0,
    follow: bool = False,
    overwrite: bool = False,
) -> Answer:
    """The library's `top` moments (ten by default), or with `every` all that reach the `threshold`.

    With an `image` the sentence may be empty. `save` exports the moments, as `export` does.
    """
    top = chosen_top(top, MAX_TOP if every else 10, boxes and not every)
    options, searcher = chosen_options(threshold, fast=fast, every=every), Searcher(library, model, encoder, detector)
    saving = None
    if save:
        videos = (entry.path for entry in searcher.library.entries())
        saving = Export(save, pad, follow, overwrite, *map(path, filter(None, [library, image, model])), *videos)
    question = searcher.question(sentence, optional_path(image), exclude)
    hits = searcher.hits(searcher.entries(folder), question, top, region, options)
    answer = Answer(" ".join(sentence.split()), bool(hits) and hits[0].moment.score >= threshold, ())
    boxes = boxes or follow
    answer = replace(
        answer, moments=tuple(searcher.boxed(hit, sentence, region) if boxes else hit.moment for hit in hits)
    )
    if saving and hits:
        saving.write([answer])
    return answer
