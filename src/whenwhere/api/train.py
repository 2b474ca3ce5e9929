"""Training on labelled rows, and adapting to unlabelled footage."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from whenwhere.adaptation.registry import known_techniques
from whenwhere.api.arguments import optional_path, path
from whenwhere.api.inputs import RowsLike, SentencesLike, optional_rows, rows_path, sentences_path
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath
from whenwhere.models.folder import Card
from whenwhere.reports.runs import write_report
from whenwhere.store.library import Library
from whenwhere.training.data import read_target
from whenwhere.training.job import Job
from whenwhere.training.output import REPORT
from whenwhere.training.recipe import Recipe, read_recipe
from whenwhere.training.run import run_job

TaskName = Literal["moment", "tube"]


@dataclass(frozen=True)
class Trained:
    """A saved model. It can stand wherever a verb takes `model`."""

    folder: Path
    card: Card

    @property
    def verdict(self) -> str:
        """What was kept and why, in plain words."""
        return str(self.card.outcome["verdict"])

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    labels: RowsLike,
    out: StrPath,
    *,
    task: TaskName | None = None,
    preset: str | None = None,
    seed: int | None = None,
    epochs: int | None = None,
    model: StrPath | None = None,
    encoder: str | None = None,
    media: StrPath | None = None,
    library: StrPath | None = None,
    validation: RowsLike | None = None,
    glove: StrPath | None = None,
    checkpoint: StrPath | None = None,
    recipe: StrPath | dict[str, Any] | None = None,
    overwrite: bool = False,
) -> Trained:
    """Train on labelled rows and save the model in `out`. The same call resumes a run that was killed."""
    opened = Library(path(library)) if library else None
    job = Job(
        path(out),
        _recipe(recipe, seed, epochs),
        known_techniques(),
        source=rows_path(labels, media),
        media=optional_path(media),
        validation=optional_rows(validation, media),
        library=opened,
        start=optional_path(model),
        task=task,
        preset=preset,
        encoder=encoder,
        glove=optional_path(glove),
        checkpoint=optional_path(checkpoint),
        overwrite=overwrite,
    )
    return Trained(job.out, run_job(job, write_report))


def adapt(
    target: RowsLike,
    out: StrPath,
    *,
    sentences: SentencesLike | None = None,
    source: RowsLike | None = None,
    labels: RowsLike | None = None,
    model: StrPath | None = None,
    unpaired: bool = False,
    fallback: bool | None = None,
    techniques: Sequence[str] | None = None,
    task: TaskName | None = None,
    preset: str | None = None,
    seed: int | None = None,
    epochs: int | None = None,
    encoder: str | None = None,
    source_media: StrPath | None = None,
    target_media: StrPath | None = None,
    library: StrPath | None = None,
    validation: RowsLike | None = None,
    glove: StrPath | None = None,
    checkpoint: StrPath | None = None,
    recipe: StrPath | dict[str, Any] | None = None,
    plugin: StrPath | None = None,
    overwrite: bool = False,
) -> Trained:
    """Adapt to a target, which is rows (their times and boxes are never read) or footage with any `sentences`.

    It starts from `model`, or from the untrained model, and trains on the labelled `source` alongside. `labels` are a
    few labelled rows of the target's kind. Unless `fallback` is false, a result with no evidence of a gain is not kept.
    """
    opened = Library(path(library)) if library else None
    described = None if sentences is None else sentences_path(sentences)
    unlabelled = read_target(rows_path(target, target_media), described, optional_path(target_media), unpaired, opened)
    if not unlabelled.videos:
        raise InputError(f"{target} has no videos. Index a folder into it first.")
    chosen = _recipe(recipe, seed, epochs)
    if techniques is not None:
        listed = {name: (chosen.techniques or {}).get(name, {}) for name in techniques}
        chosen = chosen.model_copy(update={"techniques": listed})
    if fallback is not None:
        chosen = chosen.model_copy(update={"adapting": chosen.adapting | {"fallback": fallback}})
    job = Job(
        path(out),
        chosen,
        known_techniques(optional_path(plugin)),
        source=optional_rows(source, source_media),
        media=optional_path(source_media),
        validation=optional_rows(validation, source_media),
        target=unlabelled,
        labels=optional_rows(labels, target_media),
        target_media=optional_path(target_media),
        library=opened,
        start=optional_path(model),
        task=task,
        preset=preset,
        encoder=encoder,
        glove=optional_path(glove),
        checkpoint=optional_path(checkpoint),
        plugin=optional_path(plugin),
        overwrite=overwrite,
    )
    return Trained(job.out, run_job(job, write_report))


def _recipe(recipe: StrPath | dict[str, Any] | None, seed: int | None, epochs: int | None) -> Recipe:
    written = Recipe() if recipe is None else read_recipe(recipe if isinstance(recipe, dict) else path(recipe))
    flags = {name: value for name, value in [("seed", seed), ("epochs", epochs)] if value is not None}
    flags |= {"least_sentences": 0} if epochs else {}  # Asking for epochs is asking for the network.
    return written.model_copy(update={"training": written.training | flags, "adapting": written.adapting | flags})
