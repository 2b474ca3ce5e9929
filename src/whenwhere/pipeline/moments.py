"""The pipeline from footage and a question to moments, which `find`, `search` and `scan` share.

`MomentFinder.answer` is `find`: `_footage` samples the video, `examine` runs the second stage, `_decode` proposes
and scores spans, and `_finished` refines their ends.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.features import VideoFeatures
from whenwhere.core.paths import is_features
from whenwhere.core.results import FOUND, Answer, Moment, Region
from whenwhere.core.sample import Sample
from whenwhere.core.spans import Span
from whenwhere.core.threads import side_by_side
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.model import MomentModel
from whenwhere.models.moment.proposal import Proposal, logit, sigmoid
from whenwhere.models.moment.scoring import OVERLAP, Scorer, size_allowance
from whenwhere.models.moment.temporal_map import TemporalMap
from whenwhere.pipeline.evidence import Evidence, can_rerank
from whenwhere.pipeline.footage import Footage, footage_features
from whenwhere.pipeline.question import Question
from whenwhere.pipeline.second_stage import FRAMES, MARGIN, choose_samples, counting_budget, is_decisive
from whenwhere.store.sparse_features import SparseVideo

log = logging.getLogger(__name__)

_DENSE_RANKS = 3
"""In sparsely sampled footage, every step is sampled around the ends of this many of the best moments."""


@dataclass(frozen=True)
class Options:
    thorough: bool = False
    """Sample every step of every video."""
    fast: bool = False
    """Leave out the second stage."""
    every: bool = False
    """Answer with all the moments that reach the threshold, and no others."""
    threshold: float = FOUND


class Match(NamedTuple):
    piece: int
    query: int
    """The places of its footage and of its query among those given."""
    proposal: Proposal


class MomentFinder:
    """Answers rows. Each answer depends on its own row alone."""

    def __init__(self, encoder: str, model: MomentModel | None = None, options: Options | None = None) -> None:
        self.encoder, self.model, self.options = encoder, model or CorrectedPrior(encoder), options or Options()
        self.footage = lru_cache(maxsize=1)(self._footage)
        self._video = lru_cache(maxsize=2)(self.model.encode_video)

    @property
    def corrected(self) -> CorrectedPrior:
        if not isinstance(self.model, CorrectedPrior):
            raise InputError("A model of preset paper cannot search or count: its scores do not compare across videos.")
        return self.model

    def answer(self, sample: Sample, top: int) -> Answer:
        query = self.model.encode_text(sample.query)  # Before any long decoding.
        footage = self.footage(sample.path, sample.duration, sample.segment, sample.region)
        if isinstance(self.model, CorrectedPrior) or self.options.every:
            seconds = float(np.ptp(footage.features.edges))
            found = [match.proposal for match in self.matches([footage], Question([query]), seconds, top, OVERLAP)]
        else:
            found = self.model.propose(self._video(footage.features, footage.path), query, top, OVERLAP)
        moments = tuple(proposal.moment(sample.video) for proposal in found)
        return Answer(sample.query, bool(moments) and moments[0].score >= self.options.threshold, moments)

    def matches(
        self, footage: Sequence[Footage], question: Question, seconds: float, top: int, overlap: float
    ) -> list[Match]:
        """The `top` moments of these pieces of footage, which were picked from `seconds` of it, best first."""
        if self.options.every:
            found = [m for m in self.count(footage, question, seconds) if m.proposal.score >= self.options.threshold]
            if len(found) > top:
                log.warning("Only the best %d matches are given, and there are more. `scan` lists any number.", top)
            return found[:top]
        least = logit(self.options.threshold) + self.allowance(seconds)

        def matters(rank: int, match: Match) -> bool:
            """Exact ends cost decoding, which lower ranks that are only near misses do not get."""
            return not rank or match.proposal.odds >= least

        def leaders(matches: list[Match]) -> list[Match]:
            return [match for rank, match in enumerate(matches[:_DENSE_RANKS]) if matters(rank, match)]

        found = self._decode(self.examine(footage, question), lambda own: own.ranked(top, overlap), leaders)
        return self._finished(footage, found[:top], [m for n, m in enumerate(found[:top]) if matters(n, m)], seconds)

    def count(self, footage: Sequence[Footage], question: Question, seconds: float) -> list[Match]:
        """Every occurrence of each query, best first, and after them the near misses."""
        floor = logit(self.options.threshold)
        evidence = self.examine(footage, question, min(0, floor))
        least = floor + self.allowance(seconds)

        def passing(matches: list[Match]) -> list[Match]:
            return [match for match in matches if match.proposal.odds >= least]

        found = self._decode(evidence, lambda own: own.occurrences(floor), passing)
        return self._finished(footage, found, passing(found), seconds)

    def curve(self, footage: Footage, question: Question, seconds: float) -> np.ndarray:
        """[T], the score of each step."""
        [scorer] = self.examine([footage], question).scorers(0)
        return sigmoid(scorer.odds - self.allowance(seconds))

    def examine(self, footage: Sequence[Footage], question: Question, floor: float | None = None) -> Evidence:
        """The second stage, on the steps that may turn out best or, when counting, may reach log-odds `floor`."""
        model, videos = self.corrected, [self._video(own.features, own.path) for own in footage]
        odds = [question.best_odds(video) for video in videos]
        is_wanted, budget = (
            not self.options.fast and any(query.text for query in question.all()),
            counting_budget(videos),
        )
        if floor is None:
            floor, budget = max(map(np.max, odds)), FRAMES
            is_wanted &= len(question.all()) > 1 or not is_decisive(videos, odds)
        budget = budget if is_wanted and can_rerank(model, footage) else 0
        return Evidence(model, footage, videos, choose_samples(footage, videos, odds, floor - MARGIN, budget), question)

    def allowance(self, seconds: float) -> float:
        return size_allowance(seconds, self.corrected.prior.score_weights)

    def features(
        self, path: Path, duration: float | None, segment: Span | None = None, region: Region | None = None
    ) -> VideoFeatures:
        """The footage's features on every step, checked against what will read them."""
        width, features = self.model.width(path), footage_features(path, duration, self.encoder, region)
        if features.vectors.shape[1] != width:
            raise InputError(
                f"{path} has features {features.vectors.shape[1]} wide, but {width} is expected of {self.encoder}. "
                "Extract them again, or correct the encoder in features.json."
            )
        features = self.model.steps(features)
        return features.within(*segment) if segment else features

    def _footage(self, path: Path, duration: float | None, segment: Span | None, region: Region | None) -> Footage:
        """Structure and sampling: sparse if the video is costly to decode, and otherwise dense."""
        has_pictures = not is_features(path)
        may_skip = has_pictures and isinstance(self.model, CorrectedPrior) and not (self.options.thorough or segment)
        sparse = SparseVideo.open(path, load_encoder(self.encoder), region) if may_skip else None
        features = sparse.features() if sparse else self.features(path, duration, segment, region)
        return Footage(path, features, has_pictures, region, sparse)

    def _decode(
        self,
        evidence: Evidence,
        propose: Callable[[Scorer], list[Proposal]],
        leaders: Callable[[list[Match]], list[Match]],
    ) -> list[Match]:
        """Proposals, best first. Sparse sampling is made dense around the `leaders`' ends, for a second pass."""

        def matches(piece: int, video: TemporalMap) -> list[Match]:
            scorers = enumerate(evidence.scorers(piece, video))
            return [Match(piece, query, proposal) for query, scorer in scorers for proposal in propose(scorer)]

        def best_first() -> list[Match]:
            return sorted((match for own in found for match in own), key=lambda match: -match.proposal.odds)

        def denser(piece: int) -> VideoFeatures | None:
            footage = evidence.footage[piece]
            assert footage.sparse
            steps = footage.sparse.unseen_at(end for own in first if own.piece == piece for end in own.proposal.span)
            return footage.sparse.with_steps(footage.features, steps) if steps else None

        found = [matches(piece, video) for piece, video in enumerate(evidence.videos)]
        first = leaders(best_first())
        pieces = sorted({match.piece for match in first if evidence.footage[match.piece].sparse})
        for piece, features in zip(pieces, side_by_side(denser, pieces), strict=True):
            if features:
                found[piece] = matches(piece, self.corrected.encode_video(features))
        return best_first()

    def _finished(
        self, footage: Sequence[Footage], matches: list[Match], refined: list[Match], seconds: float
    ) -> list[Match]:
        """With the ends of the `refined` on the exact frame, and scores less the allowance for the footage's size."""

        def exact_time(end: tuple[int, float]) -> float:
            own = footage[end[0]]
            assert own.sparse
            return own.sparse.exact_time(own.features, end[1])

        def finished(match: Match) -> Match:
            span = match.proposal.span
            if match in moved and (start := exact[match.piece, span[0]]) < (end := exact[match.piece, span[1]]):
                span = start, end
            return match._replace(proposal=Proposal(*span, match.proposal.odds - self.allowance(seconds)))

        moved = {match for match in refined if footage[match.piece].sparse}
        ends = sorted({(match.piece, end) for match in moved for end in match.proposal.span})
        exact = dict(zip(ends, side_by_side(exact_time, ends, "Finding exact ends"), strict=True))
        return list(map(finished, matches))


def moment(video: str, span: np.ndarray, score: float | np.ndarray) -> Moment:
    return Moment(video, round(float(span[0]), 3), round(float(span[1]), 3), round(float(score), 4))
