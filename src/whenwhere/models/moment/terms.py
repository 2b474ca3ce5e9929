"""The named terms whose weighted sum is a candidate span's logit. These are ours, not the paper's.

To add one, write it here, and fit the weights with `benchmarks/accuracy/fit_prior.py`. r is the [T] relevance
of the steps, with mean zero. The terms' own constants set only their shapes, and the fitted weights their scales.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from whenwhere.models.moment.temporal_map import TemporalMap

_USUAL_SECONDS = 8.0
"""The median length of a moment in Charades-STA."""
_TRIMMED_SECONDS = (2.5, 3.5)
_PART = 2**15
"""The candidates of a long video are worked through in parts of this size, to bound memory."""

Chosen = np.ndarray | slice


class Curves(NamedTuple):
    """[T] each, for one query."""

    relevance: np.ndarray
    direction: np.ndarray
    """Similarity to the sentence less that to its opposite. Zero if it has none."""


class Spans:
    """N candidates of a video, and the sums that several terms share."""

    def __init__(self, video: TemporalMap, first: np.ndarray, last: np.ndarray, curves: Curves) -> None:
        self.video, self.first, self.last, (self.relevance, self.direction) = video, first, last, curves
        self.steps = self.last - self.first

    def sum(self, values: np.ndarray) -> np.ndarray:
        """[N], of [T] values over each span."""
        total = np.append([0], values.cumsum())
        return total[self.last] - total[self.first]

    @cached_property
    def excess(self) -> np.ndarray:
        """The two-sample z statistic of r, inside against outside, if steps had unit noise."""
        return self.sum(self.relevance) / np.sqrt(self.steps * (1 - self.steps / (len(self.video) + 1)))

    @cached_property
    def deviation(self) -> float:
        """Of r, with a floor so that noise in a still video is not magnified."""
        return float(np.sqrt(self.relevance.var() + 0.15**2))

    @cached_property
    def is_shots(self) -> np.ndarray:
        """Whether the span is whole shots of a video that has cuts."""
        bounds = np.pad(self.video.is_cut[1:-1], 1, constant_values=self.video.is_cut.any())
        return bounds[self.first] & bounds[self.last]

    def inner_sum(self, values: np.ndarray) -> np.ndarray:
        """[N], of [T + 1] values over the edges strictly inside each span."""
        return self.sum(values[:-1]) - values[self.first]

    @cached_property
    def log_length(self) -> np.ndarray:
        return np.log((self.video.edges[self.last] - self.video.edges[self.first]) / _USUAL_SECONDS)


def contrast(spans: Spans) -> np.ndarray:
    """z / σ(r), shrunk for a video of under a minute, which says little about its own deviation."""
    return spans.excess / spans.deviation * len(spans.video) / (len(spans.video) + 60)


def height(spans: Spans) -> np.ndarray:
    """z, saturating from about 20 steps: neighbouring steps are not independent evidence."""
    return spans.excess / np.sqrt(1 + spans.steps / 20)


def steady_height(spans: Spans) -> np.ndarray:
    """The mean of r, counted only in steady footage, where even a brief rise is no accident."""
    jitter = 0.03 + np.median(np.abs(np.diff(spans.relevance, prepend=spans.relevance[0])))
    return spans.sum(spans.relevance) / spans.steps / (1 + (jitter / 0.07) ** 2)


def peak(spans: Spans) -> np.ndarray:
    """The log of the span's share of softmax(3 r / σ)."""
    weights = np.exp(3 * (spans.relevance - spans.relevance.max()) / spans.deviation)
    return np.log(spans.sum(weights) / weights.sum() + 1e-6)


