"""The second stage: a stronger encoder looks at a few frames, and its findings spread to similar steps. Ours."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from whenwhere.encoders.dual import load_encoder
from whenwhere.encoders.hub import ModelUnavailable
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.models.moment.temporal_map import TemporalMap
from whenwhere.pipeline.footage import Footage
from whenwhere.store.video_features import encode_frames

log = logging.getLogger(__name__)

RERANKER = "siglip2-b16"
FRAMES, MOST_FRAMES, STEPS_PER_FRAME = 24, 1024, 8
"""A ranking looks at no more than the first, a second and a half's work. A count takes one more for so many steps."""
_BLOCK = 2048
MARGIN = 4.5
"""The second stage seldom makes up more than this in log-odds, so steps further behind are not looked at."""
_SAME, _UNRELATED, _NOVELTY = 0.025, 0.2, 2.0
"""Cosine distances at which a frame says everything and nothing about another, and the log-odds that a frame
gives up for each factor of e by which it is nearer than the second to one already chosen."""
_DECISIVE_ODDS, _DECISIVE_LEAD = 3.0, 3.0
"""The first stage is decisive if its best step is this sure, and all within this lead of it adjoin."""


class Samples(NamedTuple):
    """N steps of one piece of footage that the second stage looks at, in time order."""

    steps: np.ndarray
    times: np.ndarray
    vectors: np.ndarray
    """[N, D], their first-stage embeddings."""

    def take(self, chosen: np.ndarray) -> Samples:
        return Samples(*(part[chosen] for part in self))

    def seconds_alike(self, video: TemporalMap, steps: slice) -> np.ndarray:
        """[N], for how long these steps are much the same picture as each sample."""
        return np.diff(video.edges)[steps] @ (1 - video.vectors[steps] @ self.vectors.T <= _SAME)

    def spread(self, video: TemporalMap, steps: slice, values: np.ndarray, default: float | None) -> np.ndarray:
        """Kernel regression of the samples' [N] values on these steps. One unlike every sample gets any `default`."""
        if not len(values):
            return np.full(len(video), default or 0.0)[steps]
        shot, numbers, parts = video.is_cut[:-1].cumsum(), np.arange(len(video))[steps], []
        for part in np.array_split(numbers, 1 + len(numbers) // _BLOCK):
            distance = (1 - video.vectors[part] @ self.vectors.T) / (1 + (shot[part, None] == shot[self.steps]))
            distance[part[:, None] == self.steps] = -_UNRELATED  # A sampled step keeps its own value.
            kernel = np.exp((_UNRELATED - distance) / _SAME)
            parts.append((kernel @ values + (default or 0)) / (kernel.sum(axis=1) + (default is not None)))
        return np.concatenate(parts)


def is_decisive(videos: Sequence[TemporalMap], odds: Sequence[np.ndarray]) -> bool:
    """Never for a fixed camera, whose scene alone can satisfy the first stage."""
    joined, is_fixed = np.concatenate(odds), any(video.fixed_takes for video in videos)
    near = np.flatnonzero(joined > joined.max() - _DECISIVE_LEAD)
    return bool(joined.max() >= _DECISIVE_ODDS and len(near) > near[-1] - near[0] and not is_fixed)


def counting_budget(videos: Sequence[TemporalMap]) -> int:
    return min(MOST_FRAMES, FRAMES + sum(map(len, videos)) // STEPS_PER_FRAME)


def choose_samples(
    footage: Sequence[Footage], videos: Sequence[TemporalMap], odds: Sequence[np.ndarray], floor: float, budget: int
) -> list[Samples]:
    """Greedily, the likeliest step above `floor` that is unlike those chosen so far.

    All steps of a fixed camera's take count as likely as its best, so that its empty scene is sampled too.
    """
    if not budget:
        return [Samples(np.zeros(0, int), np.zeros(0), video.vectors[:0]) for video in videos]
    levelled = [own.copy() for own in odds]
    for video, own in zip(videos, levelled, strict=True):
        for take in video.fixed_takes:
            own[take] = own[take].max() + (own[take] - own[take].max()) / 10
    times = np.concatenate(
        [own.sample_times() if own.has_pictures else own.features.middles * np.nan for own in footage]
    )
    values, vectors = np.concatenate(levelled), np.concatenate([video.vectors for video in videos])
    open_steps = np.flatnonzero(np.isfinite(times) & (values > floor))
    candidates, distance, chosen = vectors[open_steps], np.full(len(open_steps), _UNRELATED), list[int]()
    while len(chosen) < budget and (distance > _SAME).any():
        worth = np.where(distance > _SAME, values[open_steps] + _NOVELTY * np.log(distance.clip(min=_SAME)), -np.inf)
        chosen.append(open_steps[worth.argmax()])
        distance = np.minimum(distance, 1 - candidates @ vectors[chosen[-1]])
    steps, starts = np.sort(chosen).astype(int), np.cumsum([0, *map(len, videos)])
    parts = np.split(steps, np.searchsorted(steps, starts[1:-1]))
    return [Samples(part - start, times[part], vectors[part]) for part, start in zip(parts, starts, strict=False)]


def rerank(footage: Footage, samples: Samples, queries: Sequence[QueryEmbedding], model: CorrectedPrior) -> np.ndarray:
    """[N, Q], what the stronger encoder adds to the log-odds of each sample, for queries with no adapters."""
    gains = np.zeros((len(samples.steps), len(queries)))
    if not len(samples.steps):
        return gains
    stronger = CorrectedPrior(RERANKER, model.prior)
    (encoder := load_encoder(RERANKER)).preload_text()
    vectors = encode_frames(footage.path, encoder, footage.region, samples.times)
    stronger.prepare([query.text for query in queries if query.text])
    for column, query in enumerate(queries):
        if query.text:
            first = replace(query, picture=None, rarity=0).log_odds(samples.vectors)
            both = fused(model, first, stronger.encode_text(query.text).log_odds(vectors))
            gains[:, column] = (both - first) / (1 if query.picture is None else 2)
    return gains


def fused(model: CorrectedPrior, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Log-odds from those of the two encoders."""
    weights = model.prior.rerank_weights[model.encoder]
    return weights["first"] * first + weights["second"] * second + weights["bias"]


@cache
def is_available(name: str, loss: str) -> bool:
    """Whether an encoder or detector can be loaded. If not, `loss` is said once, and it is not tried again."""
    from whenwhere.encoders.detector import DETECTORS, load_detector

    try:
        (load_detector if name in DETECTORS else load_encoder)(name).prepare()
    except ModelUnavailable as error:
        log.warning("%s %s", loss, error)
        return False
    return True
