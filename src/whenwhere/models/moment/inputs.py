"""Videos and sentences as the moment networks take them."""

from dataclasses import dataclass, field

import numpy as np

from whenwhere.models.moment.temporal_map import WINDOW_STEPS, TemporalMap
from whenwhere.models.moment.terms import SpanScores

BOUNDARY_CUES = 4


@dataclass(frozen=True, eq=False)
class Clip:
    """A video, or a window of one."""

    vectors: np.ndarray
    """[T, D]."""
    edges: np.ndarray
    of_target: bool = field(default=False, kw_only=True)
    """With per-domain projections: it takes the target's."""


@dataclass(frozen=True, eq=False)
class PriorClip(Clip):
    cues: np.ndarray
    """[T, BOUNDARY_CUES], the boundary scores of each step's two edges."""
    deviation: np.ndarray
    """[T], as in `TemporalMap`."""
    structure: np.ndarray | None = None

    @classmethod
    def of(cls, video: TemporalMap, first: int = 0, last: int | None = None) -> PriorClip:
        steps = slice(first, last)
        scores = np.stack([video.cut, video.novelty], axis=1, dtype=np.float32)
        cues = np.concatenate([scores[:-1][steps], scores[1:][steps]], axis=1)
        edges = video.edges[first : first + len(cues) + 1]
        structure = None if video.structure is None else video.structure[steps]
        return cls(video.vectors[steps].astype(np.float16), edges, cues, video.deviation[steps], structure)


@dataclass(frozen=True, eq=False)
class TokenFeatures:
    text: str
    words: np.ndarray
    """[L, D']."""


@dataclass(frozen=True, eq=False)
class PriorTokens(TokenFeatures):
    vector: np.ndarray
    """[D], the encoder's embedding of the sentence."""
    direction: np.ndarray
    """[D], the same less the bank's mean."""


@dataclass(frozen=True, eq=False)
class CandidateSpans:
    """N first-stage candidates: their steps, lengths, [N, K] terms and the prior's logits."""

    first: np.ndarray
    last: np.ndarray
    seconds: np.ndarray
    terms: np.ndarray
    logits: np.ndarray

    @classmethod
    def of(cls, scores: SpanScores, chosen: np.ndarray) -> CandidateSpans:
        video = scores.video
        seconds = np.diff(video.seconds(chosen))[:, 0].astype(np.float32)
        return cls(video.first[chosen], video.last[chosen], seconds, scores.terms(chosen), scores.logits[chosen])


def windows(steps: int, longest: int = WINDOW_STEPS) -> np.ndarray:
    """The edges of even windows that tile a video."""
    return np.linspace(0, steps, -(steps // -longest) + 1).round().astype(int)
