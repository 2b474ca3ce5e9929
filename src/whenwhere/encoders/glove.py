"""GloVe word vectors, read from the published text files."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from whenwhere.core.errors import InputError

_COMMON_WORDS = 50_000


def split_words(sentence: str) -> list[str]:
    return re.findall(r"[^\W_]+", sentence.lower())


class WordVectors:
    """An out-of-vocabulary word gets the mean of the table."""

    def __init__(self, words: list[str], table: np.ndarray) -> None:
        self.words, self.table = words, table
        self._rows = {word: row for row, word in enumerate(words)}
        self._unknown = table.mean(axis=0, dtype=np.float32)

    def __call__(self, sentence: str) -> np.ndarray:
        """[L, D]."""
        rows = [self._rows.get(word) for word in split_words(sentence)]
        return np.stack([self._unknown if row is None else self.table[row] for row in rows], dtype=np.float16)

    def joined(self, other: WordVectors) -> WordVectors:
        """These vectors, and the other's for words that these lack."""
        new = [row for row, word in enumerate(other.words) if word not in self._rows]
        return WordVectors(self.words + [other.words[row] for row in new], np.vstack([self.table, other.table[new]]))

    def unknown(self, sentences: Iterable[str]) -> list[str]:
        return sorted({word for sentence in sentences for word in split_words(sentence)} - self._rows.keys())


def read_glove(file: Path, sentences: Iterable[str]) -> WordVectors:
    """The vectors of the sentences' words, and of the file's first (commonest) words for later sentences."""
    needed = {word for sentence in sentences for word in split_words(sentence)}
    found: dict[str, np.ndarray] = {}
    number, width = 0, 0
    try:
        with file.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                word = line.partition(" ")[0]
                if (number <= _COMMON_WORDS or word in needed) and split_words(word) == [word]:
                    values = line.rstrip().split(" ")[1:]
                    width = width or (len(values) if len(values) > 1 else 0)  # One value: a word2vec header.
                    if len(values) == width:  # More: an entry of several words, as glove.840B has.
                        found.setdefault(word, np.array(values, np.float16))
                    elif len(values) < width:
                        raise ValueError(f"{len(values)} numbers where other lines have {width}")
    except (OSError, ValueError) as error:
        raise InputError(f"{file}, line {number}: not GloVe text ({error}). Name the unzipped .txt file.") from error
    if not needed & found.keys():
        raise InputError(f"{file} has none of the sentences' words. Name a GloVe .txt file in their language.")
    return WordVectors(list(found), np.stack(list(found.values())))
