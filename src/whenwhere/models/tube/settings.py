"""The shape of a tube model, and its losses."""

from typing import Literal, Self

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from whenwhere.core.settings import Fraction, Settings


class TubeSettings(Settings):
    """The defaults are those of preset `default`."""

    prior: bool = True
    """Correct the prior's tube. Otherwise read pixels and words end to end, as STCAT does."""
    width: PositiveInt = 64
    heads: PositiveInt = 4
    layers: PositiveInt = 2
    feed_forward: PositiveInt = 128
    dropout: Fraction = 0.1
    head_dropout: Fraction = 0.3

    tracks: bool = True
    """For a new model with the prior: choose among whole tracks. Otherwise link each frame's detections, as version 1
    of the prior does, which lets labels teach a subject that the tracker loses in a crowd."""
    detector: str = "owlvit-b32"
    region_width: PositiveInt = 512
    """Set from the detector."""
    input_dropout: Fraction = 0.5
    """With the prior or a frozen backbone: the strong augmentation, which drops channels and whole tokens."""

    frozen: bool = False
    """Without the prior: freeze the backbone and cache its maps, and read words with the encoder, not `text_model`."""
    backbone: str = "microsoft/resnet-101"
    text_model: str = "FacebookAI/roberta-base"
    frames: PositiveInt = 64
    """Without the prior: evenly spaced frames in training. Inference takes twice as many, in two passes."""
    short_side: PositiveInt = 448
    augment: bool = True
    """Without the prior: STCAT's flips, scales and crops."""

    l1_weight: NonNegativeFloat = 5
    giou_weight: NonNegativeFloat = 3
    boundary_weight: NonNegativeFloat = 10
    attention_weight: NonNegativeFloat = 1
    actionness_weight: NonNegativeFloat = 2
    choice_weight: NonNegativeFloat = 2
    """With the prior: the loss, ours, that teaches which detection is the subject."""
    boundary_sigma: PositiveFloat = 1
    """In sampled frames."""
    attention_loss: Literal["columns", "rows"] = "columns"
    """`columns` is the supplement's. `rows` is what STCAT's code computes."""

    @model_validator(mode="after")
    def _divisible(self) -> Self:
        if self.width % self.heads or self.width % 4:
            raise ValueError("width must be a multiple of 4 and of heads")
        if self.frozen and self.prior:
            raise ValueError("frozen is for a network with no prior")
        return self
