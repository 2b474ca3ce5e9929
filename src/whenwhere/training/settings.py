"""How the loop trains."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from whenwhere.core.settings import Fraction, Settings


class TrainingSettings(Settings):
    """The defaults are those of the default moment preset."""

    seed: NonNegativeInt = 0
    epochs: NonNegativeInt = 6
    least_sentences: NonNegativeInt = 0
    """With labels for fewer sentences, or no validation rows, the network is not trained: it changes every answer."""
    min_epoch_steps: PositiveInt = 20
    """An epoch is one pass over the source rows, but never shorter than this."""
    batch: PositiveInt = 32
    """Rows from each domain."""
    batches_per_step: PositiveInt = 1
    """Batches whose gradients are averaged. Several processes share them out."""
    learning_rate: PositiveFloat = 2e-3
    rate_scales: dict[str, NonNegativeFloat] = {}
    """Multiples of the rate, for the parameters whose names start with each key."""
    weight_decay: NonNegativeFloat = 0.05
    warmup: Fraction = 0.05
    schedule: Literal["linear", "drop"] = "linear"
    """Fall evenly to zero, or drop to a tenth after `drop_at` of the run."""
    drop_at: Fraction = 0.8
    clip_norm: NonNegativeFloat = 1.0
    """0: no clipping."""
    average: Fraction = 0.0
    """Keep an exponential moving average (EMA) of the weights, with this momentum, in their place."""
    holdout: Fraction = 0.1
    """The share of source videos kept for validation, when no validation file is given."""
    patience: NonNegativeInt = 0
    """Stop after this many epochs without a better source validation score. 0: never."""
    keep: Literal["best", "last"] = "best"
    """By source validation, when the fallback is off."""
    strengths: list[Fraction] = Field([1.0], min_length=1)
    """Weight interpolation: each epoch gives a candidate at each of these shares of the way from the start."""
    pretrain: bool = False
    """For `adapt` with a source and no starting model: first train one on the source alone."""
    fallback: bool = False
    """Choose the model by held-out target footage, and keep the starting one unless there is evidence of a gain."""
