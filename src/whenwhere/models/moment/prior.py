"""The untrained answer: a log-probability for every candidate span, from frozen features alone.

This is ours, not the paper's. A span's logit is a weighted sum of the terms below. `benchmarks/fit_prior.py`
fits the weights, one set for all footage and all encoders.
"""

from functools import lru_cache

import numpy as np

from whenwhere.models.moment.proposals import Proposals

WEIGHTS = {
    "contrast": 0.78,
    "height": 0.38,
    "steady_height": 2.52,
    "peak": 0.06,
    "flanks": -0.76,
    "cuts": 1.67,
    "changes": 0.52,
    "ends": 1.44,
    "activity": 0.47,
    "length": -0.94,
    "odd_length": -1.22,
}
_USUAL_SECONDS = 8.0
_FIRST_SHAPE_TERM = list(WEIGHTS).index("cuts")

Chosen = np.ndarray | slice


def relevance(outline: Proposals, sentence: np.ndarray) -> np.ndarray:
    """[T], how well each step fits the sentence, less the video's mean.

    Half the typical sentence is taken off, because some frames (titles, faces) resemble every sentence.
    """
    scores = outline.vectors @ (sentence - outline.typical / 2) / outline.spread.mean()
    return (scores - scores.mean()).astype(np.float64)


def edge_strength(outline: Proposals) -> tuple[np.ndarray, np.ndarray]:
    """[T + 1] each: how like a cut each edge is, from 0 to 1, and its log change against the video's usual."""
    return np.tanh(outline.change / 0.25) ** 2, _unusual(outline.change)


def _unusual(change: np.ndarray) -> np.ndarray:
    return np.pad(np.log((change[1:-1] + 0.02) / (np.median(change) + 0.02)), 1)


@lru_cache(maxsize=1)
def _shape_table(outline: Proposals) -> np.ndarray:
    tables = (shape_terms(outline, part) for part in _parts(outline))
    return np.concatenate([np.stack(list(terms.values()), axis=1, dtype=np.float32) for terms in tables])


def _parts(outline: Proposals) -> list[slice]:
    """The candidates of a long video are worked through in parts, to bound memory."""
    return [slice(start, start + 2**15) for start in range(0, len(outline.first), 2**15)]


def shape_terms(outline: Proposals, chosen: Chosen) -> dict[str, np.ndarray]:
    """The terms, [N] each, that do not depend on the sentence, in the order of `WEIGHTS`."""
    first, last = outline.first[chosen], outline.last[chosen]
    cut, unusual = edge_strength(outline)
    cut[[0, -1]] = np.nan
    activity = np.append(0, _unusual(outline.flicker)[:-1].cumsum())
    length = np.log((outline.edges[last] - outline.edges[first]) / _USUAL_SECONDS)
    return {
        "cuts": np.nan_to_num(np.fmin(cut[first], cut[last])),
        "changes": unusual[first] + unusual[last],
        "ends": (first == 0) * 1.0 + (last == len(outline)),
        "activity": (activity[last] - activity[first + 1]) / (last - first),
        "length": length,
        # Heavy tails, so that plain evidence of a two-second or a three-minute event wins.
        "odd_length": np.log1p(4 * length**2),
    }


def evidence_terms(outline: Proposals, scores: np.ndarray, chosen: Chosen) -> dict[str, np.ndarray]:
    """The terms, [N] each, that come from the [T] `relevance` of the steps."""
    first, last, steps = outline.first[chosen], outline.last[chosen], len(outline)
    length, total = last - first, np.append(0, scores.cumsum())
    # The span's excess over the rest of the video, in standard errors if steps had unit noise.
    excess = (total[last] - total[first]) / np.sqrt(length * (1 - length / (steps + 1)))
    deviation = np.sqrt(scores.var() + 0.15**2)
    jitter = 0.03 + np.median(np.abs(np.diff(scores, prepend=scores[0])))
    peaks = np.append(0, np.exp(3 * (scores - scores.max()) / deviation).cumsum())
    reach = np.maximum(2, length // 2)
    left, right = (first - reach).clip(min=0), (last + reach).clip(max=steps)
    before = (total[first] - total[left]) / (first - left).clip(min=1)
    after = (total[right] - total[last]) / (right - last).clip(min=1)
    return {
        # A short video says little about its own deviation.
        "contrast": excess / deviation * steps / (steps + 60),
        # Neighbouring steps are alike, so a long span is not as much more evidence as its length says.
        "height": excess / np.sqrt(1 + length / 20),
        # In steady footage, such as a fixed camera's, even a brief rise is no accident.
        "steady_height": (total[last] - total[first]) / length / (1 + (jitter / 0.07) ** 2),
        "peak": np.log((peaks[last] - peaks[first]) / peaks[-1] + 1e-6),
        "flanks": (before + after) / 2,
    }


def shape_logits(terms: np.ndarray) -> np.ndarray:
    """[N], the logits of candidates with [N, K] terms, were there no sentence."""
    return terms[:, _FIRST_SHAPE_TERM:] @ np.array(list(WEIGHTS.values())[_FIRST_SHAPE_TERM:], np.float32)


class Prior:
    """The prior's reading of one sentence on one video."""

    def __init__(self, outline: Proposals, sentence: np.ndarray, penalty: np.ndarray | float = 0) -> None:
        """`penalty`, [T], is taken off the relevance of the steps."""
        self.outline, self.relevance = outline, relevance(outline, sentence) - (penalty - np.mean(penalty))
        weights = np.array(list(WEIGHTS.values()), np.float32)
        self.logits = np.concatenate([self.terms(part) @ weights for part in _parts(outline)])
        """[N]."""

    def terms(self, chosen: Chosen = slice(None)) -> np.ndarray:
        """[N, K], in the order of `WEIGHTS`."""
        evidence = np.stack(list(evidence_terms(self.outline, self.relevance, chosen).values()), 1, dtype=np.float32)
        return np.hstack([evidence, _shape_table(self.outline)[chosen]])
