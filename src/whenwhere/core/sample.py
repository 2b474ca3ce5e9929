"""One row of a data set."""

from dataclasses import dataclass
from pathlib import Path

from whenwhere.core.errors import InputError
from whenwhere.core.results import Box, Region
from whenwhere.core.spans import Span

MAX_SENTENCE_CHARACTERS = 5000


@dataclass(frozen=True)
class Sample:
    """A sentence about a video, with its true windows and boxes when they are known."""

    video: str
    """The video as its row names it."""
    query: str
    path: Path
    """A video, a folder of frames, a feature file, or `FILE.hdf5/KEY`."""
    windows: tuple[Span, ...] = ()
    boxes: tuple[Box, ...] = ()
    duration: float | None = None
    segment: Span | None = None
    """The part of the video that the row is about. Times still count from the video's start."""
    region: Region | None = None
    """The part of the frame to look at."""
    absent: bool = False
    """A label which says that the sentence describes nothing in the video, or in the segment."""
    is_question: bool = False
    qid: str | None = None
    row: int = 0
    """The row's position in its file, from 0."""
    place: str = ""
    """The same for messages, such as "line 3"."""


def clean_sentence(sentence: str) -> str:
    """The sentence with its white space folded. Refuses one with no words, or too many."""
    if not isinstance(sentence, str):
        raise InputError(f"A sentence must be text, not {type(sentence).__name__}.")
    if len(sentence) > MAX_SENTENCE_CHARACTERS:
        raise InputError(f"The sentence has {len(sentence):,} characters. Shorten it to {MAX_SENTENCE_CHARACTERS:,}.")
    if not any(character.isalnum() for character in sentence):
        raise InputError('The sentence has no words. Describe what to find, such as "a dog jumps".')
    return " ".join(sentence.encode(errors="replace").decode().split())
