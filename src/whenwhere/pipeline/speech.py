"""Moments at which a phrase is said, in one video or in a library."""

import heapq
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from whenwhere.core.cache import Cache
from whenwhere.core.errors import InputError
from whenwhere.core.paths import is_features
from whenwhere.core.results import Moment
from whenwhere.core.spans import coverage
from whenwhere.core.transcript import Transcript
from whenwhere.encoders.sentences import load_sentence_encoder
from whenwhere.pipeline.phrases import Match, Phrase
from whenwhere.store.library import Entry, Library
from whenwhere.store.library_speech import LibrarySpeech
from whenwhere.store.library_view import LibraryView
from whenwhere.store.speech_index import SpeechIndex
from whenwhere.store.transcripts import SpeechSettings, subtitles, transcribe
from whenwhere.video.subtitles import subtitle_files

log = logging.getLogger(__name__)

NO_SPEECH = "%s has no speech, so the words in quotation marks are looked for in the picture."
_ROUNDING = 1e-4
_QUOTED = re.compile(r'(?<!\w)["“„«「]([^"“”„«»「」]*\w[^"“”„«»「」]*)["”“»」]')
_SPEAKING = re.compile(
    r"\b(?:(?:and|while|who|as)\s+)?(?:(?:he|she|they|someone|somebody)\s+)?(?:says?|said|saying)\W*$"
)


def split_quoted(sentence: str) -> tuple[str, str]:
    """What a sentence asks to see, and the words that it has in quotation marks. Either may be empty."""
    parts = _QUOTED.split(sentence)
    if len(parts) == 1:
        return sentence, ""
    seen = " ".join(" ".join([*(_SPEAKING.sub("", part) for part in parts[:-1:2]), parts[-1]]).split())
    return seen.strip(" ,:.") if any(map(str.isalnum, seen)) else "", " ".join(" ".join(parts[1::2]).split())


def video_transcript(path: Path, settings: SpeechSettings) -> Transcript | None:
    """From subtitles if there are any, and otherwise transcribed. None if there is no sound either."""
    files = subtitle_files([path], settings.language)[path]
    if is_features(path) and not files:
        return None
    return subtitles(path, files, settings.language) or transcribe(path, settings)


def said_in_video(video: str, transcript: Transcript, said: str, top: int, floor: float = 0) -> list[Moment]:
    encoder = load_sentence_encoder() if transcript.words else None
    index = SpeechIndex.of(transcript, encoder, Cache())
    return [_moment(video, transcript, match) for match in Phrase(said, encoder).matches(index, top, floor)]


def said_in_library(
    library: Library,
    entries: Sequence[Entry],
    said: str,
    top: int,
    floor: float = 0,
    keeps: Callable[[Entry, Moment], bool] | None = None,
) -> list[tuple[Entry, Moment]]:
    """The best `top` moments that `keeps` allows, best first."""
    store, encoder = LibrarySpeech(library), load_sentence_encoder()
    embedded = store.encoders()
    _announce_gaps(store, entries, embedded, encoder.identity if encoder else None)
    view, owners = LibraryView(library), {entry.digest: entry for entry in entries}
    digests = [digest for digest in owners if digest in embedded]
    with_meaning = {digest for digest in digests if encoder and embedded[digest] == encoder.identity}
    phrase = Phrase(said, encoder if with_meaning else None)
    best: list[tuple[Entry, Moment]] = []
    for digest, index in store.indexes(digests):
        if digest not in with_meaning:
            index = index._replace(passages=index.passages[:0])
        least = best[-1][1].score - _ROUNDING if len(best) == top else floor
        matches = phrase.matches(index, len(index.edges) if keeps else top, least)
        if matches and not view.is_stale(entry := owners[digest]) and (transcript := store.transcript(digest)):
            found = [(entry, _moment(str(entry.path), transcript, match)) for match in matches]
            found = [both for both in found if not keeps or keeps(*both)]
            best = heapq.nsmallest(top, best + found, key=lambda both: (-both[1].score, both[1].video, both[1].start))
    return best


def _announce_gaps(
    store: LibrarySpeech, entries: Sequence[Entry], embedded: dict[str, str], encoder: str | None
) -> None:
    recordings, remedy = store.recordings(), f"`whenwhere index --library {store.library.folder}"
    unheard = [
        e
        for e in entries
        if e.digest not in embedded and (e.digest not in recordings or recordings[e.digest].has_sound)
    ]
    if not any(entry.digest in embedded for entry in entries):
        raise InputError(f"None of these videos has a transcript. Add subtitles, or run {remedy} --speech`.")
    if unheard:
        log.warning(
            "%d videos have no transcript, such as %s. Run %s --speech`.", len(unheard), unheard[0].path, remedy
        )
    if encoder and (plain := sum(embedded.get(entry.digest, encoder) != encoder for entry in entries)):
        log.warning("%d videos are searched by their words, and not by meaning. Run %s`.", plain, remedy)


def also_shown(moment: Moment, edges: Sequence[float] | np.ndarray, scores: Sequence[float] | np.ndarray) -> Moment:
    """With the lower of its own score and the mean of a picture's score curve while it lasts."""
    weights = coverage(np.asarray(edges), (moment.start, moment.end)) * np.diff(edges) if len(scores) else np.zeros(0)
    shown = float(weights @ np.asarray(scores) / weights.sum()) if weights.any() else 0.0
    return replace(moment, score=round(min(moment.score, shown), 4))


def capped[Found](found: list[Found], top: int, every: bool) -> list[Found]:
    if every and len(found) > top:
        log.warning("Only the best %d matches are given, and there are more.", top)
    return found[:top]


def boxed_while_said(moment: Moment, tube: Moment) -> Moment:
    """The tube's boxes within the moment, whose ends stay on its words."""
    boxes = tuple(box for box in tube.boxes if moment.start - 0.05 <= box[0] < moment.end)
    return replace(moment, boxes=boxes, subject_found=bool(boxes))


def _moment(video: str, transcript: Transcript, match: Match) -> Moment:
    text, start, end = transcript.line(match.first, match.last)
    return Moment(video, start, end, round(match.score, 4), text=text)
