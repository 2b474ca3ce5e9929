"""The shape of a moment model."""

from typing import Literal, Self

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from whenwhere.core.settings import Fraction, Settings


class MomentSettings(Settings):
    """The defaults are those of preset `default`."""

    prior: bool = True
    """Correct the pretrained prior. Otherwise the network stands alone, as in the paper."""
    steps: PositiveInt = 200
    """Without the prior: the number of steps to which every video is resampled."""
    word_encoder: str = ""
    """Without the prior: a CLIP or SigLIP model whose frozen text tower gives the word vectors, in place of GloVe."""
    centre: bool = False
    """Without the prior: subtract the source's mean frame and mean word. CLIP's vectors are mostly that mean."""
    splice: Fraction = 0.0
    """Without the prior: the share of source rows whose moment is trained on among other rows' moments."""
    max_words: PositiveInt = 64
    width: PositiveInt = 64
    heads: PositiveInt = 4
    dropout: Fraction = 0.1
    input_dropout: Fraction = 0.5
    positions: bool = True
    """Tell the network where in the video each step is, as a fraction."""
    interaction: Literal["additive", "dot"] = "additive"
    """Eq. 6, or scaled dot products in its place."""
    interaction_width: PositiveInt = 16
    pair_steps: NonNegativeInt = 8
    """Pool videos to this many steps for the pair score of Eq. 8, which is taken for many pairs. 0: never."""
    temperature: PositiveFloat = 0.1
    growth_ratio: Fraction = 0.8
    growth_floor: Fraction = 0.5
    weighted_growth: bool = False
    """Grow on a·p in place of p."""
    per_domain: bool = False
    """Without the prior: give the target's features, which may be of another extractor, a projection of their own."""
    video_width: PositiveInt = 512
    target_width: PositiveInt = 512
    word_width: PositiveInt = 512
    """These three are set from the data."""

    @model_validator(mode="after")
    def _divisible(self) -> Self:
        if self.width % self.heads or self.width % 2:
            raise ValueError("width must be even, and a multiple of heads")
        if self.per_domain and self.prior:
            raise ValueError("per_domain is for preset paper")
        if (self.word_encoder or self.centre or self.splice) and self.prior:
            raise ValueError("word_encoder, centre and splice are for presets paper and paper-small")
        return self
