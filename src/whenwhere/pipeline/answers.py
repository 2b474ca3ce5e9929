"""Loading what answers questions, and answering many rows with it."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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

_PREPARED_ROWS = 256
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
    order = sorted(range(len(samples)), key=lambda n: (samples[n].path, samples[n].segment or ()))
    ready = _prepared(finder, [samples[n] for n in order])
    answers = dict(zip(order, (finder.answer(row, top) for row in track(ready, "Answering", len(order))), strict=True))
    return [answers[index] for index in range(len(samples))]


def _prepared(finder: Finder, samples: Sequence[Sample]) -> Iterator[Sample]:
    """The rows, each once its sentence is encoded. That is done in batches, one ahead of the answering."""
    if not (isinstance(finder, MomentFinder) and isinstance(finder.model, CorrectedPrior)):
        yield from samples
        return
    finder.model.prepare([row.query for row in samples[:_PREPARED_ROWS]])
    with ThreadPoolExecutor(1) as encoder:
        for first in range(0, len(samples), _PREPARED_ROWS):
            following = samples[first + _PREPARED_ROWS : first + 2 * _PREPARED_ROWS]
            coming = encoder.submit(finder.model.prepare, [row.query for row in following])
            yield from samples[first : first + _PREPARED_ROWS]
            coming.result()
