"""The frames in which a tube is sought: a candidate moment and a margin at each end."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from whenwhere.core.boxes import centred, corners
from whenwhere.core.spans import Span
from whenwhere.models.tube.candidates import Candidates
from whenwhere.models.tube.linking import boxes_by_shot, link, shot_numbers
from whenwhere.models.tube.prior import TubePrior


def snippet_times(moment: Span, limits: Span, prior: TubePrior) -> tuple[np.ndarray, np.ndarray]:
    """The [T] times to sample, and the [T + 1] edges between them, inside `limits`. All moments share these times."""
    start, end = max(limits[0], moment[0] - prior.margin_seconds), min(limits[1], moment[1] + prior.margin_seconds)
    period = prior.seconds_per_frame
    first = int(start / period + 0.5)
    last = max(first + 1, int(end / period + 0.5))
    stride = 2 ** max(0, int(np.ceil(np.log2((last - first) / prior.max_frames))))
    steps = np.arange(first - first % stride, last, stride)
    return (steps + 0.5) * period, np.array([start, *steps[1:] * period, end])


class Frames(NamedTuple):
    """The same fields as in `Snippet`, before anything is detected."""

    times: np.ndarray
    edges: np.ndarray
    cuts: np.ndarray
    moment: tuple[int, int]

    @classmethod
    def around(cls, moment: Span, times: np.ndarray, edges: np.ndarray, cuts: np.ndarray, prior: TubePrior) -> Frames:
        """The moment's ends, which may be known only to the second, move to any cut nearby."""
        cuts = cuts[(cuts > times[0]) & (cuts <= times[-1])]
        edges = edges.copy()
        edges[np.searchsorted(times, cuts)] = cuts
        ends, snap = [], prior.snap_seconds
        for end in moment:
            near = cuts[np.abs(cuts - end) <= snap] if edges[0] < end < edges[-1] - 1e-3 else cuts[:0]
            ends.append(int(np.abs(edges - (near[np.abs(near - end).argmin()] if len(near) else end)).argmin()))
        if ends[0] >= ends[1]:
            ends = [int(np.abs(edges - end).argmin()) for end in moment]
        first = min(ends[0], len(times) - 1)
        return cls(times, edges, cuts, (first, max(first + 1, ends[1])))

    @classmethod
    def within_shots(cls, moment: Span, limits: Span, cuts: np.ndarray, prior: TubePrior) -> Frames:
        """The same, but a margin stops at a cut, as tracks do, and an end that no cut moves keeps its exact time."""
        bounds = np.array([limits[0], *cuts[(cuts > limits[0]) & (cuts < limits[1])], limits[1]])
        nearest = bounds[np.abs(bounds[:, None] - moment).argmin(axis=0)]
        start, end = np.where(np.abs(nearest - moment) <= prior.snap_seconds, nearest, moment)
        start, end = (start, end) if end - start > (moment[1] - moment[0]) / 2 else np.clip(moment, *limits)
        shots = bounds[bounds <= start + 1e-3][-1], bounds[bounds >= end - 1e-3][0]
        times, edges = snippet_times((start, end), shots, prior)
        times = times.clip(shots[0] + 1e-3, max(shots[0] + 1e-3, shots[1] - 1e-3))
        frames = cls.around((start, end), times, edges, cuts, replace(prior, snap_seconds=0))
        for index, exact in zip(frames.moment, (start, end), strict=True):
            between = np.append(times, np.inf)[index] >= exact > np.append(times, -np.inf)[index - 1]
            frames.edges[index] = exact if between and frames.edges[index] not in cuts else frames.edges[index]
        return frames


class Tube(NamedTuple):
    boxes: np.ndarray
    """[T, 4] corners."""
    timing: np.ndarray
    """[T, 3] logits, as from `Snippet.timing`."""
    chosen: np.ndarray
    presence: float


class Track(NamedTuple):
    chosen: np.ndarray
    """[T], the candidate on each frame, or -1 where the subject is unseen."""
    boxes: np.ndarray
    """[T, 4] corners, interpolated where it is unseen."""


