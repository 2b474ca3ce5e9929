"""Loading what answers questions, and answering many rows with it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from whenwhere.core.progress import track
from whenwhere.core.results import Answer
from whenwhere.core.sample import Sample
from whenwhere.grounding.footage import pick_encoder
from whenwhere.grounding.moments import MomentFinder


def load_finder(model: Path | None, encoder: str | None, paths: Iterable[Path]) -> MomentFinder:
    """The saved model, or with none the untrained one, on the encoder that the arguments and `paths` imply."""
    if model is None:
        return MomentFinder(pick_encoder(encoder, paths))
    from whenwhere.models.folder import read_card

    card = read_card(model)
    encoder = pick_encoder(encoder, paths, {f"the model {model}": card.encoder})
    from whenwhere.models.moment.model import MomentModel

    return MomentFinder(encoder, MomentModel.load(model, card))


def answer_rows(finder: MomentFinder, samples: Sequence[Sample], top: int) -> list[Answer]:
    """Answers in the rows' order. The work goes video by video, so each is read once."""
    order = sorted(range(len(samples)), key=lambda index: samples[index].path)
    answers = {index: finder.answer(samples[index], top) for index in track(order, "Answering", len(order))}
    return [answers[index] for index in range(len(samples))]
