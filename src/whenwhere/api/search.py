"""Questions about a whole library."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress
from pathlib import Path
from typing import IO, Any, overload

import numpy as np

from whenwhere.api.arguments import MAX_TOP, chosen_options, chosen_region, chosen_top, optional_path, path
from whenwhere.api.export import Export
from whenwhere.api.inputs import PictureLike, listed_sentences, picture_file
from whenwhere.api.speech import parts_asked
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath
from whenwhere.core.results import FOUND, Answer, Moment
from whenwhere.core.sample import Sample, clean_sentence
from whenwhere.core.spans import Span
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.pipeline.answers import load_finder
from whenwhere.pipeline.clock_time import Period, When, library_recordings, library_starts, stamped
from whenwhere.pipeline.moments import MomentFinder, Options
from whenwhere.pipeline.question import Question
from whenwhere.pipeline.scanning import Scan, scan_library
from whenwhere.pipeline.searching import Hit, library_footage, search_library
from whenwhere.pipeline.speech import NO_SPEECH, also_shown, boxed_while_said, capped, said_in_library
from whenwhere.pipeline.tubes import PixelFinder, TubeFinder, are_distinct
from whenwhere.store.library import Entry, Library
from whenwhere.store.library_speech import LibrarySpeech
from whenwhere.store.library_view import LibraryView

log = logging.getLogger(__name__)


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
        spans: Mapping[Entry, Sequence[Span]] | None = None,
    ) -> list[Hit]:
        """With `spans`, only those parts of those videos are searched."""
        view = LibraryView(self.library, chosen_region(region))
        return search_library(view, entries, self._finder(options), question, top, spans)

    def has_speech(self, entries: Sequence[Entry]) -> bool:
        return not LibrarySpeech(self.library).encoders().keys().isdisjoint(entry.digest for entry in entries)

    def spoken_hits(
        self,
        entries: Sequence[Entry],
        words: str,
        shown: Question | None,
        top: int,
        region: Sequence[float] | None = None,
        options: Options | None = None,
        spans: Mapping[Entry, Sequence[Span]] | None = None,
    ) -> list[Hit]:
        """Where the words are said and, if `shown` asks for a picture, it is on show."""

        def starts_inside(entry: Entry, moment: Moment) -> bool:
            return any(start <= moment.start < end for start, end in (spans or {}).get(entry, []))

        options, keeps = options or Options(), None if spans is None else starts_inside
        floor, count = options.threshold * options.every, 1 + (MAX_TOP if shown else top)
        found = said_in_library(self.library, entries, clean_sentence(words), count, floor, keeps)
        curve = cache(lambda entry: self.curve(entry, shown, region, Options(fast=True)) if shown else ([], []))
        hits: list[Hit] = []
        for entry, moment in found:
            if len(hits) > top and moment.score <= hits[-1].moment.score:
                break  # The picture can only lower a score.
            hits.append(Hit(entry, also_shown(moment, *curve(entry)) if shown else moment))
            hits = sorted(hits, key=lambda hit: -hit.moment.score)[: top + 1]
        return capped([hit for hit in hits if hit.moment.score >= floor], top, options.every)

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
        if not hit.entry.path.is_file():
            return hit.moment
        tube = self.tubes.boxed(hit.moment, sample)
        return tube if hit.moment.text is None else boxed_while_said(hit.moment, tube)

    def instances(self, hits: Sequence[Hit], sentence: str, region: Sequence[float] | None = None) -> list[Hit]:
        """A tube for each instance of the subject in the hits, best first. An offline video keeps its moments."""
        found = []
        for entry in dict.fromkeys(hit.entry for hit in hits):
            moments = [hit.moment for hit in hits if hit.entry == entry]
            sample = Sample(moments[0].video, clean_sentence(sentence), entry.path, region=chosen_region(region))
            tubes = self.tubes.instances(moments, sample) if entry.path.is_file() else moments
            found += [Hit(entry, tube) for tube in tubes]
        return sorted(found, key=lambda hit: -hit.moment.score)

    def curve(
        self, entry: Entry, question: Question, region: Sequence[float] | None = None, options: Options | None = None
    ) -> tuple[list[float], list[float]]:
        """The [T + 1] edges of a video's steps, and the [T] scores. Both are empty if its features cannot be had."""
        if not (footage := library_footage(LibraryView(self.library, chosen_region(region)), entry)):
            return [], []
        scores = (self._finder(options) if options else self.moments).curve(
            footage, question, sum(own.duration for own in self.library.entries())
        )
        return footage.features.edges.round(3).tolist(), scores.round(3).tolist()

    def _finder(self, options: Options | None) -> MomentFinder:
        return MomentFinder(self.model.encoder, self.model, options)


