"""Several queries that are answered together, and how they bear on each other. This is ours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.models.moment.temporal_map import TemporalMap
from whenwhere.models.moment.wording import asks_presence, subject_and_predicate


class Question(NamedTuple):
    queries: Sequence[QueryEmbedding]
    none: Sequence[QueryEmbedding] = ()
    """What the footage shows when nothing happens."""
    excluded: QueryEmbedding | None = None

    def all(self) -> list[QueryEmbedding]:
        """The order of the rows of [A, T] log-odds."""
        return [*self.queries, *self.none, *filter(None, [self.excluded])]

    def best_odds(self, video: TemporalMap) -> np.ndarray:
        """[T], by the first stage."""
        return np.max([query.step_odds(video) for query in self.queries], axis=0)

    def compete(self, odds: np.ndarray) -> np.ndarray:
        """[Q, T] log-odds by a softmax among alternatives: the actions of one subject, and the `none` phrases.

        Different subjects, and a sentence that asks only whether its subject is there, can hold at the same time.
        """
        parts = [subject_and_predicate(query.text) for query in self.queries]
        actors = [None if asks_presence(predicate) else subject for subject, predicate in parts]
        none, own = odds[len(parts) : len(parts) + len(self.none)], odds[: len(parts)].copy()
        for number, actor in enumerate(actors):
            others = [n for n, other in enumerate(actors) if actor is not None and other == actor and n != number]
            own[number] -= np.logaddexp.reduce([np.zeros(odds.shape[1]), *odds[others], *none])
        return own