@dataclass(frozen=True, eq=False)
class Snippet:
    times: np.ndarray
    """[T]."""
    edges: np.ndarray
    """[T + 1]. An edge at which the picture cuts has the cut's exact time."""
    cuts: np.ndarray
    found: Candidates
    moment: tuple[int, int]
    """The frames [first, last) of the candidate moment."""

    @classmethod
    def around(cls, moment: Span, times: np.ndarray, edges: np.ndarray, cuts: np.ndarray, found: Candidates) -> Snippet:
        frames = Frames.around(moment, times, edges, cuts, found.prior)
        return cls(*frames[:3], found, frames.moment)

    def track(self, correction: np.ndarray | float = 0) -> Track:
        """The best track, once `correction` is added to the scores of the detections."""
        weights = np.full(len(self.times), self.found.prior.margin_weight)
        weights[slice(*self.moment)] = 1
        shots = shot_numbers(self.times, self.cuts)
        chosen = link(self.found, self.found.logits + correction, self.times, weights, shots)
        seen = np.flatnonzero(chosen >= 0)
        tube = np.column_stack([self.times[seen], self.found.boxes[seen, chosen[seen]]])
        boxes = centred(boxes_by_shot(tube, self.times, self.cuts))
        # The detector often misses a fast limb, so a box takes the largest size of its own and its neighbours'.
        sizes, same_shot = boxes[:, 2:].copy(), np.diff(shots)[:, None] == 0
        boxes[1:, 2:] = np.maximum(boxes[1:, 2:], sizes[:-1] * same_shot)
        boxes[:-1, 2:] = np.maximum(boxes[:-1, 2:], sizes[1:] * same_shot)
        return Track(chosen, corners(boxes).clip(0, 1))

    def tube(self) -> Tube:
        """The prior's answer."""
        chosen, boxes = self.track()
        return Tube(boxes, self.timing(chosen), chosen, self.presence(chosen))

    def presence(self, chosen: np.ndarray) -> float:
        """The log-odds that the subject is there. Linking takes it that it is."""
        return np.inf

    def span(self, chosen: np.ndarray) -> tuple[int, int]:
        return self.seen_part(chosen, self.moment, self.found.prior.margin_seconds)

    def seen_part(self, chosen: np.ndarray, frames: tuple[int, int], seconds: float) -> tuple[int, int]:
        """The frames, less an end in which the subject is unseen for this long."""
        first, last = frames
        if len(seen := first + np.flatnonzero(chosen[first:last] >= 0)):
            first = seen[0] if self.edges[seen[0]] - self.edges[first] >= seconds else first
            last = seen[-1] + 1 if self.edges[last] - self.edges[seen[-1] + 1] >= seconds else last
        return first, last

    def timing(self, chosen: np.ndarray) -> np.ndarray:
        """[T, 3], the prior's logits for being the first frame, the last frame and a frame of `span`."""
        (first, last), prior = self.span(chosen), self.found.prior
        apart = np.abs(self.times[:, None] - self.times[[first, last - 1]])
        inside = (self.times >= self.times[first]) & (self.times <= self.times[last - 1])
        ends = -np.log1p(apart / prior.boundary_seconds)
        return np.column_stack([ends, prior.inside_logit * (2 * inside - 1)]).astype(np.float32)


class LinkedClip(NamedTuple):
    snippet: Snippet
    words: np.ndarray
    """[L, D], from the detector's text tower."""


def best_span(timing: np.ndarray) -> tuple[int, int]:
    """The frames [first, last) with the best sum of start and end logits, [T, 2].

    A third column, of logits for being inside, is summed over the span and counts too.
    """
    inside = np.append([0], timing[:, 2:].sum(axis=1).cumsum())
    starts, ends = timing[:, 0] - inside[:-1], timing[:, 1] + inside[1:]
    last = int((np.maximum.accumulate(starts) + ends).argmax())
    return int(starts[: last + 1].argmax()), last + 1
