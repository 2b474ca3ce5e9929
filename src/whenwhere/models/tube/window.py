"""The stretch of video in which a tube is sought: a candidate moment and a margin, on a fine grid."""

from dataclasses import dataclass

import numpy as np

from whenwhere.core.boxes import centred, corners
from whenwhere.core.spans import Span
from whenwhere.models.tube.candidates import Candidates
from whenwhere.models.tube.linking import boxes_by_shot, link, shot_numbers

SECONDS_PER_FRAME = 0.25
MAX_FRAMES = 240
"""A longer window is looked at more sparsely, so that time and memory stay bounded."""
MARGIN_SECONDS = 1.5
_MARGIN_WEIGHT = 0.2
_SNAP_SECONDS = 1.2


def window_grid(moment: Span, limits: Span) -> tuple[np.ndarray, np.ndarray]:
    """The [T] times to look at, on one fixed grid, and the [T + 1] edges between them, inside `limits`."""
    start, end = max(limits[0], moment[0] - MARGIN_SECONDS), min(limits[1], moment[1] + MARGIN_SECONDS)
    first = int(start / SECONDS_PER_FRAME + 0.5)
    last = max(first + 1, int(end / SECONDS_PER_FRAME + 0.5))
    stride = 2 ** max(0, int(np.ceil(np.log2((last - first) / MAX_FRAMES))))
    steps = np.arange(first - first % stride, last, stride)
    return (steps + 0.5) * SECONDS_PER_FRAME, np.array([start, *steps[1:] * SECONDS_PER_FRAME, end])


@dataclass(frozen=True, eq=False)
class Window:
    times: np.ndarray
    """[T]."""
    edges: np.ndarray
    """[T + 1]. An edge at which the picture cuts has the cut's exact time."""
    cuts: np.ndarray
    found: Candidates
    moment: tuple[int, int]
    """The frames [first, last) of the candidate moment."""

    @classmethod
    def around(
        cls, moment: Span, times: np.ndarray, edges: np.ndarray, cuts: np.ndarray, found: Candidates
    ) -> "Window":
        """The moment's ends, known only to the second, move to any cut nearby."""
        cuts = cuts[(cuts > times[0]) & (cuts <= times[-1])]
        edges = edges.copy()
        edges[np.searchsorted(times, cuts)] = cuts
        ends = []
        for end in moment:
            near = cuts[np.abs(cuts - end) <= _SNAP_SECONDS] if edges[0] < end < edges[-1] - 1e-3 else cuts[:0]
            ends.append(int(np.abs(edges - (near[np.abs(near - end).argmin()] if len(near) else end)).argmin()))
        if ends[0] >= ends[1]:
            ends = [int(np.abs(edges - end).argmin()) for end in moment]
        first = min(ends[0], len(times) - 1)
        return cls(times, edges, cuts, found, (first, max(first + 1, ends[1])))

    def track(self, correction: np.ndarray | float = 0) -> tuple[np.ndarray, np.ndarray]:
        """The chosen candidate (or -1) and the subject's box on each frame, once the scores are corrected."""
        weights = np.full(len(self.times), _MARGIN_WEIGHT)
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
        return chosen, corners(boxes).clip(0, 1)

    def timing(self, chosen: np.ndarray) -> np.ndarray:
        """[T, 3], the prior's logits for being the first frame, the last frame and a frame of the span.

        They peak at the moment's ends, less any long stretch there in which the subject is unseen.
        """
        first, last = self.moment
        if len(seen := first + np.flatnonzero(chosen[first:last] >= 0)):
            first = seen[0] if self.edges[seen[0]] - self.edges[first] >= MARGIN_SECONDS else first
            last = seen[-1] + 1 if self.edges[last] - self.edges[seen[-1] + 1] >= MARGIN_SECONDS else last
        apart = np.abs(self.times[:, None] - self.times[[first, last - 1]])
        inside = (self.times >= self.times[first]) & (self.times <= self.times[last - 1])
        return np.column_stack([-np.log1p(2 * apart), inside - 0.5]).astype(np.float32)


def best_span(timing: np.ndarray) -> tuple[int, int]:
    """The frames [first, last) with the best sum of start and end logits, [T, 2].

    A third column, of logits for being inside, is summed over the span and counts too.
    """
    inside = np.append(0, timing[:, 2:].sum(axis=1).cumsum())
    starts, ends = timing[:, 0] - inside[:-1], timing[:, 1] + inside[1:]
    last = int((np.maximum.accumulate(starts) + ends).argmax())
    return int(starts[: last + 1].argmax()), last + 1
