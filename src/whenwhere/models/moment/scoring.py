"""The one score of a moment, and the moments of a video that it ranks or counts. This is ours, not the paper's."""

import numpy as np

from whenwhere.core.spans import span_iou
from whenwhere.models.moment.bouts import find_runs, is_plain
from whenwhere.models.moment.decoding import LogitCorrection, choose_spans
from whenwhere.models.moment.prior import Weights
from whenwhere.models.moment.proposal import Proposal
from whenwhere.models.moment.terms import Spans, SpanScores, direction

OVERLAP = 0.3
"""The largest IoU between two moments of one answer."""
_POOL = 10
"""Beside its runs, a count considers this many of a video's best proposals."""
_NEW_SCENE, _NO_MATCH, _SCENE_DROP = 0.8, -1.0, 2.5
"""A cut with this score starts a scene, which is no match if its best log-odds are below this, and this far behind."""
_BANNED_ODDS = -10.0


class Scorer:
    """One query on one video. `odds` holds the steps' [T] log-odds, and no moment covers a `banned` step."""

    def __init__(
        self,
        scores: SpanScores,
        odds: np.ndarray,
        banned: np.ndarray,
        weights: Weights,
        correct: LogitCorrection | None,
        is_thing: bool,
    ) -> None:
        self.video, self.scores, self.weights, self._correct = scores.video, scores, weights, correct
        self._is_thing = is_thing
        self.odds, self._banned = np.where(banned, np.minimum(odds, _BANNED_ODDS), odds), banned

    def ranked(self, count: int, overlap: float) -> list[Proposal]:
        """Up to `count` moments, best first: the plain runs, and outside them the spans with the best logits.

        A span's logit weighs more than its score does, so no span scores above one whose logit is better.
        """
        video, plain = self.video, self._runs(0, plain_only=True)
        taken = self._banned.copy()
        for first, last in plain:
            taken[first:last] = True
        total = np.append(0, taken.cumsum())
        allowed = total[video.last] == total[video.first]
        chosen = np.array(
            choose_spans(video.seconds(), self.scores.logits, count, overlap, self._correct, allowed), int
        )
        spans = np.array([self._trimmed(video.first[n], video.last[n]) for n in chosen], int).reshape(-1, 2)
        odds = np.concatenate([self.score(plain), np.minimum.accumulate(self.score(spans))])
        proposals = map(self._proposal, [*plain, *spans], odds, strict=True)
        return sorted(proposals, key=lambda proposal: -proposal.odds)[:count]

    def occurrences(self, floor: float) -> list[Proposal]:
        """Every run above log-odds `floor`, and each of the best proposals that is in none."""
        runs, apart = self._runs(min(0, floor)), []
        odds = self.score(runs)
        for proposal in self.ranked(_POOL, 0):
            ious = span_iou(self.video.edges[runs], proposal.span)
            if ious.any():
                odds[ious.argmax()] = max(odds[ious.argmax()], proposal.odds)
            else:
                apart.append(proposal)
        return [*map(self._proposal, runs, odds, strict=True), *apart]

    def score(self, spans: np.ndarray) -> np.ndarray:
        """[N], the log-odds that each of [N, 2] spans of steps shows the query."""
        own = Spans(self.video, spans[:, 0], spans[:, 1], self.scores.curves)
        terms = {
            "mean": own.sum(self.odds) / own.steps,
            "best": np.array([self.odds[first:last].max() for first, last in spans]),
            "direction": direction(own),
            "bias": np.ones(len(spans)),
        }
        return np.sum([self.weights.get(name, 0) * term for name, term in terms.items()], axis=0)

    def _trimmed(self, first: int, last: int) -> tuple[int, int]:
        """Less any outer scenes that plainly do not match, which the prior adds to a brief event for its length."""
        inner = first + 1 + np.flatnonzero((self.video.is_cut * self.video.cut)[first + 1 : last] > _NEW_SCENE)
        bounds = [first, *inner.tolist(), last]
        best = np.maximum.reduceat(self.odds[:last], bounds[:-1])
        kept = np.flatnonzero((best > min(_NO_MATCH, best.max() - _SCENE_DROP)) | (best.max() < 0))
        return bounds[kept[0]], bounds[kept[-1] + 1]

    def _runs(self, floor: float, plain_only: bool = False) -> np.ndarray:
        runs = find_runs(self.video, self.odds - floor)
        return (
            runs[[is_plain(self.video, self.odds, first, last, self._is_thing) for first, last in runs]]
            if plain_only
            else runs
        )

    def _proposal(self, steps: np.ndarray, odds: float) -> Proposal:
        start, end = self.video.edges[steps].tolist()
        return Proposal(start, end, float(odds))


def size_allowance(seconds: float, weights: Weights) -> float:
    """What is taken off every score for the chances of a false match in this much footage.

    It stops growing at an hour: longer footage mostly repeats its scenes, and its events recur.
    """
    return weights.get("size", 0) * float(np.log1p(min(seconds, 3600) / 60))
