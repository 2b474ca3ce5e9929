"""What is said in a video, word by word."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

UNSPACED = "\u0e00-\u0eff\u0f00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese put no space between words. Each letter counts as one."""
_WORD = re.compile(rf"\s*[^\w\s]*[{UNSPACED}][^\w\s]*|\s*[^\s{UNSPACED}]+")
_SOUND = re.compile(r"\[[^\]]*\]?|\([^)]*\)?|（[^）]*）?|\*[^*]*\*|[♪♫🎵🎶]")
_SENTENCE_END = re.compile(r"[.?!…。？！؟।][\"'”’»」]?$")
_PAUSE_SECONDS = 1.0
_LINE_WORDS = 24
"""A longer sentence is split, as is all of a transcript without punctuation."""


class Word(NamedTuple):
    text: str
    """With its punctuation, and the space before it."""
    start: float
    end: float


class Line(NamedTuple):
    """A sentence, or part of a long one."""

    text: str
    start: float
    end: float


@dataclass(frozen=True)
class Transcript:
    """Words in time order, in seconds from the first frame."""

    words: tuple[Word, ...]
    source: str
    """A subtitle file's name, `embedded subtitles`, or the model that transcribed the sound."""

    @property
    def text(self) -> str:
        return _joined(self.words)

    def lines(self) -> list[Line]:
        return [self.line(first, last) for first, last in self.line_ranges()]

    def line(self, first: int, last: int) -> Line:
        """The words from index `first` up to `last`."""
        words = self.words[first:last]
        return Line(_joined(words), words[0].start, max(word.end for word in words))

    def line_ranges(self) -> list[tuple[int, int]]:
        """The first word of each line, and the word after its last."""
        words, first = self.words, 0
        ranges: list[tuple[int, int]] = []
        for last, word in enumerate(words, 1):
            if last == len(words) or _SENTENCE_END.search(word.text) or words[last].start - word.end > _PAUSE_SECONDS:
                parts = -((first - last) // _LINE_WORDS)
                edges = [first + (last - first) * part // parts for part in range(parts + 1)]
                ranges += pairwise(edges)
                first = last
        return ranges


def spoken_words(text: str) -> Iterator[re.Match[str]]:
    """The words of a caption, with their places in it. Descriptions of sounds, such as "[Music]", are not words."""
    text = _SOUND.sub(lambda sound: " " * len(sound[0]), text)
    return (word for word in _WORD.finditer(text) if any(map(str.isalnum, word[0])))


def word_text(word: re.Match[str]) -> str:
    """One of `spoken_words`, with at most one space before it."""
    return " " * word[0][0].isspace() + word[0].lstrip()


def _joined(words: Sequence[Word]) -> str:
    return "".join(word.text for word in words).strip()
