"""Videos and sentences as the moment network takes them."""

from dataclasses import dataclass

import numpy as np

from whenwhere.models.moment.prior import WEIGHTS, Prior, edge_strength
from whenwhere.models.moment.proposals import Proposals

CUES = 4
WINDOW_STEPS = 256
"""The default correction sees a long video in windows of at most this many steps."""


@dataclass(frozen=True, eq=False)
class Clip:
    """A video, or a window of one. Without the prior, `cues` are zero and `spread` is one."""

    vectors: np.ndarray
    """[T, D]."""
    edges: np.ndarray
    cues: np.ndarray
    """[T, CUES], how much the picture changes on either side of each step."""
    spread: np.ndarray
    """[T], as in `Proposals`."""
    of_target: bool = False
    """With per-domain projections: it takes the target's."""

    @classmethod
    def seen_by_prior(cls, outline: Proposals, first: int = 0, last: int | None = None) -> "Clip":
        steps = slice(first, last)
        strength = np.stack(edge_strength(outline), axis=1, dtype=np.float32)
        cues = np.concatenate([strength[:-1][steps], strength[1:][steps]], axis=1)
        edges = outline.edges[first : first + len(cues) + 1]
        return cls(outline.vectors[steps].astype(np.float16), edges, cues, outline.spread[steps])

    @classmethod
    def plain(cls, vectors: np.ndarray, edges: np.ndarray, of_target: bool = False) -> "Clip":
        steps = len(vectors)
        cues, spread = np.zeros((steps, CUES), np.float32), np.ones(steps, np.float32)
        return cls(vectors.astype(np.float16), edges, cues, spread, of_target)


@dataclass(frozen=True, eq=False)
class TokenFeatures:
    text: str
    words: np.ndarray
    """[L, D']."""
    vector: np.ndarray
    """[D], the encoder's vector. Without the prior, this and `direction` are zero."""
    direction: np.ndarray
    """[D], the same less the typical sentence."""


@dataclass(frozen=True, eq=False)
class CandidateSpans:
    """N candidate spans of a clip, and the prior's reading of them."""

    first: np.ndarray
    last: np.ndarray
    seconds: np.ndarray
    terms: np.ndarray
    logits: np.ndarray

    @classmethod
    def of(cls, prior: Prior, chosen: np.ndarray) -> "CandidateSpans":
        outline = prior.outline
        seconds = np.diff(outline.seconds(chosen))[:, 0].astype(np.float32)
        return cls(outline.first[chosen], outline.last[chosen], seconds, prior.terms(chosen), prior.logits[chosen])


TERMS = len(WEIGHTS)


def windows(steps: int, longest: int = WINDOW_STEPS) -> np.ndarray:
    """The edges of even windows that tile a video."""
    return np.linspace(0, steps, -(steps // -longest) + 1).round().astype(int)
