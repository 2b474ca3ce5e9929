"""The tube prior as data: every value that scores detections, links them and times the track. The values are ours."""

from dataclasses import dataclass
from typing import Literal

Term = Literal["subject", "sentence", "near_others", "size", "central"]
MIN_SIDE = 0.01
"""Added to a box's side, as a fraction of the frame, so that the logarithm of an empty box is finite."""


@dataclass(frozen=True)
class TubePrior:
    """The defaults are version 1, which models of formats 1 and 2 imply, so they never change.

    A later version sets its values in `CURRENT`, and a new field's default leaves version 1's answers as they are.
    """

    __pydantic_config__ = {"extra": "forbid"}
    version: int = 1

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


CURRENT = TubePrior()
"""What an untrained model answers with, and a new model is trained on."""
