"""Scoring a track through time against a sentence, and timing a brief act on it. This is ours."""

from dataclasses import dataclass, field

import numpy as np

from whenwhere.core.boxes import area, centred, corners
from whenwhere.core.spans import pairwise_iou
from whenwhere.encoders.detector import Regions
from whenwhere.models.tube.candidates import Query
from whenwhere.models.tube.prior import MIN_SIDE, Choice, TubePrior
from whenwhere.models.tube.wording import Wording

_ACTIVITY_FLOOR = 0.3  # Grey levels. Keeps the logarithm of a still box's activity finite.
_EVIDENCE_FLOORS = (0.1, 0.3)  # Added to the deviations of motion and of the crop's score, so that noise stays small.
_LONGEST_ACT = 4  # As a multiple of the usual length. Longer spans have no weight to speak of.
_LIKELY_SPANS = 200  # These hold nearly all the probability, and their IoUs with each other cost the square.


@dataclass(eq=False)
class ScoredTrack:
    """One thing, on every frame from its first detection to its last. Gaps are interpolated."""

    frames: np.ndarray
    """[n], consecutive."""
    seen: np.ndarray
    """[n], whether it was detected."""
    boxes: np.ndarray
    vectors: np.ndarray
    """[n, D], from the detector."""
    activity: np.ndarray
    terms: dict[str, np.ndarray] = field(default_factory=dict)
    """Each [n]. One that is missing counts as 0."""
    presence: float = 0
    """The log-odds that it is the sentence's subject, and not some other thing."""
    fit: float = 0
    """How much better its crops fit the sentence than its bare kind."""

    def stacked(self, prior: TubePrior) -> np.ndarray:
        """[n, len(prior.weights)]."""
        return np.column_stack([self.terms.get(name, np.zeros(len(self.frames))) for name, _ in prior.weights])

    def evidence(self) -> np.ndarray:
        """[n], for a brief act on each frame: its motion and its crop's score, each standardised along the track."""
        both = np.column_stack([np.sqrt(self.activity), self.terms.get("crop", 0 * self.activity)])
        return ((both - both.mean(axis=0)) / (both.std(axis=0) + _EVIDENCE_FLOORS)).sum(axis=1)


def score_track(found: np.ndarray, times: np.ndarray, query: Query, wording: Wording, prior: TubePrior) -> ScoredTrack:
    """From one track's detections, with the terms that need nothing else."""
    frames, choice = np.arange(found["frame"][0], found["frame"][-1] + 1), prior.choice

    def filled(values: np.ndarray) -> np.ndarray:
        return np.apply_along_axis(lambda column: np.interp(frames, found["frame"], column), 0, values)

    regions, boxes, place = Regions.unpack(found["region"]), centred(filled(found["box"])), filled(found["place"])
    speed = np.gradient(place[:, 0], times[frames]) / (place[:, 2] + MIN_SIDE) if len(frames) > 1 else np.zeros(1)
    latest = np.searchsorted(found["frame"], frames, "right") - 1
    track = ScoredTrack(
        frames,
        np.isin(frames, found["frame"]),
        _sized(filled(found["region"][:, -4:].astype(float)), choice, wording.is_brief),
        regions.vectors[latest].astype(np.float16),
        filled(found["activity"]),
    )
    track.terms = {
        "subject": filled(regions.logits(query.subject).max(axis=1)),
        "sentence": filled(regions.logits(query.sentence[None])[:, 0]),
        "size": np.log(area(track.boxes) + prior.area_floor),
        "central": -np.square(2 * boxes[:, :2] - 1).sum(axis=1),
        "side": wording.side * (2 * boxes[:, 0] - 1),
        "heading": wording.heading * np.tanh(speed),
        "motion": np.log(track.activity + _ACTIVITY_FLOOR),
    }
    return track


def _sized(boxes: np.ndarray, choice: Choice, is_brief: bool) -> np.ndarray:
    """Corners, from the detector's [n, 4] centred boxes. In a brief act each is as large as its neighbours."""
    centres, sides = np.split(boxes, 2, axis=1)
    if is_brief:
        padded = np.pad(sides, ((1, 1), (0, 0)), "edge")
        sides = np.max([padded[:-2], padded[1:-1], padded[2:]], axis=0)
    sides = 1 / (1 + (1 / sides.clip(1e-3, 1) - 1) * np.exp(choice.act_looseness if is_brief else choice.looseness))
    return corners(np.column_stack([centres, sides])).clip(0, 1)


def brief_span(evidence: np.ndarray, times: np.ndarray, edges: np.ndarray, choice: Choice) -> tuple[int, int]:
    """The frames [first, last) of a brief act, by minimum-Bayes-risk decoding: the span of highest expected IoU."""
    kernel = np.exp(-0.5 * np.square((times[:, None] - times) / choice.act_blur_seconds))
    total = np.append(0, (kernel @ evidence / kernel.sum(axis=1).max() * np.diff(edges)).cumsum())
    first, last = np.triu_indices(len(edges), 1)
    length = (edges[last] - edges[first]).clip(min=1e-3)
    logits = choice.act_gain * (total[last] - total[first])
    logits -= 0.5 * np.square(np.log(length / choice.act_seconds) / choice.act_spread)
    logits -= 1e3 * (length > _LONGEST_ACT * choice.act_seconds)
    likely = np.argsort(-logits, kind="stable")[:_LIKELY_SPANS]
    ious = pairwise_iou(np.column_stack([edges[first[likely]], edges[last[likely]]]))
    best = likely[(ious @ np.exp(logits[likely] - logits.max())).argmax()]
    return int(first[best]), int(last[best])
