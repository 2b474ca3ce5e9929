"""What is asked, and a score for it that compares across videos. This is ours, not the paper's."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from whenwhere.core.features import bank_statistics, unit
from whenwhere.models.moment.adapter import PLACES, QueryAdapter, stretched
from whenwhere.models.moment.temporal_map import WINDOW_STEPS, TemporalMap

_EVEN_LEAD, _SLOPE = 0.7, 1.3
_EVEN_LIKENESS, _LIKENESS_SLOPE = 0.78, 20.0
_BEST_OF_MANY = 0.65
"""The best of many steps, in the best of many spans, is this much better than a step by chance alone."""
_PICTURE_SCALE = 0.25
"""Pictures resemble each other far more sharply than they resemble sentences."""

Dot = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class QueryEmbedding:
    """Unit vectors, [D]: a sentence, an example picture or both, and perhaps a phrase to exclude."""

    bank: np.ndarray
    """[K, D], the bank of everyday sentences."""
    sentence: np.ndarray | None = None
    picture: np.ndarray | None = None
    excluded: np.ndarray | None = None
    prompted: np.ndarray | None = None
    """The sentence put another way, which steadies the score."""
    shift: np.ndarray | float = 0
    place: np.ndarray | None = None
    """What adapters add to the sentence's vector, and to the relevance along a short video."""
    text: str = ""

    def adapted(self, adapter: QueryAdapter) -> "QueryEmbedding":
        assert self.sentence is not None
        shift, place = np.split(adapter.predict(self.sentence), [-PLACES])
        return replace(self, shift=self.shift + shift, place=place + (0 if self.place is None else self.place))

    @property
    def vector(self) -> np.ndarray:
        """The one vector by which the prior finds spans."""
        vector = self.bank.mean(axis=0) / 2 if self.sentence is None else self.sentence
        return vector + self.shift + (0 if self.picture is None else _PICTURE_SCALE * self.picture)

    def relevance(self, video: TemporalMap) -> np.ndarray:
        """[T] with mean zero: similarity to the query, in units of the bank's deviation.

        Half the bank's mean is taken off the query, because some frames (titles, faces) resemble every sentence.
        """
        scores = video.vectors @ (self.vector - self.bank.mean(axis=0) / 2) / video.spread.mean()
        scores = scores.astype(np.float64) - self._penalty(video.vectors.dot, video.spread)
        if self.place is not None and len(video) < WINDOW_STEPS:
            scores += stretched(self.place, len(video))
        return scores - scores.mean()

    def log_odds(self, vectors: np.ndarray) -> np.ndarray:
        """[...], that the answer is in steps whose features are [..., D]. Nothing else in the video enters."""
        vectors = unit(vectors)
        return self.odds_by(vectors.dot, *bank_statistics(vectors, self.bank))

    def odds_by(self, dot: Dot, bar: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """The same, given a way to multiply the steps by a vector, and their `bank_statistics`."""
        odds = []
        if self.sentence is not None:
            wording = self.sentence if self.prompted is None else unit(self.sentence + self.prompted)
            odds.append(_SLOPE * ((dot(wording + self.shift) - bar) / spread - _EVEN_LEAD))
        if self.picture is not None:
            odds.append(_LIKENESS_SLOPE * (dot(self.picture) - _EVEN_LIKENESS))
        mean = odds[0] if len(odds) == 1 else (odds[0] + odds[1]) / 2
        return mean if self.excluded is None else mean - self._penalty(dot, spread)

    def span_odds(self, vectors: np.ndarray) -> float:
        """The same for a span of [T, D] unit vectors: half from its steps pooled, half from the best of them."""
        return float(self.log_odds(vectors.sum(axis=0)) + self.log_odds(vectors).max()) / 2 - _BEST_OF_MANY

    def _penalty(self, dot: Dot, spread: np.ndarray) -> np.ndarray | float:
        """[...], for steps that show what the excluded phrase says and the sentence does not."""
        if self.excluded is None:
            return 0
        typical = self.bank.mean(axis=0)
        wanted = np.zeros_like(typical) if self.sentence is None else unit(self.sentence - typical)
        unwanted = self.excluded - typical - (self.excluded - typical) @ wanted * wanted
        return 3 * (dot(unwanted) / spread - 0.5).clip(min=0)
