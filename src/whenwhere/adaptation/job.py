"""A whole run of `train` or `adapt`: from files and a recipe to a saved model."""

import hashlib
import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator

from whenwhere.adaptation.registry import known_techniques, technique_options
from whenwhere.core.errors import InputError, WhenwhereError
from whenwhere.encoders.hardware import device_name
from whenwhere.grounding.footage import pick_encoder
from whenwhere.models.folder import CARD, Card, read_card, write_model
from whenwhere.store.library import Library
from whenwhere.store.video_features import FRAMING
from whenwhere.training.checkpoint import CHECKPOINT, Progress, read_progress
from whenwhere.training.data import Data, Target, hold_out, read_labels
from whenwhere.training.loop import Diverged, Loop
from whenwhere.training.moment_setup import moment_task
from whenwhere.training.protocol import Run, Task, Technique
from whenwhere.training.recipe import Recipe, checked, preset_recipe
from whenwhere.training.settings import TrainingSettings
from whenwhere.training.tube_setup import tube_task

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """The arguments of `train` and `adapt`. Training is adapting with no target."""

    out: Path
    recipe: Recipe
    source: Path | None
    media: Path | None = None
    validation: Path | None = None
    target: Target = field(default_factory=Target)
    library: Library | None = None
    start: Path | None = None
    task: str | None = None
    preset: str | None = None
    encoder: str | None = None
    glove: Path | None = None
    checkpoint: Path | None = None
    plugin: Path | None = None
    overwrite: bool = False


def run_job(job: Job) -> Card:
    """Train, resume a killed run of the same job, or find it already finished."""
    accelerator = Accelerator(cpu=device_name() == "cpu")
    start = read_card(job.start) if job.start else None
    source, validation = (read_labels(file, job.media, job.library) for file in (job.source, job.validation))
    task_name = _agreed("task", job.task, start, "tube" if any(row.boxes for row in source) else "moment")
    preset = _agreed("preset", job.preset, start, "default")
    base = preset_recipe(task_name, preset)
    recipe = job.recipe.over(base.model_copy(update={"network": start.network}) if start else base)
    adapting = bool(job.target.videos)
    settings = checked(TrainingSettings, recipe.training | (recipe.adapting if adapting else {}), "training")
    known = known_techniques(task_name, job.plugin)
    options = technique_options(known, _usable(job, recipe, known) if adapting else {})
    if "teacher" in options and source and not start:
        log.info("First training on the source, for the teacher to start from.")
        run_job(replace(job, out=job.out / "source", target=Target(), task=task_name))
        return run_job(replace(job, start=job.out / "source", checkpoint=None))

    data = Data(*((source, validation) if validation else hold_out(source, settings.holdout)), job.target)
    encoder = pick_encoder(job.encoder, data.paths, {f"the model {job.start}": start.encoder if start else None})
    torch.manual_seed(settings.seed)
    task: Task
    if task_name == "tube":
        task = tube_task(data, recipe.network, encoder, job.start, job.checkpoint)
    else:
        task = moment_task(data, recipe.network, encoder, job.start, job.glove)
    card = Card(
        task=task_name,
        preset=preset,
        encoder=encoder,
        framing=FRAMING,
        network=task.settings.model_dump(),
        training=settings.model_dump(),
        techniques={name: chosen.model_dump() for name, chosen in options.items()},
        data=data.summary(),
    )
    identity = hashlib.sha256(card.model_dump_json().encode() + (job.plugin.read_bytes() if job.plugin else b""))
    for array in task.weights().values():
        identity.update(np.ascontiguousarray(array).data)
    card.run = identity.hexdigest()[:16]
    if finished := _earlier_work(job, card.run):
        log.info("%s already holds the model from this run.", job.out)
        return finished

    target = job.target
    examples = (
        task.examples(target.rows) if target.rows or not adapting else task.unpaired(target.videos, target.sentences)
    )
    run = Run(task, settings, task.examples(data.source), task.examples(data.validation), examples, bool(target.rows))
    run.techniques = {name: known[name](chosen, run) for name, chosen in options.items()}

    def save(progress: Progress) -> None:
        card.outcome = {"epochs": progress.epoch, "kept_epoch": progress.kept_epoch, "curves": progress.curves}
        if accelerator.is_main_process:
            write_model(job.out, card, task.weights())
            (job.out / CHECKPOINT).unlink(missing_ok=True)
        accelerator.wait_for_everyone()

    try:
        save(Loop(run, job.out, card.run, accelerator).train())
    except Diverged as error:
        card.run = ""
        if not (job.out / CARD).exists():
            save(error.progress)
        raise WhenwhereError(f"{error} {job.out} holds the last good model. Lower training.learning_rate.") from None
    return read_card(job.out)


def _agreed(name: str, asked: str | None, start: Card | None, default: str) -> Any:
    own = getattr(start, name) if start else None
    if asked and own and asked != own:
        raise InputError(f"--{name} is {asked}, but the model's is {own}. Leave out --{name}.")
    return asked or own or default


def _usable(job: Job, recipe: Recipe, known: dict[str, type[Technique]]) -> dict[str, dict[str, Any]]:
    """The recipe's techniques, less those of the preset that need source rows when there are none."""
    listed = recipe.techniques or {}
    stranded = [name for name in listed if name in known and "source" in known[name].needs and not job.source]
    if stranded and job.recipe.techniques:
        raise InputError(f"The technique {stranded[0]} needs labelled rows. Give them with --source.")
    if stranded:
        log.info("With no --source, adaptation goes without: %s.", ", ".join(stranded))
    return {name: options for name, options in listed.items() if name not in stranded}


def _earlier_work(job: Job, run: str) -> Card | None:
    """The card of this same run, if it has finished. Another run's work is replaced only when asked."""
    if job.out.is_file():
        raise InputError(f"{job.out} is a file. Name a folder for the model.")
    if job.overwrite:
        return None
    saved, progress = read_card(job.out) if (job.out / CARD).exists() else None, read_progress(job.out)
    if saved and saved.run == run:
        return saved
    if saved or (progress and progress.run != run):
        raise InputError(
            f"{job.out} holds a run with other data or settings. Name another folder, or pass --overwrite."
        )
    return None
