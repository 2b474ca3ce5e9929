"""A transcript in the form that is searched: its letters end to end, and an embedding of each passage."""

import json
import re
import unicodedata
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from whenwhere.core.cache import Cache
from whenwhere.core.transcript import Transcript
from whenwhere.encoders.sentences import SentenceEncoder

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_NUMBERS = [*_UNITS.split(), "seventeen", "eighteen", "nineteen"]
_NUMBERS += [
    tens + unit
    for tens in ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
    for unit in ["", *_NUMBERS[1:10]]
]
_PAIR_GAP_SECONDS = 3.0
"""Two lines further apart than this are not one thought."""


class SpeechIndex(NamedTuple):
    letters: np.ndarray
    """[C] uint16, the codes of `plain_letters`."""
    edges: np.ndarray
    """[W + 1] int32, where each word's letters start."""
    passages: np.ndarray
    """[P, 2] int32, the word ranges of each line and of each two lines in a row."""
    vectors: np.ndarray
    """[P, D] float16. P is 0 without a sentence encoder."""

    @classmethod
    def of(cls, transcript: Transcript, encoder: SentenceEncoder | None, cache: Cache | None = None) -> SpeechIndex:
        words, plain = transcript.words, [plain_letters(word.text) for word in transcript.words]
        passages = transcript.line_ranges() if encoder else []
        passages += [
            (a, d) for (a, b), (c, d) in pairwise(passages) if words[c].start - words[b - 1].end < _PAIR_GAP_SECONDS
        ]
        texts = [transcript.line(*passage).text for passage in passages]
        vectors = np.zeros((0, 1), np.float16)
        if encoder and texts:
            embed = partial(encoder.encode, texts)
            vectors = cache.remember(json.dumps([encoder.identity, texts]), embed) if cache else embed()
        return cls(
            letter_codes("".join(plain)),
            np.cumsum([0, *map(len, plain)], dtype=np.int32),
            np.array(passages, np.int32).reshape(-1, 2),
            vectors,
        )

    @classmethod
    def from_bytes(cls, letters: bytes, edges: bytes, passages: bytes, vectors: bytes) -> SpeechIndex:
        ranges = np.frombuffer(passages, np.int32).reshape(-1, 2)
        embedded = np.frombuffer(vectors, np.float16).reshape(len(ranges), -1 if vectors else 1)
        return cls(np.frombuffer(letters, np.uint16), np.frombuffer(edges, np.int32), ranges, embedded)


@lru_cache(maxsize=2**16)
def plain_letters(text: str) -> str:
    """Without case, accents, punctuation or spaces, on which transcripts differ. Numbers below 100 are spelt out."""
    text = unicodedata.normalize("NFKD", text.casefold())
    text = re.sub(r"(?<![0-9.,])[0-9]{1,2}(?![.,]?[0-9])", lambda number: _NUMBERS[int(number[0])], text)
    return "".join(c for c in text if unicodedata.category(c)[0] in "LNM" and not "\u0300" <= c <= "\u036f")


def letter_codes(letters: str) -> np.ndarray:
    return np.frombuffer(letters.encode("utf-32-le"), np.uint32).astype(np.uint16)
