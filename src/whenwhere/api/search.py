"""Questions about a whole library."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from whenwhere.api.arguments import MAX_TOP, chosen_region, chosen_top, optional_path, path
from whenwhere.api.export import Export
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath
from whenwhere.core.results import Answer, Moment
from whenwhere.core.sample import Sample, clean_sentence
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.proposal import sigmoid
from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.pipeline.answers import load_finder
from whenwhere.pipeline.moments import FOUND, MomentFinder
from whenwhere.pipeline.searching import Hit, search_library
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

    def question(
        self, sentence: str, image: Path | IO[bytes] | None = None, exclude: str | None = None
    ) -> QueryEmbedding:
        encoder, picture = load_encoder(self.library.encoder), None
        if image:
            from whenwhere.video.folder import read_picture

            [picture] = encoder.encode_images([np.asarray(read_picture(image).resize(encoder.size))])
        wordless = image and not sentence.strip()
        asked = QueryEmbedding(self.model.bank) if wordless else self.model.encode_text(clean_sentence(sentence))
        unwanted = encoder.encode_text(clean_sentence(exclude)).vector if exclude else None
        return replace(asked, picture=picture, excluded=unwanted)

    def hits(
        self,
        question: QueryEmbedding,
        sentence: str,
        top: int,
        folder: StrPath | None,
        region: Sequence[float] | None,
        floor: float = -np.inf,
    ) -> list[Hit]:
        entries = self.library.under(path(folder)) if folder else self.library.entries()
        view = LibraryView(self.library, chosen_region(region))
        return search_library(view, entries, self.moments, question, " ".join(sentence.split()), top, floor)

    def boxed(self, hit: Hit, sentence: str, region: Sequence[float] | None = None) -> Moment:
        """The moment with its tube. An offline video keeps its moment, with no boxes."""
        sample = Sample(hit.moment.video, clean_sentence(sentence), hit.entry.path, region=chosen_region(region))
        return self.tubes.boxed(hit.moment, sample) if hit.entry.path.is_file() else hit.moment

    def curve(
        self, entry: Entry, question: QueryEmbedding, sentence: str, region: Sequence[float] | None
    ) -> list[float]:
        """The score of each second of a video."""
        listed = LibraryView(self.library, chosen_region(region)).each([entry])
        odds = [self.model.step_odds(features, question) for _, features in listed]
        return sigmoid(np.ravel(odds).astype(float)).round(3).tolist()


def search(
    sentence: str,
    library: StrPath,
    *,
    top: int | None = None,
    every: bool = False,
    boxes: bool = False,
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
    """The library's `top` moments (ten by default), or with `every` all that match.

    With an `image` the sentence may be empty. `save` exports the moments, as `export` does.
    """
    top = chosen_top(top, MAX_TOP if every else 10, boxes and not every)
    saving = Export(save, pad, follow, overwrite) if save else None
    searcher = Searcher(library, model, encoder, detector)
    floor = 0 if every else -np.inf
    hits = searcher.hits(
        searcher.question(sentence, optional_path(image), exclude), sentence, top, folder, region, floor
    )
    answer = Answer(" ".join(sentence.split()), bool(hits) and hits[0].moment.score >= FOUND, ())
    hits = [hit for hit in hits if hit.moment.score >= FOUND or not every]
    boxes = boxes or follow
    answer = replace(
        answer, moments=tuple(searcher.boxed(hit, sentence, region) if boxes else hit.moment for hit in hits)
    )
    if saving and hits:
        saving.write([answer])
    return answer
