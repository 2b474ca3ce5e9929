"""The tube prior as data: every value that scores detections, links them and times the track. The values are ours."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Term = Literal[
    "subject", "sentence", "near_others", "size", "central", "crop", "side", "heading", "motion", "absent", "unseen"
]
MIN_SIDE = 0.01
"""Added to a box's side, as a fraction of the frame, so that the logarithm of an empty box is finite."""


@dataclass(frozen=True)
class Tracking:
    """What makes tracks. It is part of their cache key. Logits are the detector's, for the subject's kind."""

    __pydantic_config__ = {"extra": "forbid"}

    # Detections.
    box_offset: tuple[float, float] = (0.007, 0.004)  # Taken from centres, as OWL's prior lies at a patch's far corner.
    pool: int = 48  # Only this many regions of a frame, the best for the kind, are considered.
    nms_iou: float = 0.6
    nested_share: float = 0.8  # A box this far inside or around another is a part or a group, and is dropped,
    nested_logits: float = 0.4  # if it scores this much less.
    closer_below: float = 0.25  # With sure detections on fewer frames than this, look closer where something moves,
    closer_side: float = 0.45  # in a square with this share of the frame's shorter side.

    # Association. Costs are in box sizes of error in a constant-velocity prediction.
    sure_logit: float = -2.5  # A detection starts a track above this,
    start_logits: float = 1.8  # or within this of the shot's best, since rare things and poor pictures score low.
    carry_logits: float = 1.5  # A detection this much lower still may carry a track on.
    followed_cost: float = 0.2  # For keeping still in the frame instead, as when the camera follows it.
    first_step_share: float = 0.6  # Of the error, while a track has no velocity yet.
    resize_cost: float = 0.5  # Per unit of log size. Low, since limbs change a box's shape quickly.
    colour_cost: float = 4.0  # Per unit of mean difference, which separates unlike things that cross.
    fading_cost: float = 0.2  # Per logit below the track's own,
    faded_logits: float = 2.5  # up to this, so that it does not stay on the bare ground once the thing has gone.
    waiting_cost: float = 0.4  # Per second unseen, so that the track seen last has first choice.
    max_cost: float = 1.6
    gap_seconds: float = 2.0  # The longest occlusion. Beyond it, velocity is stale.


@dataclass(frozen=True)
class Choice:
    """How a track and its span are chosen."""

    __pydantic_config__ = {"extra": "forbid"}

    # Crops.
    encoder: str = "siglip2-b16"
    crop_scale: float = 100  # Turns its cosines into about its own logits.
    crop_margin: float = 1.35  # A crop is a square, this multiple of the box's longer side, so it shows what is held.
    shortlist: int = 5  # Only this many tracks of a shot are cropped,
    shortlist_logits: float = 3.5  # and only those within this of the best.
    colour_shortlist: int = 11  # This many if the sentence names a colour, which the detector hardly sees.
    colour_contrast: float = 1.0  # Times a crop's lead on the same sentence in other colours.
    crops: tuple[int, int] = (4, 6)  # One frame in four, and six at most. A track's mean score settles quickly.
    act_crops: tuple[int, int] = (2, 32)  # The same when a brief act must be timed.
    coverage: float = 3.0  # Times the log of the share of the moment in which the track is in view.

    # Presence, as log-odds.
    present_logit: float = -2.7  # The detector's logit for the subject, less this,
    crop_presence: float = 0.5  # plus this multiple of the best crop's score for the subject,
    present_crop: float = 6.0  # less this,
    crop_presence_limit: float = 2.5  # within this limit.
    colour_logits: float = 4.0  # "A red car" is absent if another colour fits the crops this much better.

    # Instances. A crop's fit is its score for the sentence less that for the bare kind.
    least_fit: float = -0.5  # Bystanders score below 0,
    fit_logits: float = 2.2  # or this far below the best track in view with them.
    strength_logits: float = 2.5  # The same for presence + log(frames seen), which fragments and clutter lack,
    strength_frames: int = 16  # with frames counted up to this.

    # Box sizes. OWL's prior for a box is a patch, which grows as its picture shrinks, so at 576 pixels they are loose.
    looseness: tuple[float, float] = (0.2, 0.15)  # Taken from the logits of width and height.
    act_looseness: tuple[float, float] = (0.1, 0)  # The same in a brief act, whose fast limbs it often misses.

    # Timing.
    unseen_seconds: float = 0.9  # An end moves inwards past this long with no subject. Less may be a missed detection.
    act_seconds: float = 1.9  # The length of a brief act is log-normal about this,
    act_spread: float = 0.45  # with this deviation.
    act_fills_seconds: float = 2.8  # A moment no longer than this is taken to be the act, with its wind-up.
    act_blur_seconds: float = 0.35  # Evidence is smoothed, since an act has still instants.
    act_gain: float = 1.2  # Logits for a second of evidence one deviation above the track's mean.