def flanks(spans: Spans) -> np.ndarray:
    """The mean of r over half the span's length on either side."""
    first, last, total = spans.first, spans.last, np.append([0], spans.relevance.cumsum())
    reach = np.maximum(2, spans.steps // 2)
    left, right = (first - reach).clip(min=0), (last + reach).clip(max=len(spans.video))
    before = (total[first] - total[left]) / (first - left).clip(min=1)
    return (before + (total[right] - total[last]) / (right - last).clip(min=1)) / 2


def mean(spans: Spans) -> np.ndarray:
    """The mean of r."""
    return spans.sum(spans.relevance) / spans.steps


def dip(spans: Spans) -> np.ndarray:
    """The mean of r less its soft minimum, −log mean exp(−2 r) / 2."""
    lowest = spans.relevance.min()
    return mean(spans) - lowest + np.log(spans.sum(np.exp(2 * (lowest - spans.relevance))) / spans.steps + 1e-9) / 2


def direction(spans: Spans) -> np.ndarray:
    """How far the last step is towards the sentence, and away from its opposite, compared with the first."""
    return np.tanh(spans.direction[spans.last - 1] - spans.direction[spans.first]) * (
        spans.inner_sum(spans.video.is_cut * 1.0) == 0
    )


def cuts(spans: Spans) -> np.ndarray:
    """The weaker of the two ends' cut scores. An end of the video does not count."""
    cut = np.pad(spans.video.cut[1:-1], 1, constant_values=np.nan)
    return np.nan_to_num(np.fmin(cut[spans.first], cut[spans.last]))


def changes(spans: Spans) -> np.ndarray:
    """The sum of the two ends' novelty."""
    return spans.video.novelty[spans.first] + spans.video.novelty[spans.last]


def ends(spans: Spans) -> np.ndarray:
    """How many of the span's ends are the video's."""
    return (spans.first == 0) * 1.0 + (spans.last == len(spans.video))


def activity(spans: Spans) -> np.ndarray:
    """The novelty of the edges inside the span, per step."""
    return spans.inner_sum(spans.video.step_novelty) / spans.steps


def odd_share(spans: Spans) -> np.ndarray:
    """The same prior on the span's share of the video, centred on 0.4 of it or, in a longer one, of a minute."""
    return np.log1p(4 * (spans.log_length - np.log(0.4 * min(60, np.ptp(spans.video.edges)) / _USUAL_SECONDS)) ** 2)


def cut_ends(spans: Spans) -> np.ndarray:
    """How many of the span's ends are cuts."""
    return spans.video.is_cut[spans.first] * 1.0 + spans.video.is_cut[spans.last]


def scene_ends(spans: Spans) -> np.ndarray:
    """The same, with each cut weighted by how far it changes the scene."""
    return spans.video.scene[spans.first] + spans.video.scene[spans.last]


def break_ends(spans: Spans) -> np.ndarray:
    """The same, with each cut weighted by the chance that it ends a sequence."""
    return spans.video.breaks[spans.first] + spans.video.breaks[spans.last]


def whole_sequences(spans: Spans) -> np.ndarray:
    """The product of those chances, for whole shots. An end of the video is a sure one."""
    breaks = np.pad(spans.video.breaks[1:-1], 1, constant_values=1)
    return spans.is_shots * breaks[spans.first] * breaks[spans.last]


def whole_clip(spans: Spans) -> np.ndarray:
    """Whether the span is all of a video so short that it was probably trimmed to one action.

    Its scale is large, so that the fit's penalty on weights does not spread this habit over the other terms.
    """
    return (spans.steps == len(spans.video)) * np.interp(np.ptp(spans.video.edges), _TRIMMED_SECONDS, (6, 0))


def whole_shots(spans: Spans) -> np.ndarray:
    return spans.is_shots * 1.0


def shots_length(spans: Spans) -> np.ndarray:
    """`odd_length` for whole shots, whose length the editor has already decided."""
    return spans.is_shots * odd_length(spans)


def inner_cuts(spans: Spans) -> np.ndarray:
    """log(1 + the number of cuts inside the span)."""
    return np.log1p(spans.inner_sum(spans.video.is_cut * 1.0))


def inner_scenes(spans: Spans) -> np.ndarray:
    """The same, with each cut weighted by how far it changes the scene."""
    return np.log1p(spans.inner_sum(spans.video.scene).clip(min=0))


def inner_breaks(spans: Spans) -> np.ndarray:
    """log(1 − log P(no cut inside the span ends a sequence))."""
    return np.log1p(spans.inner_sum(-np.log1p(-0.98 * spans.video.breaks)).clip(min=0))


def motion(spans: Spans) -> np.ndarray:
    """The z statistic of √motion, inside against outside. It counts only in a video of one shot."""
    moving = np.sqrt(spans.video.motion) * (not spans.video.is_cut.any())
    return spans.sum(moving - moving.mean()) / (moving.std() + 0.02) / np.sqrt(spans.steps * (1 + spans.steps / 20))


def length(spans: Spans) -> np.ndarray:
    return spans.log_length


def odd_length(spans: Spans) -> np.ndarray:
    """A Cauchy prior on log length. Its heavy tails let plain evidence of a very brief or very long event win."""
    return np.log1p(4 * spans.log_length**2)


Term = Callable[[Spans], np.ndarray]
QUERY_TERMS: dict[str, Term] = {
    term.__name__: term for term in (contrast, height, steady_height, peak, flanks, mean, dip, direction)
}
VIDEO_TERMS: dict[str, Term] = {
    term.__name__: term
    for group in [
        (cuts, changes, ends, activity, length, odd_length, odd_share),
        (cut_ends, scene_ends, whole_shots, shots_length, inner_cuts, inner_scenes, motion),
        (break_ends, whole_sequences, inner_breaks, whole_clip),
    ]
    for term in group
}
"""These do not depend on the query."""
_TERMS = QUERY_TERMS | VIDEO_TERMS


class SpanScores:
    """The prior's logit for every candidate span, for one query."""

    def __init__(self, video: TemporalMap, curves: Curves, weights: dict[str, float]) -> None:
        self.video, self.curves, self.relevance, self.weights = video, curves, curves.relevance, weights
        self.logits = _logits(video, curves, {n: w for n, w in weights.items() if n not in VIDEO_TERMS})
        """[N]."""
        self.video_logits = _video_logits(video, tuple((n, w) for n, w in weights.items() if n in VIDEO_TERMS))
        """[N], the part of those that does not depend on the query."""
        self.logits += self.video_logits

    def terms(self, chosen: Chosen = slice(None)) -> np.ndarray:
        """[N, K], in the order of the weights."""
        spans = Spans(self.video, self.video.first[chosen], self.video.last[chosen], self.curves)
        return np.stack([_TERMS[name](spans) for name in self.weights], axis=1, dtype=np.float32)


def _logits(video: TemporalMap, curves: Curves, weights: dict[str, float]) -> np.ndarray:
    logits = np.zeros(len(video.first), np.float32)
    for part in (slice(start, start + _PART) for start in range(0, len(logits), _PART)):
        spans = Spans(video, video.first[part], video.last[part], curves)
        logits[part] = sum(weight * _TERMS[name](spans) for name, weight in weights.items())
    return logits


@lru_cache(maxsize=1)
def _video_logits(video: TemporalMap, weights: tuple[tuple[str, float], ...]) -> np.ndarray:
    return _logits(video, Curves(*np.zeros((2, len(video)))), dict(weights))
