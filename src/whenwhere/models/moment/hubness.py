"""A domain's own query bank, which takes hubness out of its footage. This is ours.

A hub is a picture that resembles many of a domain's sentences, and so wins queries that are not about it. As in
querybank normalisation (QB-Norm), a step's log-odds lose log Σ_k exp(o_k + a_k) over the bank. The offsets
a_k are Sinkhorn potentials, with which each sentence claims an equal share of the footage.
"""

from typing import NamedTuple

import numpy as np

from whenwhere.core.features import log_sum_exp, unit
from whenwhere.models.moment.query import QueryEmbedding

_ALIKE = (0.35, 0.6)
"""Centred cosine similarities to the bank's nearest sentence, between which a query takes none to all of the term."""
_SINKHORN_ROUNDS = 20
_FLOOR_PERCENTILE = 1
"""A picture that is like nothing in the bank, such as a blank one, gains no more than the domain's plainest do."""


class Normaliser(NamedTuple):
    offsets: np.ndarray
    """[K], with which the domain's mean hubness is zero."""
    floor: np.ndarray

    @classmethod
    def fit(cls, odds: np.ndarray) -> Normaliser:
        """To the [K, N] log-odds of the bank's sentences on the domain's footage."""
        offsets, hubness = np.zeros(len(odds)), np.zeros(odds.shape[1])
        for _ in range(_SINKHORN_ROUNDS):
            offsets = -log_sum_exp((odds - hubness).T)
            hubness = log_sum_exp(odds + offsets[:, None])
        floor = np.percentile(hubness, _FLOOR_PERCENTILE)
        return cls(offsets - hubness.mean(), np.array(floor - hubness.mean()))

    def hubness(self, odds: np.ndarray) -> np.ndarray:
        """[N], from [K, N] log-odds."""
        return np.maximum(log_sum_exp(odds + self.offsets[:, None]), self.floor)


class DomainBank(NamedTuple):
    """K sentences, as embedded for the first stage and the second, and the normaliser of each stage."""

    sentences: np.ndarray
    second_sentences: np.ndarray
    """[K, D'], or empty if the domain had no pictures."""
    first: Normaliser
    second: Normaliser

    def share(self, query: QueryEmbedding) -> float:
        """How much of the hubness is taken off a query. It is none for one that is unlike the domain's."""
        if query.sentence is None or query.alternatives[0]:  # An event's alternatives do the same job.
            return 0
        nearest = (unit(self.sentences - query.bank.mean(axis=0)) @ unit(query.centred)).max()
        return float(np.interp(nearest, _ALIKE, (0, 1)))


def pack_bank(bank: DomainBank | None) -> dict[str, np.ndarray]:
    arrays = [bank.sentences, bank.second_sentences, *bank.first, *bank.second] if bank else []
    return {f"hubness.{number}": array for number, array in enumerate(arrays)}


def unpack_bank(weights: dict[str, np.ndarray]) -> DomainBank | None:
    if "hubness.0" not in weights:
        return None
    arrays = [weights.pop(f"hubness.{number}") for number in range(6)]
    return DomainBank(arrays[0], arrays[1], Normaliser(*arrays[2:4]), Normaliser(*arrays[4:]))
