"""A snippet whose candidates are whole tracks. A tube is one track in each shot, and a span. This is ours."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from whenwhere.models.tube.candidates import Candidates
from whenwhere.models.tube.linking import boxes_by_shot, shot_numbers
from whenwhere.models.tube.prior import TubePrior
from whenwhere.models.tube.scoring import ScoredTrack, brief_span
from whenwhere.models.tube.snippet import Frames, Snippet, Track

_WHOLE_FRAME = (0, 0, 1, 1)
_NO_TRACK = -5.0  # The presence of a subject for which there is no track at all.


@dataclass(frozen=True, eq=False)
class TrackedSnippet(Snippet):
    """Within a shot, each of the K candidates is one track, but for the last, which is the background."""

    live: np.ndarray
    """[T, K], whether the track is in view."""
    presences: np.ndarray
    """[T, K]."""
    evidence: np.ndarray | None
    """[T, K], if the sentence tells of a brief act."""

    @classmethod
    def of(
        cls, frames: Frames, shots: list[list[ScoredTrack]], background: np.ndarray, is_brief: bool, prior: TubePrior
    ) -> Self:
        """From each shot's tracks, best first, and the [T, D] embedding of what none of them covers."""
        shape, names = (len(frames.times), prior.candidates), [name for name, _ in prior.weights]
        boxes, vectors = np.zeros((*shape, 4), np.float32), np.zeros((*shape, background.shape[1]), np.float16)
        terms, live = np.zeros((*shape, len(names)), np.float32), np.zeros(shape, bool)
        presences, evidence = np.full(shape, _NO_TRACK), np.zeros(shape)
        for tracks in shots:
            for slot, track in enumerate(tracks[: prior.candidates - 1]):
                at = track.frames, slot
                boxes[at], vectors[at], terms[at], live[at] = track.boxes, track.vectors, track.stacked(prior), True
                presences[at], evidence[at] = track.presence, track.evidence()
        terms[~live] = terms[live].min(axis=0) if live.any() else 0
        terms[..., names.index("unseen")] = ~live
        boxes[:, -1], vectors[:, -1] = _WHOLE_FRAME, background
        found = Candidates(boxes, vectors, terms, prior)
        return cls(*frames[:3], found, frames.moment, live, presences, evidence if is_brief else None)

    def track(self, correction: np.ndarray | float = 0) -> Track:
        """In each shot, the track with the best mean score over its own span. A shot without the subject has none."""
        logits, chosen = self.found.logits + correction, np.full(len(self.times), -1)
        changes = 1 + np.flatnonzero(np.diff(shot_numbers(self.times, self.cuts)))
        for first, last in pairwise([0, *changes.tolist(), len(chosen)]):
            scores = {}
            for slot in np.flatnonzero(self.live[max(first, self.moment[0]) : min(last, self.moment[1])].any(axis=0)):
                own = np.full(len(chosen), -1)
                own[first:last] = np.where(self.live[first:last, slot], slot, -1)
                start, end = self._span(own, (max(first, self.moment[0]), min(last, self.moment[1])))
                shown = start + np.flatnonzero(own[start:end] >= 0)
                share = len(shown) / self._expected_frames(first, last)
                scores[slot] = logits[shown, slot].mean() + self.found.prior.choice.coverage * np.log(min(1, share))
            if scores:
                best = max(scores, key=scores.__getitem__)
                chosen[first:last] = np.where(self.live[first:last, best], best, -1)
        if (present := self._along(self.presences, chosen, _NO_TRACK) > 0).any():
            chosen[~present] = -1
        if not len(seen := np.flatnonzero(chosen >= 0)):
            return Track(chosen, self.found.boxes[:, -1].astype(float))
        tube = np.column_stack([self.times[seen], self.found.boxes[seen, chosen[seen]]])
        return Track(chosen, boxes_by_shot(tube, self.times, self.cuts))

    def span(self, chosen: np.ndarray) -> tuple[int, int]:
        return self._span(chosen, self.moment)

    def presence(self, chosen: np.ndarray) -> float:
        return float(self._along(self.presences, chosen, _NO_TRACK).max())

    def _span(self, chosen: np.ndarray, moment: tuple[int, int]) -> tuple[int, int]:
        """The moment, less any end in which the track is out of view. A brief act may lie anywhere along the track."""
        choice, seen = self.found.prior.choice, np.flatnonzero(chosen >= 0)
        if self.evidence is None or not len(seen) or np.diff(self.edges[list(moment)]) <= choice.act_fills_seconds:
            return self.seen_part(chosen, moment, choice.unseen_seconds)
        first, last = seen[0], seen[-1] + 1
        evidence = self._along(self.evidence, chosen, -choice.act_gain)[first:last]
        start, end = brief_span(evidence, self.times[first:last], self.edges[first : last + 1], choice)
        return first + start, first + end

    def _expected_frames(self, first: int, last: int) -> float:
        """How many of a shot's frames the right track should fill."""
        if self.evidence is None:
            return min(last, self.moment[1]) - max(first, self.moment[0])
        return min(last - first, self.found.prior.choice.act_seconds / np.diff(self.edges).mean())

    @staticmethod
    def _along(values: np.ndarray, chosen: np.ndarray, unseen: float) -> np.ndarray:
        return np.where(chosen >= 0, values[np.arange(len(chosen)), chosen], unseen)
