"""Training on labelled rows, and adapting to unlabelled footage."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from whenwhere.api.arguments import optional_path, path
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath
from whenwhere.models.folder import Card
from whenwhere.store.library import Library
from whenwhere.training.data import read_target
from whenwhere.training.recipe import Recipe, read_recipe

TaskName = Literal["moment", "tube"]


@dataclass(frozen=True)
class Trained:
    """A saved model. It can stand wherever a verb takes `model`."""

    folder: Path
    card: Card

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    labels: StrPath,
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
    validation: StrPath | None = None,
    glove: StrPath | None = None,
    checkpoint: StrPath | None = None,
    recipe: StrPath | dict[str, Any] | None = None,
    overwrite: bool = False,
) -> Trained:
    """Train on labelled rows and save the model in `out`. The same call resumes a run that was killed."""
    opened = Library(path(library)) if library else None
    return _run(
        out,
        _recipe(recipe, seed, epochs),
        {
            "source": labels,
            "media": media,
            "validation": validation,
            "start": model,
            "glove": glove,
            "checkpoint": checkpoint,
        },
        library=opened,
        task=task,
        preset=preset,
        encoder=encoder,
        overwrite=overwrite,
    )


def adapt(
    target: StrPath,
    out: StrPath,
    *,
    sentences: StrPath | None = None,
    source: StrPath | None = None,
    model: StrPath | None = None,
    unpaired: bool = False,
    techniques: Sequence[str] | None = None,
    task: TaskName | None = None,
    preset: str | None = None,
    seed: int | None = None,
    epochs: int | None = None,
    encoder: str | None = None,
    source_media: StrPath | None = None,
    target_media: StrPath | None = None,
    library: StrPath | None = None,
    validation: StrPath | None = None,
    glove: StrPath | None = None,
    checkpoint: StrPath | None = None,
    recipe: StrPath | dict[str, Any] | None = None,
    plugin: StrPath | None = None,
    overwrite: bool = False,
) -> Trained:
    """Adapt to a target, which is rows (their times and boxes are never read) or a folder with `sentences`.

    It starts from `model`, or from the untrained model, and trains on the labelled `source` alongside.
    """
    opened = Library(path(library)) if library else None
    unlabelled = read_target(path(target), optional_path(sentences), optional_path(target_media), unpaired, opened)
    if not unlabelled.videos:
        raise InputError(f"{target} has no videos. Index a folder into it first.")
    if not unlabelled.sentences:
        raise InputError(f"{target} is footage alone. Add --sentences, a file with one sentence on each line.")
    chosen = _recipe(recipe, seed, epochs)
    if techniques is not None:
        listed = {name: (chosen.techniques or {}).get(name, {}) for name in techniques}
        chosen = chosen.model_copy(update={"techniques": listed})
    return _run(
        out,
        chosen,
        {
            "source": source,
            "media": source_media,
            "validation": validation,
            "start": model,
            "glove": glove,
            "checkpoint": checkpoint,
            "plugin": plugin,
        },
        target=unlabelled,
        library=opened,
        task=task,
        preset=preset,
        encoder=encoder,
        overwrite=overwrite,
    )


def _recipe(recipe: StrPath | dict[str, Any] | None, seed: int | None, epochs: int | None) -> Recipe:
    written = Recipe() if recipe is None else read_recipe(recipe if isinstance(recipe, dict) else path(recipe))
    flags = {name: value for name, value in [("seed", seed), ("epochs", epochs)] if value is not None}
    return written.model_copy(update={"training": written.training | flags, "adapting": written.adapting | flags})


def _run(out: StrPath, recipe: Recipe, files: dict[str, StrPath | None], **others: Any) -> Trained:
    from whenwhere.adaptation.job import Job, run_job

    others |= {name: optional_path(file) for name, file in files.items()}
    return Trained(path(out), run_job(Job(path(out), recipe, **others)))
