"""What is said."""

import re
from collections.abc import Sequence

from whenwhere.api.arguments import check_exists, path
from whenwhere.api.inputs import VideoLike, video_path
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath
from whenwhere.core.sample import clean_sentence
from whenwhere.core.transcript import Transcript
from whenwhere.pipeline.searching import Hit
from whenwhere.pipeline.speech import said_in_library, split_quoted, video_transcript
from whenwhere.store.library import Entry, Library
from whenwhere.store.library_speech import LibrarySpeech
from whenwhere.store.transcripts import SpeechSettings


def speech_settings(model: str | None, language: str | None) -> SpeechSettings:
    if language and not re.fullmatch(r"[a-z]{2,3}", language := language.strip().lower()):
        raise InputError(f"--language is {language!r}. Give a code, such as en, de or zh.")
    return SpeechSettings(model, language or None)


def parts_asked(sentence: str, said: bool, boxes: bool = False) -> tuple[str, str]:
    """What is to be seen, and what is to be said. Either may be empty."""
    seen, words = ("", sentence) if said else split_quoted(sentence)
    if boxes and words and not seen:
        raise InputError('--boxes needs a subject. Name it, and quote the words: a woman says "hello".')
    return seen, words


def said_hits(library: Library, entries: Sequence[Entry], phrase: str, top: int, floor: float = 0) -> list[Hit]:
    """Where a phrase is said in these videos of a library, best first."""
    return [Hit(*both) for both in said_in_library(library, entries, clean_sentence(phrase), top, floor)]


def transcript(
    video: VideoLike, *, library: StrPath | None = None, speech_model: str | None = None, language: str | None = None
) -> Transcript | None:
    """A video's timed words, from its subtitles or else by transcribing it. None if it has neither those nor sound.

    With a `library`, they are the ones stored there, or None: nothing is transcribed, and the video may be offline.
    """
    if library is not None:
        opened = Library(path(library))
        return LibrarySpeech(opened).transcript(opened.under(video_path(video))[0].digest)
    check_exists(file := video_path(video))
    return video_transcript(file, speech_settings(speech_model, language))
