"""The default moment model: the prior, plus whatever has been learned on top of it. This is ours."""

from dataclasses import replace
from functools import cached_property, reduce
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from whenwhere.core.features import VideoFeatures, grid
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.adapter import QueryAdapter, pack_adapters, unpack_adapters
from whenwhere.models.moment.bank import bank_vectors
from whenwhere.models.moment.decoding import choose_spans
from whenwhere.models.moment.inputs import PriorTokens
from whenwhere.models.moment.prior import Prior, shipped_prior
from whenwhere.models.moment.proposal import Proposal
from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.models.moment.refinement import refine_span
from whenwhere.models.moment.temporal_map import TemporalMap
from whenwhere.models.moment.terms import SpanScores
from whenwhere.store.video_features import SECONDS_PER_STEP

if TYPE_CHECKING:
    from whenwhere.models.folder import Card
    from whenwhere.models.moment.correction import CorrectionNetwork, NetworkPass
    from whenwhere.models.moment.settings import MomentSettings

_IS_ZERO = "correction_is_zero"
"""Stored among the weights. If true, the model answers without its network, and so without importing torch."""


class CorrectedPrior:
    """With no adapters and no network, this is the untrained model."""

    def __init__(self, encoder: str, prior: Prior | None = None, network: "CorrectionNetwork | None" = None) -> None:
        self.encoder, self.prior, self.network = encoder, prior or shipped_prior(), network
        self.adapters: list[QueryAdapter] = []

    @classmethod
    def restored(
        cls, card: "Card", weights: dict[str, np.ndarray], settings: "MomentSettings | None"
    ) -> "CorrectedPrior":
        model = cls(card.encoder, Prior(**card.prior) if card.prior else shipped_prior(1))
        model.adapters = unpack_adapters(weights)
        if not weights.pop(_IS_ZERO, False) or settings:
            from whenwhere.models.moment.correction import CorrectionNetwork
            from whenwhere.models.moment.settings import MomentSettings

            network = CorrectionNetwork(settings or MomentSettings(**card.network), len(model.prior.span_weights))
            model.network = network.restore(weights)
        return model

    def weights(self) -> dict[str, np.ndarray]:
        assert self.network
        return self.network.arrays() | pack_adapters(self.adapters) | {_IS_ZERO: np.array(self.network.is_zero())}

    @cached_property
    def bank(self) -> np.ndarray:
        """[K, D]."""
        return bank_vectors(load_encoder(self.encoder), self.prior.bank)

    def width(self, path: Path) -> int:
        return int(self.bank.shape[1])

    def steps(self, features: VideoFeatures) -> VideoFeatures:
        """Features of any step length, on steps of a second."""
        return features.resampled(grid(features.duration, SECONDS_PER_STEP))

    def encode_video(self, features: VideoFeatures, path: Path | None = None) -> TemporalMap:
        return TemporalMap(features, self.bank)

    def encode_text(self, sentence: str) -> QueryEmbedding:
        encoder = load_encoder(self.encoder)
        plain, prompted = (encoder.encode_text(lead + sentence).vector for lead in ("", "a video of "))
        return replace(self.query_of(plain), prompted=prompted, text=sentence)

    def query_of(self, sentence: np.ndarray) -> QueryEmbedding:
        """From the sentence's vector alone, which is enough to rank spans."""
        return reduce(QueryEmbedding.adapted, self.adapters, QueryEmbedding(self.bank, sentence))

    def tokens(self, sentence: str) -> PriorTokens:
        """The network's input. It reads up to `max_words`; the prior reads the whole sentence."""
        assert self.network
        text = load_encoder(self.encoder).encode_text(sentence)
        words = text.words[: self.network.settings.max_words]
        return PriorTokens(sentence, words, text.vector, text.vector - self.bank.mean(axis=0))

    def span_scores(self, video: TemporalMap, query: QueryEmbedding) -> SpanScores:
        return SpanScores(video, query.relevance(video), self.prior.span_weights)

    def propose(self, video: TemporalMap, query: QueryEmbedding, count: int, overlap: float) -> list[Proposal]:
        scores = self.span_scores(video, query)
        learned = self._network_pass(scores, query)
        proposals = []
        for chosen in choose_spans(
            video.seconds(), scores.logits, count, overlap, learned.correct if learned else None
        ):
            first, last = refine_span(scores, query, video.first[chosen], video.last[chosen])
            presence = learned.presence(slice(first, last)).mean() if learned else 0
            odds = query.span_odds(video.vectors[first:last]) + presence
            proposals.append(Proposal(float(video.edges[first]), float(video.edges[last]), float(odds)))
        return proposals

    def step_odds(self, features: VideoFeatures, query: QueryEmbedding) -> np.ndarray:
        """[T], the log-odds that each step is a match."""
        odds = query.log_odds(features.vectors)
        if self.network and (
            learned := self._network_pass(self.span_scores(self.encode_video(features), query), query)
        ):
            odds += learned.presence(slice(0, len(odds)))
        return odds

    def _network_pass(self, scores: SpanScores, query: QueryEmbedding) -> "NetworkPass | None":
        return self.network.run(scores, self.tokens(query.text)) if self.network and query.text else None
