"""Loading what answers questions, and answering many rows with it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

from whenwhere.core.progress import track
from whenwhere.core.results import Answer
from whenwhere.core.sample import Sample
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.model import load_moment_model
from whenwhere.pipeline.footage import pick_encoder
from whenwhere.pipeline.moments import MomentFinder, Options
from whenwhere.pipeline.tubes import PixelFinder, TubeFinder, load_tube_finder

_PREPARED_ROWS = 1024
"""The sentences of so many rows are encoded together."""


class Finder(Protocol):
    encoder: str

    def answer(self, sample: Sample, top: int) -> Answer: ...


def load_finder(
    model: Path | None,
    encoder: str | None,
    paths: Iterable[Path],
    boxes: bool = False,
    detector: str | None = None,
    fixed: dict[str, str | None] | None = None,
    options: Options | None = None,
) -> MomentFinder | TubeFinder | PixelFinder:
    """The saved model, or with none the untrained one, on the encoder that the arguments and `paths` imply.

    A tube model always gives boxes. Any other gives the untrained tube of each moment when `boxes` asks.
    """
    moments = None
    if model:
        from whenwhere.models.folder import read_card

        card = read_card(model)
        encoder = pick_encoder(encoder, paths, {f"the model {model}": card.encoder, **(fixed or {})})
        own = card.moments if card.task == "tube" else card
        moments = MomentFinder(encoder, load_moment_model(model, own) if own else None, options)
        if card.task == "tube":
            return load_tube_finder(model, card, moments, detector)
    moments = moments or MomentFinder(pick_encoder(encoder, paths, fixed), None, options)
    return TubeFinder(moments, detector) if boxes else moments


def answer_rows(finder: Finder, samples: Sequence[Sample], top: int) -> list[Answer]:
    """Answers in the rows' order. The work goes video by video, so each is read once."""
    order, answers = sorted(range(len(samples)), key=lambda n: (samples[n].path, samples[n].segment or ())), {}
    for done, index in enumerate(track(order, "Answering", len(order))):
        if not done % _PREPARED_ROWS and isinstance(finder, MomentFinder) and isinstance(finder.model, CorrectedPrior):
            finder.model.prepare([samples[n].query for n in order[done : done + _PREPARED_ROWS]])
        answers[index] = finder.answer(samples[index], top)
    return [answers[index] for index in range(len(samples))]
