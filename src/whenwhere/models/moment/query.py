"""A query as vectors, and the log-odds that a step shows it. This is ours, not the paper's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whenwhere.core.features import bank_statistics, unit
from whenwhere.models.moment.adapter import PLACES, QueryAdapter, stretched
from whenwhere.models.moment.prior import Weights
from whenwhere.models.moment.temporal_map import WINDOW_STEPS, TemporalMap
from whenwhere.models.moment.terms import Curves

_SAME_SUBJECT, _PICTURE_SLOPE = 0.75, 20.0
"""Pictures of one subject have about this cosine similarity or more, and unrelated ones about 0.2 less."""
_PICTURE_SCALE = 0.25
"""Similarities between pictures vary about four times as much as those between a picture and a sentence."""

COMPETITION = 0.9
"""The weight of an event's alternatives. At 1 its log-odds would be those of a softmax among them."""

Dot = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class QueryEmbedding:
    """Unit vectors, [D]: a sentence, an example picture or both."""

    bank: np.ndarray
    """[K, D], the query bank."""
    weights: Weights
    """Of the `step_terms`."""
    sentence: np.ndarray | None = None
    picture: np.ndarray | None = None
    opposite: np.ndarray | None = None
    """The sentence with its verb reversed in time."""
    shift: np.ndarray | float = 0
    place: np.ndarray | None = None
    """What adapters add to the sentence's vector, and to the relevance along a short video."""
    term: np.ndarray | None = None
    """[D + 1], the weights and bias that event adapters add to a step's log-odds."""
    alternatives: tuple[tuple[QueryEmbedding, ...], float] = ((), 0)
    """The other events of an adapter's list, and the weight of their log-sum-exp in this one's log-odds."""
    text: str = ""
    rarity: float = 0
    """See `wording.rarity`."""

    def adapted(self, adapter: QueryAdapter) -> QueryEmbedding:
        assert self.sentence is not None
        shift, place = np.split(adapter.predict(self.sentence), [-PLACES])
        return replace(self, shift=self.shift + shift, place=place + (0 if self.place is None else self.place))

    def with_term(self, term: np.ndarray) -> QueryEmbedding:
        return replace(self, term=term if self.term is None else self.term + term)

    @property
    def centred(self) -> np.ndarray:
        assert self.sentence is not None
        return self.sentence - self.bank.mean(axis=0)

    def unadapted(self) -> QueryEmbedding:
        return replace(self, shift=0, place=None, term=None, alternatives=((), 0))

    def curves(self, video: TemporalMap, gain: np.ndarray | float = 0) -> Curves:
        """In units of the bank's deviation. `gain` is what later stages add to the steps' log-odds.

        By the first stage alone, plain similarity ranks a video's steps better than their log-odds do.
        """
        deviation = video.deviation.mean()
        if np.any(gain) or self.term is not None:
            scores = (self.step_odds(video) + gain) / (
                self.weights.get("similarity", 0) * deviation or self.weights["lead"]
            )
        else:
            vector = self.shift + (0 if self.sentence is None else self.sentence - self.bank.mean(axis=0) / 2)
            vector = vector + (0 if self.picture is None else _PICTURE_SCALE * self.picture)
            scores = video.vectors @ vector / deviation
        scores = scores.astype(np.float64)
        if self.place is not None and len(video) < WINDOW_STEPS:
            scores += stretched(self.place, len(video))
        if self.opposite is None or self.sentence is None:
            return Curves(scores - scores.mean(), np.zeros(len(video)))
        return Curves(scores - scores.mean(), video.vectors @ unit(self.sentence - self.opposite) / deviation)

    def step_odds(self, video: TemporalMap) -> np.ndarray:
        """[T], the log-odds that each step shows the query."""
        return self.odds_by(video.vectors.dot, video.level, video.deviation)

    def log_odds(self, vectors: np.ndarray) -> np.ndarray:
        """The same, for [..., D] embeddings. If `sentence` is a [K, D] stack, [K, ...]."""
        vectors = unit(vectors)
        return self.odds_by(lambda vector: np.inner(vector, vectors), *bank_statistics(vectors, self.bank))

    def odds_by(self, dot: Dot, level: np.ndarray, deviation: np.ndarray) -> np.ndarray:
        """The same, given a way to multiply the steps by a vector, and their `bank_statistics`."""
        odds = []
        if self.sentence is not None:
            terms = self.step_terms(dot, level, deviation)
            odds.append(sum(weight * terms[name]() for name, weight in self.weights.items()))
        if self.picture is not None:
            odds.append(_PICTURE_SLOPE * (dot(self.picture) - _SAME_SUBJECT))
        return np.asarray(sum(odds) / len(odds)) + (0 if self.term is None else dot(self.term[:-1]) + self.term[-1])

    def step_terms(self, dot: Dot, level: np.ndarray, deviation: np.ndarray) -> dict[str, Callable[[], Any]]:
        """Only `lead` suits any encoder. The weights of the others are fitted for each.

        Half the bank's mean is taken off the sentence, because some frames (titles, faces) resemble every sentence.
        """
        assert self.sentence is not None
        sentence, typical = self.sentence, self.bank.mean(axis=0)
        return {
            "similarity": lambda: dot(sentence + self.shift - typical / 2),
            "lead": lambda: (dot(sentence + self.shift) - level) / deviation,
            "level": lambda: level,
            "deviation": lambda: deviation,
            "rarity": lambda: self.rarity,
            "bias": lambda: 1.0,
        }
