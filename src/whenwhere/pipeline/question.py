"""Several queries that are answered together, and how they bear on each other. This is ours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.models.moment.temporal_map import TemporalMap
from whenwhere.models.moment.wording import actors


class Question(NamedTuple):
    queries: Sequence[QueryEmbedding]
    none: Sequence[QueryEmbedding] = ()
    """What the footage shows when nothing happens."""
    excluded: QueryEmbedding | None = None

    def all(self) -> list[QueryEmbedding]:
        """The order of the rows of [A, T] log-odds. What was asked comes before the alternatives that a model knows."""
        return [*self.asked(), *self._alternatives().values()]

    def asked(self) -> list[QueryEmbedding]:
        return [*self.queries, *self.none, *filter(None, [self.excluded])]

    def _alternatives(self) -> dict[str, QueryEmbedding]:
        return {other.text: other for query in self.queries for other in query.alternatives[0]}

    def best_odds(self, video: TemporalMap) -> np.ndarray:
        """[T], by the first stage."""
        return np.max([query.step_odds(video) for query in self.queries], axis=0)

    def compete(self, odds: np.ndarray) -> np.ndarray:
        """[Q, T] log-odds by a softmax among alternatives: the actions of one subject, and the `none` phrases.

        Different subjects, and a sentence that asks only whether its subject is there, can hold at the same time.
        """
        rows = {text: len(self.asked()) + number for number, text in enumerate(self._alternatives())}
        own, none = odds[: len(self.queries)].copy(), odds[len(self.queries) : len(self.queries) + len(self.none)]
        for number, (alternatives, weight) in enumerate(query.alternatives for query in self.queries):
            if alternatives:
                own[number] -= weight * np.logaddexp.reduce(odds[[rows[other.text] for other in alternatives]])
        subjects, result = actors([query.text for query in self.queries]), own.copy()
        for number, subject in enumerate(subjects):
            others = [n for n, other in enumerate(subjects) if subject is not None and other == subject and n != number]
            result[number] -= np.logaddexp.reduce([np.zeros(odds.shape[1]), *own[others], *none])
        return result
