"""Where a phrase is said in one transcript: by its letters, and by its meaning."""

from typing import NamedTuple

import numpy as np

from whenwhere.encoders.sentences import SentenceEncoder
from whenwhere.store.speech_index import SpeechIndex, letter_codes, plain_letters

FOUND = 0.5
_EDIT_SHARE, _EXACT_LETTERS = 0.4, 3
"""A match may have this many edits for each letter past the first few, so that a short word must be exact."""
_TRIGRAM_SHARE = 0.3
"""Only stretches that hold this share of the phrase's trigrams are aligned with it."""
_COSINES, _COSINE_SCORES = (0.0, 0.5, 1.0), (0.0, FOUND, 0.75)
"""Meaning never scores as much as the same words. The middle was chosen on model-written paraphrases."""


class Match(NamedTuple):
    score: float
    first: int
    last: int
    """The index of the word after the match."""


class Phrase:
    def __init__(self, text: str, encoder: SentenceEncoder | None) -> None:
        self.letters = letter_codes(plain_letters(text))
        self.vector = encoder.encode([text])[0].astype(np.float32) if encoder else None
        self._trigrams = np.zeros(2**16, np.int8)
        self._trigrams[_trigram_hashes(self.letters)] = 1

    def matches(self, index: SpeechIndex, top: int, floor: float = 0) -> list[Match]:
        """The best `top` that do not overlap, best first. Where the words are found, they decide the span."""
        worded, (firsts, lasts) = self._by_letters(index), index.passages.T
        meaning = np.zeros(len(firsts))
        if self.vector is not None and len(firsts):
            meaning = np.interp(index.vectors.astype(np.float32) @ self.vector, _COSINES, _COSINE_SCORES)
        found = [
            match._replace(score=float(meaning[(firsts < match.last) & (lasts > match.first)].max(initial=match.score)))
            for match in _apart([match for match in worded if match.score >= FOUND], len(worded))
        ]
        others = [match for match in worded if floor <= match.score < FOUND]
        others += _ranked(meaning * (meaning >= floor), firsts, lasts)
        kept = _apart([*found, *sorted(others, key=lambda match: -match.score)], len(found) + top)
        return sorted((match for match in kept if match.score >= floor), key=lambda m: (-m.score, m.first))[:top]

    def _by_letters(self, index: SpeechIndex) -> list[Match]:
        """Approximate string matching (Sellers, 1980), with both ends on word boundaries."""
        words = self._likely_words(index)
        if not len(words):
            return []
        lengths = np.diff(index.edges)[words]
        edges = np.append(0, lengths.cumsum())
        text = index.letters[np.repeat(index.edges[words] - edges[:-1], lengths) + np.arange(edges[-1])]
        edits, firsts = _edit_distances(self.letters, text, edges)
        is_whole = words - words[firsts.clip(max=len(words) - 1)] == np.arange(len(words)) - firsts
        is_whole &= firsts <= np.arange(len(words))
        scores = 1 - (1 - FOUND) * edits / max(_EDIT_SHARE * (len(self.letters) - _EXACT_LETTERS), 0.5)
        return _ranked(scores[is_whole], words[firsts[is_whole]], words[is_whole] + 1)

    def _likely_words(self, index: SpeechIndex) -> np.ndarray:
        """The indices of the words in and around stretches that are worth aligning."""
        size = len(self.letters)
        if size < 3 or len(index.letters) <= size:
            return np.arange(len(index.edges) - 1)
        total = np.append([0], self._trigrams[_trigram_hashes(index.letters)].cumsum(dtype=np.int32))
        starts = np.flatnonzero(total[size - 2 :] - total[: 2 - size] >= _TRIGRAM_SHARE * (size - 2))
        near = np.searchsorted(starts, [index.edges[:-1] - 3 * size // 2, index.edges[1:] + size // 2])
        return np.flatnonzero(near[1] > near[0])


def _edit_distances(phrase: np.ndarray, text: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each word of the text: the fewest edits that make the phrase of words that end with it, and their first.

    Each cell holds edits times `unit` plus the first word, so that one minimum carries both.
    """
    unit = len(edges)
    insertions = np.arange(len(text) + 1) * unit
    row = np.full(len(text) + 1, 2**60)
    row[edges] = np.arange(len(edges))
    row = np.minimum.accumulate(row - insertions) + insertions
    for letter in phrase:
        above, row = row, row + unit
        row[1:] = np.minimum(row[1:], above[:-1] + unit * (text != letter))
        row = np.minimum.accumulate(row - insertions) + insertions
    return np.divmod(row[edges[1:]], unit)


def _trigram_hashes(letters: np.ndarray) -> np.ndarray:
    return letters[:-2] * np.uint16(1369) + letters[1:-1] * np.uint16(37) + letters[2:]


def _ranked(scores: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> list[Match]:
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]
    return list(map(Match, scores[order].tolist(), firsts[order].tolist(), lasts[order].tolist(), strict=True))


def _apart(matches: list[Match], top: int) -> list[Match]:
    """The first `top` that share no word with an earlier one."""
    kept: list[Match] = []
    taken: set[int] = set()
    for match in matches:
        if len(kept) == top:
            break
        if taken.isdisjoint(words := range(match.first, match.last)):
            kept.append(match)
            taken.update(words)
    return kept
