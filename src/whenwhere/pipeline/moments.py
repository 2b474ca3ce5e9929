"""Ranked moments for a sentence, with or without a trained model."""

from dataclasses import replace
from functools import cached_property, lru_cache, reduce
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.features import VideoFeatures, grid
from whenwhere.core.paths import is_features
from whenwhere.core.results import Answer, Moment, Region
from whenwhere.core.sample import Sample
from whenwhere.core.spans import Span
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.adapter import QueryAdapter
from whenwhere.models.moment.bank import bank_vectors
from whenwhere.models.moment.decoding import choose_spans
from whenwhere.models.moment.growth import grown_spans
from whenwhere.models.moment.prior import Prior
from whenwhere.models.moment.proposals import Proposals
from whenwhere.models.moment.query import QueryEmbedding, probability
from whenwhere.models.moment.tightening import tighten
from whenwhere.pipeline.footage import footage_features
from whenwhere.store.sparse_features import SparseVideo
from whenwhere.store.video_features import SECONDS_PER_STEP

if TYPE_CHECKING:
    from whenwhere.models.moment.inputs import TokenFeatures
    from whenwhere.models.moment.model import MomentModel

FOUND = 0.5
"""The score from which a moment counts as a match."""
OVERLAP = 0.3
"""The largest IoU between two moments of one answer."""
_CLOSE_LOOKS, _NEAR_RIVAL = (3, 1), 0.7


class MomentFinder:
    """Answers rows. Each answer depends on its own row alone."""

    def __init__(self, encoder: str, model: "MomentModel | None" = None, thorough: bool = False) -> None:
        self.encoder, self.model, self.thorough = encoder, model, thorough
        self.calibrations: list[QueryAdapter] = model.calibrations if model else []
        self._first_look = lru_cache(maxsize=1)(self._look)
        self._outline = lru_cache(maxsize=1)(self.outline)

    @property
    def uses_prior(self) -> bool:
        return self.model is None or self.model.settings.prior

    @cached_property
    def background(self) -> np.ndarray:
        return bank_vectors(load_encoder(self.encoder))

    def features(
        self, path: Path, duration: float | None, segment: Span | None = None, region: Region | None = None
    ) -> VideoFeatures:
        """The footage's features, checked against what will read them."""
        width = self.model.width_of(path) if self.model else self.background.shape[1]
        features = footage_features(path, duration, self.encoder, region)
        if features.vectors.shape[1] != width:
            raise InputError(
                f"{path} has features {features.vectors.shape[1]} wide, but {width} is expected of {self.encoder}. "
                "Extract them again, or correct the encoder in features.json."
            )
        if self.uses_prior:
            features = features.resampled(grid(features.duration, SECONDS_PER_STEP))
        return features.within(*segment) if segment else features

    def outline(self, features: VideoFeatures) -> Proposals:
        return Proposals(features, self.background)

    def phrase(self, query: str) -> "TokenFeatures":
        assert self.model
        if not self.uses_prior:
            return self.model.glove_phrase(query)
        return self.model.phrase(query, load_encoder(self.encoder).encode_text(query), self.background.mean(axis=0))

    def question(self, query: str) -> QueryEmbedding:
        plain, reworded = (load_encoder(self.encoder).encode_text(lead + query).vector for lead in ("", "a video of "))
        return replace(self.question_of(plain), reworded=reworded)

    def question_of(self, sentence: np.ndarray) -> QueryEmbedding:
        """From the sentence's vector alone, which is enough to rank spans."""
        return reduce(QueryEmbedding.calibrated, self.calibrations, QueryEmbedding(self.background, sentence))

    def answer(self, sample: Sample, top: int) -> Answer:
        question = self.question(sample.query) if self.uses_prior else None  # Before any long decoding.
        features, coarse = self._first_look(sample.path, sample.duration, sample.segment, sample.region)
        if question:
            if coarse:
                features = self._looked_closer(features, coarse, sample.query, question)
            spans, odds = self.ranked(question.read(self._outline(features)), sample.query, question, top, OVERLAP)
            scores = probability(odds)
        else:
            spans, scores = self._grown(features, sample, top)
        # A moment ranked lower never scores higher.
        moments = [moment(sample.video, *both) for both in zip(spans, np.minimum.accumulate(scores), strict=True)]
        return Answer(sample.query, moments[0].score >= FOUND, tuple(moments))

    def _look(
        self, path: Path, duration: float | None, segment: Span | None, region: Region | None
    ) -> tuple[VideoFeatures, SparseVideo | None]:
        may_glance = self.uses_prior and not (self.thorough or segment or is_features(path))
        coarse = SparseVideo.open(path, load_encoder(self.encoder), region) if may_glance else None
        return coarse.features() if coarse else self.features(path, duration, segment, region), coarse

    def _looked_closer(
        self, features: VideoFeatures, coarse: SparseVideo, query: str, question: QueryEmbedding
    ) -> VideoFeatures:
        """With every step seen around the ends of the best moment and its near rivals, and then of the winner."""
        seen: set[tuple[int, int]] = set()
        for count in _CLOSE_LOOKS:
            spans, odds = self.ranked(question.read(self._outline(features)), query, question, count, OVERLAP)
            if not (gaps := coarse.gaps_at(spans[odds >= odds[0] - _NEAR_RIVAL].ravel()) - seen):
                break
            features, seen = coarse.closer(features, gaps), seen | gaps
        return features

    def ranked(
        self, prior: Prior, query: str, question: QueryEmbedding, top: int, overlap: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """[N, 2] spans, best first, and each one's own log-odds of being a match."""
        outline, spans = prior.outline, prior.outline.seconds()
        reading = self.model.read(prior, self.phrase(query)) if self.model and query else None
        chosen = choose_spans(spans, prior.logits, top, overlap, reading.correct if reading else None)
        scored = []
        for candidate in chosen:
            first, last = tighten(prior, question, outline.first[candidate], outline.last[candidate])
            learned = reading.presence(slice(first, last)).mean() if reading else 0
            scored.append((*outline.edges[[first, last]], question.span_odds(outline.vectors[first:last]) + learned))
        return np.array(scored)[:, :2], np.array(scored)[:, 2]

    def step_odds(self, features: VideoFeatures, query: str, question: QueryEmbedding) -> np.ndarray:
        """[T], the log-odds that each step is a match."""
        odds = question.log_odds(features.vectors)
        if self.model and query:
            prior = question.read(self._outline(features))
            odds += self.model.read(prior, self.phrase(query)).presence(slice(0, len(odds)))
        return odds

    def _grown(self, features: VideoFeatures, sample: Sample, top: int) -> tuple[np.ndarray, np.ndarray]:
        assert self.model
        clip, settings = self.model.whole_clip(features, sample.path), self.model.settings
        scores = self.model.step_scores(clip, self.phrase(sample.query))
        steps = grown_spans(scores, top, settings.growth_ratio, settings.growth_floor)
        return clip.edges[steps], np.array([scores[first:last].mean() for first, last in steps])


def moment(video: str, span: np.ndarray, score: float | np.ndarray) -> Moment:
    return Moment(video, round(float(span[0]), 3), round(float(span[1]), 3), round(float(score), 4))
