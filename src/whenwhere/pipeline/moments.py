"""Ranked moments for a sentence, with or without a trained model."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.features import VideoFeatures
from whenwhere.core.paths import is_features
from whenwhere.core.results import Answer, Moment, Region
from whenwhere.core.sample import Sample
from whenwhere.core.spans import Span
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.model import MomentModel
from whenwhere.models.moment.proposal import sigmoid
from whenwhere.pipeline.footage import footage_features
from whenwhere.store.sparse_features import SparseVideo

FOUND = 0.5
"""The score from which a moment counts as a match."""
OVERLAP = 0.3
"""The largest IoU between two moments of one answer."""
_CLOSE_LOOKS, _NEAR_RIVAL = (3, 1), 0.7


class MomentFinder:
    """Answers rows. Each answer depends on its own row alone."""

    def __init__(self, encoder: str, model: MomentModel | None = None, thorough: bool = False) -> None:
        self.encoder, self.model, self.thorough = encoder, model or CorrectedPrior(encoder), thorough
        self._first_look = lru_cache(maxsize=1)(self._look)
        self._video = lru_cache(maxsize=1)(self.model.encode_video)

    @property
    def corrected(self) -> CorrectedPrior:
        if not isinstance(self.model, CorrectedPrior):
            raise InputError("A model of preset paper cannot search or scan: its scores do not compare across videos.")
        return self.model

    def features(
        self, path: Path, duration: float | None, segment: Span | None = None, region: Region | None = None
    ) -> VideoFeatures:
        """The footage's features, checked against what will read them."""
        width, features = self.model.width(path), footage_features(path, duration, self.encoder, region)
        if features.vectors.shape[1] != width:
            raise InputError(
                f"{path} has features {features.vectors.shape[1]} wide, but {width} is expected of {self.encoder}. "
                "Extract them again, or correct the encoder in features.json."
            )
        features = self.model.steps(features)
        return features.within(*segment) if segment else features

    def answer(self, sample: Sample, top: int) -> Answer:
        query = self.model.encode_text(sample.query)  # Before any long decoding.
        features, sparse = self._first_look(sample.path, sample.duration, sample.segment, sample.region)
        if sparse:
            features = self._looked_closer(features, sparse, query)
        found = self.model.propose(self._video(features, sample.path), query, top, OVERLAP)
        scores = np.minimum.accumulate(sigmoid(np.array([proposal.odds for proposal in found])))
        moments = [moment(sample.video, np.array(p.span), score) for p, score in zip(found, scores, strict=True)]
        return Answer(sample.query, moments[0].score >= FOUND, tuple(moments))

    def _look(
        self, path: Path, duration: float | None, segment: Span | None, region: Region | None
    ) -> tuple[VideoFeatures, SparseVideo | None]:
        may_skip = isinstance(self.model, CorrectedPrior) and not (self.thorough or segment or is_features(path))
        sparse = SparseVideo.open(path, load_encoder(self.encoder), region) if may_skip else None
        return sparse.features() if sparse else self.features(path, duration, segment, region), sparse

    def _looked_closer(self, features: VideoFeatures, sparse: SparseVideo, query: Any) -> VideoFeatures:
        """With every step seen around the ends of the best moment and its near rivals, and then of the winner."""
        seen: set[tuple[int, int]] = set()
        for count in _CLOSE_LOOKS:
            found = self.model.propose(self._video(features, sparse.path), query, count, OVERLAP)
            ends = [end for proposal in found if proposal.odds >= found[0].odds - _NEAR_RIVAL for end in proposal.span]
            if not (gaps := sparse.gaps_at(ends) - seen):
                break
            features, seen = sparse.closer(features, gaps), seen | gaps
        return features


def moment(video: str, span: np.ndarray, score: float | np.ndarray) -> Moment:
    return Moment(video, round(float(span[0]), 3), round(float(span[1]), 3), round(float(score), 4))
