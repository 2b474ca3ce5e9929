"""The prior as data: every weight by name, and the query bank. A saved model carries the one it was trained on."""

from functools import cache
from importlib.resources import files

from whenwhere.core.settings import Settings

CURRENT = 2
Weights = dict[str, float]


class Prior(Settings):
    """A term that a prior does not name has weight zero, so new terms leave stored models as they are."""

    version: int
    span_weights: Weights
    """Of the terms in `terms.py`, whose weighted sum is a span's logit. A correction reads them in this order."""
    context_weights: dict[str, Weights] = {}
    """What is added to those, in proportion to each of `TemporalMap.contexts`."""
    step_weights: dict[str, Weights]
    """By encoder, of the terms of a step's log-odds in `query.py`. The name "" stands for every other encoder."""
    score_weights: Weights
    """Of the terms of a moment's score, in `scoring.py`."""
    rerank_weights: dict[str, Weights] = {}
    """By first-stage encoder: the weights of the `first` and `second` stages' log-odds, and a `bias`."""
    fixed_cameras: bool = False
    """Whether a fixed camera's steps are judged against its empty scene, and by the detector."""
    bank: tuple[str, ...]
    """Everyday sentences, against which a query's similarity is normalised."""

    def spans_in(self, contexts: dict[str, float]) -> Weights:
        return {
            name: weight + sum(contexts[kind] * added.get(name, 0) for kind, added in self.context_weights.items())
            for name, weight in self.span_weights.items()
        }

    def steps_of(self, encoder: str) -> Weights:
        return self.step_weights.get(encoder, self.step_weights[""])


@cache
def shipped_prior(version: int = CURRENT) -> Prior:
    """Version 1 is that of every model stored in format 1 or 2."""
    return Prior.model_validate_json(files(__package__).joinpath(f"priors/{version}.json").read_bytes())
