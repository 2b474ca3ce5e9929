"""A tour of the package on openly licensed footage."""

import logging
import shutil
from dataclasses import dataclass
from pathlib import Path

from whenwhere.api.arguments import path
from whenwhere.api.evaluate import evaluate
from whenwhere.api.find import find
from whenwhere.api.train import adapt, train
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath
from whenwhere.core.results import Answer
from whenwhere.datasets.demo import FOOTAGE, write_domain, write_film
from whenwhere.evaluation.report import Evaluation

log = logging.getLogger(__name__)

_FILM = [("coffee", 8), ("rocket", 10), ("rabbit", 5), ("astronaut", 7), ("cat", 6), ("galaxies", 9)]
_QUESTIONS = ["a cartoon rabbit", "a woman in a space suit", "a cat", "people playing tennis"]
_TUBE_QUESTION = "the rabbit that climbs out of a burrow"


@dataclass(frozen=True)
class Demo:
    folder: Path
    answers: list[Answer]
    """About `film.mp4`. The last has boxes, which `tube.mp4` shows."""
    evaluation: Evaluation
    """Of the model trained on day films and adapted to night ones, on other night films."""
    source_only: Evaluation
    """The same for the model that was only trained on the day films."""


def demo(out: StrPath = "whenwhere-demo") -> Demo:
    """Make sample films in `out`, answer sentences about one, then train, adapt and evaluate on the rest."""
    folder = path(out)
    credits = folder / "DEMO-CREDITS.md"
    if folder.exists() and not credits.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files. Name a new folder with --out.")
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(FOOTAGE / "CREDITS.md", credits)

    log.info("1/4 Finding moments in %s.", folder / "film.mp4")
    write_film(folder / "film.mp4", _FILM)
    answers = [find(folder / "film.mp4", question, top=1) for question in _QUESTIONS]
    answers.append(find(folder / "film.mp4", _TUBE_QUESTION, boxes=True, save=folder / "tube.mp4", overwrite=True))
    log.info("2/4 Training on labelled day films.")
    day = write_domain(folder / "day", 10, seed=0, night=False)
    trained = train(day, folder / "trained", overwrite=True)
    log.info("3/4 Adapting to night films, without their labels.")
    night = write_domain(folder / "night", 8, seed=1, night=True)
    adapted = adapt(night, folder / "adapted", source=day, overwrite=True)
    log.info("4/4 Evaluating on other night films.")
    test = write_domain(folder / "night-test", 6, seed=2, night=True)
    return Demo(folder, answers, evaluate(test, model=adapted), evaluate(test, model=trained))
