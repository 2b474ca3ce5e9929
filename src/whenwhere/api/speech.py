"""What is said."""

import re

from whenwhere.api.arguments import check_exists, path
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath
from whenwhere.core.transcript import Transcript
from whenwhere.pipeline.speech import video_transcript
from whenwhere.store.library import Library
from whenwhere.store.library_speech import LibrarySpeech
from whenwhere.store.transcripts import SpeechSettings


def speech_settings(model: str | None, language: str | None) -> SpeechSettings:
    if language and not re.fullmatch(r"[a-z]{2,3}", language := language.strip().lower()):
        raise InputError(f"--language is {language!r}. Give a code, such as en, de or zh.")
    return SpeechSettings(model, language or None)


def transcript(
    video: StrPath, *, library: StrPath | None = None, speech_model: str | None = None, language: str | None = None
) -> Transcript | None:
    """A video's timed words, from its subtitles or else by transcribing it. None if it has neither those nor sound.

    With a `library`, they are the ones stored there, or None: nothing is transcribed, and the video may be offline.
    """
    if library is not None:
        opened = Library(path(library))
        return LibrarySpeech(opened).transcript(opened.under(path(video))[0].digest)
    check_exists(path(video))
    return video_transcript(path(video), speech_settings(speech_model, language))
