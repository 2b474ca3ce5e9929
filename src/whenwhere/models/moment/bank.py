"""The query bank: everyday sentences against which a query's similarity to a frame is normalised."""

from collections.abc import Sequence

import numpy as np

from whenwhere.encoders.dual import Encoder
from whenwhere.models.moment.prior import shipped_prior


def bank_sentences() -> list[str]:
    return list(shipped_prior().bank)


def bank_vectors(encoder: Encoder, sentences: Sequence[str] = ()) -> np.ndarray:
    """[K, D], of these sentences or else of the current prior's."""
    return encoder.kept_vectors(sentences or bank_sentences())
