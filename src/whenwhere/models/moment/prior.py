"""The prior as data: every weight by name, and the query bank. A saved model carries the one it was trained on."""

from functools import cache
from importlib.resources import files

from whenwhere.core.settings import Settings

CURRENT = 1


class Prior(Settings):
    """A term that a prior does not name has weight zero, so new terms leave stored models as they are."""

    version: int
    span_weights: dict[str, float]
    """Of the terms in `terms.py`, whose weighted sum is a span's logit. A correction reads them in this order."""
    bank: tuple[str, ...]
    """Everyday sentences, against which a query's similarity is normalised."""


@cache
def shipped_prior(version: int = CURRENT) -> Prior:
    """Version 1 is that of every model stored in format 1 or 2."""
    return Prior.model_validate_json(files(__package__).joinpath(f"priors/{version}.json").read_bytes())
