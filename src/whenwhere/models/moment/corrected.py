"""The default moment model: the prior, plus whatever has been learned on top of it. This is ours."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from whenwhere.core.features import VideoFeatures, grid
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.adapter import QueryAdapter, pack_adapters, unpack_adapters
from whenwhere.models.moment.bank import bank_vectors
from whenwhere.models.moment.events import EventAdapter, pack_events, unpack_events
from whenwhere.models.moment.hubness import DomainBank, pack_bank, unpack_bank
from whenwhere.models.moment.inputs import PriorTokens
from whenwhere.models.moment.prior import Prior, shipped_prior
from whenwhere.models.moment.proposal import Proposal
from whenwhere.models.moment.query import COMPETITION, QueryEmbedding
from whenwhere.models.moment.scoring import Scorer
from whenwhere.models.moment.temporal_map import TemporalMap
from whenwhere.models.moment.terms import SpanScores
from whenwhere.models.moment.wording import is_thing, opposite, rarity
from whenwhere.video.structure import SECONDS_PER_STEP

if TYPE_CHECKING:
    from whenwhere.models.folder import Card
    from whenwhere.models.moment.correction import CorrectionNetwork
    from whenwhere.models.moment.settings import MomentSettings

_IS_ZERO = "correction_is_zero"
"""Stored among the weights. If true, the model answers without its network, and so without importing torch."""


class CorrectedPrior:
    """With no adapters and no network, this is the untrained model."""

    def __init__(self, encoder: str, prior: Prior | None = None, network: CorrectionNetwork | None = None) -> None:
        self.encoder, self.prior, self.network = encoder, prior or shipped_prior(), network
        self.adapters: list[QueryAdapter] = []
        self.events: list[EventAdapter] = []
        self.domain_bank: DomainBank | None = None

    @classmethod
    def restored(cls, card: Card, weights: dict[str, np.ndarray], settings: MomentSettings | None) -> CorrectedPrior:
        model = cls(card.encoder, Prior(**card.prior) if card.prior else shipped_prior(1))
        model.adapters, model.events = unpack_adapters(weights), unpack_events(weights)
        model.domain_bank = unpack_bank(weights)
        if not weights.pop(_IS_ZERO, False) or settings:
            from whenwhere.models.moment.correction import CorrectionNetwork
            from whenwhere.models.moment.settings import MomentSettings

            network = CorrectionNetwork(settings or MomentSettings(**card.network), len(model.prior.span_weights))
            model.network = network.restore(weights)
        return model

    def weights(self) -> dict[str, np.ndarray]:
        assert self.network
        return (
            self.network.arrays()
            | pack_adapters(self.adapters)
            | pack_events(self.events)
            | pack_bank(self.domain_bank)
            | {_IS_ZERO: np.array(self.network.is_zero())}
        )

    @cached_property
    def bank(self) -> np.ndarray:
        """[K, D]."""
        return bank_vectors(load_encoder(self.encoder), self.prior.bank)

    def width(self, path: Path) -> int:
        return int(self.bank.shape[1])

    def steps(self, features: VideoFeatures) -> VideoFeatures:
        """A feature file's features, of any step length, on steps of a second. A video's stay on its own steps."""
        is_file = features.structure is None
        return features.resampled(grid(features.duration, SECONDS_PER_STEP)) if is_file else features

    def encode_video(self, features: VideoFeatures, path: Path | None = None) -> TemporalMap:
        return TemporalMap(features, self.bank)

    def prepare(self, sentences: Sequence[str]) -> None:
        """Encode these sentences together, so that `encode_text` finds them ready."""
        load_encoder(self.encoder).encode_texts([*sentences, *filter(None, map(opposite, sentences))])

    def encode_text(self, sentence: str) -> QueryEmbedding:
        """With all that has been learned about it. Its alternatives are those of the latest adapter that has any."""
        query, offset = self._with_terms(sentence), 0.0
        for adapter in self.events:
            event, share = adapter.nearest(query)
            if share and adapter.groups[event] >= 0:
                others = (adapter.groups == adapter.groups[event]) & (adapter.texts != adapter.texts[event])
                alternatives = tuple(map(self._with_terms, adapter.texts[others].tolist()))
                query, offset = replace(query, alternatives=(alternatives, share * COMPETITION)), 0
            offset += share * adapter.offsets[event]
        return query.with_term(np.append(np.zeros_like(query.centred), [offset])) if offset else query

    def log_odds(self, sentences: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """[K, N], of the embeddings of K sentences and N pictures, with no adapters and no term for rarity."""
        return QueryEmbedding(self.bank, self.prior.steps_of(self.encoder), sentences).log_odds(vectors)

    def _with_terms(self, sentence: str) -> QueryEmbedding:
        encoder, reverse, weights = load_encoder(self.encoder), opposite(sentence), self.prior.steps_of(self.encoder)
        query = QueryEmbedding(
            self.bank,
            weights,
            encoder.encode_text(sentence).vector,
            opposite=encoder.encode_text(reverse).vector if reverse else None,
            text=sentence,
            rarity=rarity(encoder.token_ids(sentence)) if "rarity" in weights else 0,
        )
        for adapter in self.events:
            event, share = adapter.nearest(query)
            query = query.with_term(share * adapter.terms[event]) if share else query
        return reduce(QueryEmbedding.adapted, self.adapters, query)

    def tokens(self, sentence: str) -> PriorTokens:
        """The network's input. It reads up to `max_words`; the prior reads the whole sentence."""
        assert self.network
        text = load_encoder(self.encoder).encode_text(sentence)
        words = text.words[: self.network.settings.max_words]
        return PriorTokens(sentence, words, text.vector, text.vector - self.bank.mean(axis=0))

    def span_scores(self, video: TemporalMap, query: QueryEmbedding, gain: np.ndarray | float = 0) -> SpanScores:
        return SpanScores(video, query.curves(video, gain), self.prior.spans_in(video.contexts))

    def scorer(
        self, video: TemporalMap, query: QueryEmbedding, gain: np.ndarray | float = 0, banned: np.ndarray | None = None
    ) -> Scorer:
        """`gain` is what the second stage adds to the steps' log-odds, and no moment covers a `banned` step."""
        scores, odds = self.span_scores(video, query, gain), query.step_odds(video) + gain
        learned = self.network.run(scores, self.tokens(query.text)) if self.network and query.text else None
        return Scorer(
            scores,
            odds + learned.presence() if learned else odds,
            np.zeros(len(video), bool) if banned is None else banned,
            self.prior.score_weights,
            learned.correct if learned else None,
            is_thing(query.text),
        )

    def propose(self, video: TemporalMap, query: QueryEmbedding, count: int, overlap: float) -> list[Proposal]:
        return self.scorer(video, query).ranked(count, overlap)
