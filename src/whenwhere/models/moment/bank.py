"""A bank of everyday sentences, against which a sentence's similarity to a frame is judged."""

from importlib.resources import files

import numpy as np

from whenwhere.encoders.dual import Encoder
from whenwhere.store.cache import Cache


def bank_sentences() -> list[str]:
    return files(__package__).joinpath("bank.txt").read_text("utf-8").splitlines()


def bank_vectors(encoder: Encoder) -> np.ndarray:
    """[K, D]."""
    bank = bank_sentences()
    return Cache().remember(
        f"{encoder.identity}/background/{bank}",
        lambda: np.stack([encoder.encode_text(sentence).vector for sentence in bank]),
    )
