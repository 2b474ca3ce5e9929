"""Everything that pictures add to the first stage's log-odds, for several queries on several pieces of footage."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from whenwhere.core.spans import coverage
from whenwhere.encoders.detector import DEFAULT_DETECTOR
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.scoring import Scorer
from whenwhere.models.moment.temporal_map import TemporalMap
from whenwhere.pipeline.fixed_camera import against_empty_scene, settled, sight, swing
from whenwhere.pipeline.footage import Footage
from whenwhere.pipeline.hubness import step_hubness
from whenwhere.pipeline.question import Question
from whenwhere.pipeline.second_stage import RERANKER, Samples, is_available, rerank
from whenwhere.pipeline.small_motion import SmallMotion

_NO_DETECTOR = "The detector is not available, so a fixed camera's counts are less sure."
_EXCLUDED_ODDS = 0.3
"""An excluded phrase must be found with about the margin that a few minutes of footage would ask of it."""
_PROBES = 3
"""The detector first tries this many of a take's likeliest samples."""


class Evidence:
    """What was found on the `samples`. It is judged without the model's adapters, so what they learned adds to it."""

    def __init__(
        self,
        model: CorrectedPrior,
        footage: Sequence[Footage],
        videos: Sequence[TemporalMap],
        samples: Sequence[Samples],
        question: Question,
    ) -> None:
        self.model, self.footage, self.videos, self.samples, self.question = model, footage, videos, samples, question
        self.queries = queries = [query.unadapted() for query in question.all()]
        self.gains = [rerank(own, chosen, queries, model) for own, chosen in zip(footage, samples, strict=True)]
        self._stronger = CorrectedPrior(RERANKER, model.prior)
        self._small_motion = cache(lambda own, video, *take: SmallMotion(own, video, slice(*take)))
        self._hubness = cache(lambda piece, video: step_hubness(model, footage[piece], video, samples[piece]))
        everything = np.concatenate(self.gains)
        self.usual = everything.mean(axis=0).clip(max=0) if len(everything) else np.zeros(len(queries))
        """[Q], the gain of a step unlike any sample. It must not overtake the samples for want of being looked at."""

    def odds(self, piece: int, video: TemporalMap | None = None) -> np.ndarray:
        """[A, T], for all of the question's queries, before they compete."""
        video = video or self.videos[piece]
        return np.stack(
            [query.step_odds(video) + self._gain(piece, video, n) for n, query in enumerate(self.question.all())]
        )

    def scorers(self, piece: int, video: TemporalMap | None = None) -> list[Scorer]:
        """One for each query of the question, on one piece of footage or on a denser sampling of it."""
        video = video or self.videos[piece]
        first, odds = np.stack([query.step_odds(video) for query in self.question.asked()]), self.odds(piece, video)
        banned, queries = np.zeros(len(video), bool), self.question.queries
        if excluded := self.question.excluded:
            shown = self.model.scorer(video, excluded, odds[len(first) - 1] - first[-1]).occurrences(0)
            banned = (
                coverage(video.edges, [proposal.span for proposal in shown if proposal.odds > _EXCLUDED_ODDS]) > 0.5
            )
        if self.footage[piece].is_window:
            queries = [replace(query, place=None) for query in queries]
        gains = self.question.compete(odds) - first[: len(queries)]
        return [self.model.scorer(video, query, gain, banned) for query, gain in zip(queries, gains, strict=True)]

    def _gain(self, piece: int, video: TemporalMap, column: int) -> np.ndarray:
        """[T], for one piece of footage and one query."""
        query, samples, usual = self.queries[column], self.samples[piece], self.usual[column]
        first = query.step_odds(video)
        odds = first + samples.spread(video, slice(None), self.gains[piece][:, column], usual)
        for take in video.fixed_takes if self.model.prior.fixed_cameras and column < len(self.question.asked()) else []:
            odds[take] = self._on_fixed_take(piece, video, take, odds, column)
        if (bank := self.model.domain_bank) and column < len(self.question.asked()):
            share = bank.share(self.question.asked()[column])
            odds -= share * self._hubness(piece, video) if share else 0
        return odds - first

    def _on_fixed_take(self, piece: int, video: TemporalMap, take: slice, odds: np.ndarray, column: int) -> np.ndarray:
        """The take's log-odds: by the detector if it is sure, or else against the empty scene, and by crops."""
        footage, samples, query = self.footage[piece], self.samples[piece], self.queries[column]
        inside = np.flatnonzero((samples.steps >= take.start) & (samples.steps < take.stop))
        likeliest = np.sort(inside[np.argsort(-odds[samples.steps[inside]])[:_PROBES]])
        can_look = len(inside) and query.text and query.picture is None
        can_detect = can_look and is_available(DEFAULT_DETECTOR, _NO_DETECTOR)
        probe = sight(footage, samples.times[likeliest], query.text) if can_detect else None
        is_sure = probe and probe.is_sure(samples.take(likeliest).seconds_alike(video, take))
        if is_sure and (sighting := sight(footage, samples.times[inside], query.text)):
            return settled(odds[take], samples.take(inside).spread(video, take, sighting.subject, None), query.text)
        closer = [
            rerank(replace(footage, region=crop), samples.take(likeliest[[n]]), [query], self.model)[0, 0]
            - self.gains[piece][likeliest[n], column]
            for n, crop in enumerate(probe.crops() if probe and swing(odds[take])[2] and not footage.region else [])
        ]
        typical = self.model.log_odds(self.model.bank.mean(axis=0), video.vectors[take])
        whole = against_empty_scene(odds[take], typical, float(np.median(closer or 0)))
        if not can_look or footage.region:
            return whole
        stronger = self._stronger.encode_text(query.text)
        return self._small_motion(footage, video, take.start, take.stop).revised(whole, stronger)


def can_rerank(model: CorrectedPrior, footage: Sequence[Footage]) -> bool:
    """Whether there is a second stage for this model, and pictures and an encoder for it to use."""
    if model.encoder not in model.prior.rerank_weights or not any(own.has_pictures for own in footage):
        return False
    return is_available(RERANKER, "The second stage is not available, so the first stage answers alone.")