@overload
def search(sentence: str, library: StrPath, **options: Any) -> Answer: ...
@overload
def search(sentence: list[str] | tuple[str, ...], library: StrPath, **options: Any) -> list[Answer]: ...
def search(  # type: ignore[misc]
    sentence: str | Sequence[str],
    library: StrPath,
    *,
    said: bool = False,
    top: int | None = None,
    every: bool = False,
    boxes: bool = False,
    threshold: float = FOUND,
    fast: bool = False,
    folder: StrPath | None = None,
    after: When | None = None,
    before: When | None = None,
    image: PictureLike | None = None,
    exclude: str | None = None,
    region: Sequence[float] | None = None,
    model: StrPath | None = None,
    encoder: str | None = None,
    detector: str | None = None,
    save: StrPath | None = None,
    pad: float = 0,
    follow: bool = False,
    overwrite: bool = False,
) -> Answer | list[Answer]:
    """The library's `top` moments (ten by default), or with `every` all that reach the `threshold`.

    With an `image` the sentence may be empty. `save` exports the moments, as `export` does.
    `said` looks in the speech. A list of sentences gives a list of answers.
    """
    sentences = [sentence] if isinstance(sentence, str) else listed_sentences(sentence)
    top, period = chosen_top(top, MAX_TOP if every else 10, boxes and not every), Period.between(after, before)
    options, searcher = chosen_options(threshold, fast=fast, every=every), Searcher(library, model, encoder, detector)
    searcher.tubes = searcher.tubes.with_options(options)
    picture, saving = picture_file(image), None
    if save:
        inputs = [*map(path, filter(None, [library, model])), *([picture] if isinstance(picture, Path) else [])]
        saving = Export(save, pad, follow, overwrite, *inputs, *(entry.path for entry in searcher.library.entries()))
    entries, boxes = searcher.entries(folder), boxes or follow
    spans = period.select(library_recordings(searcher.library, entries)) if period else None

    def answer(asked: str) -> Answer:
        seen, words = parts_asked(clean_sentence(asked) if said else asked, said, boxes)
        if words and not said and not searcher.has_speech(entries):
            log.warning(NO_SPEECH, library)
            seen, words = asked, ""
        if not words:
            hits = searcher.hits(entries, searcher.question(seen, picture, exclude), top, region, options, spans)
        elif exclude and not (seen or picture):
            raise InputError("--exclude is about the picture. Describe that too, and put the words in quotation marks.")
        else:
            shown = searcher.question(seen, picture, exclude) if seen or picture else None
            hits = searcher.spoken_hits(entries, words, shown, top, region, options, spans)
        if boxes and every and not words:
            hits = searcher.instances(hits, seen, region)
        elif boxes:
            hits = [Hit(hit.entry, searcher.boxed(hit, seen, region)) for hit in hits]
            hits = list(compress(hits, are_distinct([hit.moment for hit in hits])))
        starts = library_starts(searcher.library, [hit.entry for hit in hits])
        moments = [stamped(hit.moment, starts[hit.entry]) for hit in hits]
        return Answer(" ".join(asked.split()), bool(hits) and hits[0].moment.score >= threshold, tuple(moments))

    answers = list(map(answer, sentences))
    if saving and any(found.moments for found in answers):
        saving.write(answers)
    return answers[0] if isinstance(sentence, str) else answers