@dataclass(frozen=True)
class TubePrior:
    """The defaults are version 1, which models of formats 1 and 2 imply, so they never change.

    A later version sets its values in `CURRENT`, and a new field's default leaves version 1's answers as they are.
    """

    __pydantic_config__ = {"extra": "forbid"}
    version: int = 1
    tracking: Tracking | None = None
    """With it, candidates are whole tracks, and `choice` stands in for the values of linking."""
    choice: Choice = Choice()

    # Sampling.
    seconds_per_frame: float = 0.25  # A walker's boxes still overlap from one frame to the next.
    max_frames: int = 240  # A longer snippet is sampled more sparsely, which bounds time and memory.
    margin_seconds: float = 1.5  # Added at each end of the moment, so that a correction can move the end outwards.
    margin_weight: float = 0.2  # The margin counts for little in linking, as the subject need not be in it.
    snap_seconds: float = 1.2  # An end is known to about a second, so it moves to a cut this near.

    # Detection scores. The order of `weights` is the order of the network's inputs.
    weights: tuple[tuple[Term, float], ...] = (
        ("subject", 1.0),  # The detector's logit for the subject, which sets the unit.
        ("sentence", 0.5),  # Its logit for the sentence. Less, since it was trained on noun phrases.
        ("near_others", 0.3),  # Tells "the man on a scooter" from other men.
        ("size", 0.55),  # With the next: a camera is usually aimed at its subject.
        ("central", 1.2),
    )
    prompts: tuple[str, ...] = ("a {}", "a photo of a {}")  # Averaged, as in prompt ensembling.
    any_subject: tuple[str, ...] = ("person", "animal", "vehicle", "toy", "piece of furniture", "object")  # "What…?"
    max_others: int = 3  # Each further noun phrase costs a pass of the text encoder.
    touch_slack: float = 0.02  # Of the frame. Small boxes that nearly touch count as touching.
    other_floor: float = 0.005  # Bounds the penalty when the detector misses one of the other things.
    area_floor: float = 1e-3  # Bounds the penalty on tiny boxes.
    outside_penalty: float = 20  # For a centre outside the region asked for. It outweighs the other terms.
    pool: int = 60  # Only this many regions, the best for the subject, get all the terms, which bounds the cost.
    nms_iou: float = 0.6  # High, so that people who overlap both survive non-maximum suppression.
    candidates: int = 16  # Kept on each frame. Linking costs the square of this.

    # Linking. Costs are in the unit of `reward`.
    reward: float = 3.0  # What a frame with the reference score adds to a track.
    reward_slope: float = 0.7  # Per logit. The reward decays to 0, so one bad frame cannot end a track.
    reference_percentile: float = 75  # Of each frame's best score. The subject may be absent from most frames.
    motion_cost: float = 1.0  # Per box size of error in a constant-velocity prediction.
    resize_cost: float = 0.25  # Per unit of log size. Low, since limbs change a box's shape quickly.
    appearance_cost: float = 2.0  # Per unit of cosine distance, which separates unlike things that cross.
    skip_cost: float = 0.3  # For passing over frames, so that a track takes a detection where there is one.
    cut_cost: float = 1.0  # Flat, since position says nothing across a cut.
    max_cost: float = 4.0  # A little over one frame's reward, so that a track can recover from a jump.
    gate_ratio: float = 2.0  # Gating: a step is barred above this multiple of the cheapest from either end,
    gate_slack: float = 0.1  # plus this, since the cheapest step of a still box costs nearly 0.
    same_object_logits: float = 1.5  # A detection that scores this much less is not a rival step in gating.
    gap_seconds: float = 2.0  # Beyond this, velocity is stale, and only a lost track may join a new one.

    # Timing.
    boundary_seconds: float = 0.5  # The scale of the heavy-tailed logit of an end, −log(1 + distance / scale).
    inside_logit: float = 0.5  # Plus this in the span and minus it outside: weak, so that labels can overrule it.

    def weighted(self, terms: np.ndarray) -> np.ndarray:
        """[...] scores, from [..., len(weights)] terms."""
        return terms @ np.array([weight for _, weight in self.weights], np.float32)


CURRENT = TubePrior(
    version=2,
    tracking=Tracking(),
    weights=(
        ("subject", 0.7),
        ("sentence", 0.1),  # Low, since the crop says the same better.
        ("near_others", 0.3),
        ("size", 0.45),
        ("central", 1.6),
        ("crop", 1.0),  # The stronger encoder's score for the sentence.
        ("side", 3.0),  # For "on the left": from −1 at one edge of the frame to 1 at the other.
        ("heading", 2.0),  # For "walks to the left": from −1 to 1, by its speed through the scene.
        ("motion", 0.1),  # A sentence is more often about the one who moves.
        ("absent", 1.0),  # Its log-odds of being the subject at all, where they are negative.
        ("unseen", -8.0),  # Marks a place among the candidates that holds no track on this frame.
    ),
    candidates=12,
)
"""What an untrained model answers with, and a new model is trained on."""
