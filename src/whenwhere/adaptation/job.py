"""A whole run of `train` or `adapt`: from files and a recipe to a saved model."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator

from whenwhere.adaptation.calibrating import LabelCalibration
from whenwhere.adaptation.fallback import set_judge
from whenwhere.adaptation.findings import Findings
from whenwhere.adaptation.preparing import prepare_run
from whenwhere.adaptation.registry import known_techniques, technique_options
from whenwhere.adaptation.verdict import verdict
from whenwhere.core.errors import InputError, WhenwhereError
from whenwhere.encoders.hardware import device_name
from whenwhere.models.folder import CARD, Card, read_card, write_model
from whenwhere.pipeline.footage import pick_encoder
from whenwhere.store.library import Library
from whenwhere.store.video_features import FRAMING
from whenwhere.training.checkpoint import Progress
from whenwhere.training.data import Data, Target, hold_out, read_labels
from whenwhere.training.loop import Diverged, Loop
from whenwhere.training.moment_setup import moment_task
from whenwhere.training.moment_task import MomentTask
from whenwhere.training.output import check_folder, finished, tidy
from whenwhere.training.protocol import Task, Technique, Trial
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
    labels: Path | None = None
    target_media: Path | None = None
    library: Library | None = None
    start: Path | None = None
    task: str | None = None
    preset: str | None = None
    encoder: str | None = None
    glove: Path | None = None
    checkpoint: Path | None = None
    plugin: Path | None = None
    overwrite: bool = False


def run_job(job: Job, report: Callable[[Path, Card, Findings], None]) -> Card:
    """Train, resume a killed run of the same job, or find it already finished. `report` precedes the saving."""
    check_folder(job.out, job.start)
    accelerator = Accelerator(cpu=device_name() == "cpu")
    start = read_card(job.start) if job.start else None
    source, validation = (read_labels(file, job.media, job.library) for file in (job.source, job.validation))
    labelled = read_labels(job.labels, job.target_media, job.library)
    task_name = _agreed("task", job.task, start, "tube" if any(row.boxes for row in source + labelled) else "moment")
    preset = _agreed("preset", job.preset, start, "default")
    base = preset_recipe(task_name, preset)
    recipe = job.recipe.over(base.model_copy(update={"network": start.network}) if start else base)
    adapting = bool(job.target.videos)
    settings = checked(TrainingSettings, recipe.training | (recipe.adapting if adapting else {}), "training")
    known = known_techniques(task_name, job.plugin)
    options = technique_options(known, _usable(job, recipe, known) if adapting else {})
    if adapting and not options and source and "fallback" not in job.recipe.adapting:
        settings = settings.model_copy(update={"fallback": False})  # The source-only baseline was asked for.
    if "teacher" in options and source and not start:
        log.info("First training on the source, for the teacher to start from.")
        run_job(replace(job, out=job.out / "source", target=Target(), labels=None, task=task_name), report)
        return run_job(replace(job, start=job.out / "source", checkpoint=None), report)

    data = Data(*((source, validation) if validation else hold_out(source, settings.holdout)), job.target, labelled)
    paths = data.target_paths if recipe.network.get("per_domain") else data.paths
    encoder = pick_encoder(job.encoder, paths, {f"the model {job.start}": start.encoder if start else None})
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
        prior=task.prior(),
        training=settings.model_dump(),
        techniques={name: chosen.model_dump() for name, chosen in options.items()},
        data=data.summary(),
    )
    identity = hashlib.sha256(card.model_dump_json().encode() + (job.plugin.read_bytes() if job.plugin else b""))
    for array in task.weights().values():
        identity.update(np.ascontiguousarray(array).data)
    card.run = identity.hexdigest()[:16]
    if not job.overwrite and (earlier := finished(job.out, card.run)):
        log.info("%s already holds the model from this run.", job.out)
        return earlier

    run, findings = prepare_run(task, data, settings, encoder, {name: (known[name], o) for name, o in options.items()})
    if settings.fallback and run.trains:
        set_judge(run, has_learned=start is not None, trains_on_labels="labels" in options)
    calibrates = isinstance(task, MomentTask) and task.settings.prior and settings.epochs
    labels = LabelCalibration(run, run.labelled if adapting else [*run.source, *run.validation]) if calibrates else None
    findings.ask("starting model", run)
    findings.embed("before training", run)

    def save(progress: Progress) -> None:
        card.outcome = {
            "verdict": verdict(run, progress),
            "epochs": progress.epoch,
            "kept_epoch": progress.kept_epoch,
            "trials": [asdict(trial) for trial in run.trials],
            "curves": progress.curves,
        }
        if accelerator.is_main_process:
            findings.ask("kept model", run)
            findings.collect(run)
            report(job.out, card, findings)
            write_model(job.out, card, task.weights())
            tidy(job.out)
        accelerator.wait_for_everyone()

    try:
        progress = Progress(card.run)
        if run.trains:
            progress = Loop(run, job.out, card.run, accelerator).train(lambda: findings.embed("after training", run))
    except Diverged as error:
        card.run = ""
        if not (job.out / CARD).exists():
            run.trials = _trials(error.progress)
            save(error.progress)
        raise WhenwhereError(f"{error} {job.out} holds the last good model. Lower training.learning_rate.") from None
    run.trials = _trials(progress)
    with torch.no_grad():
        for technique in run.techniques.values():
            technique.end_run(run)
        if labels:
            labels.finish()
    save(progress)
    return read_card(job.out)


def _trials(progress: Progress) -> list[Trial]:
    trials = [Trial(**fields) for fields in progress.trials]
    if passed := [trial for trial in trials if trial.passed]:
        max(passed, key=lambda trial: trial.gain).kept = True
    return trials


def _agreed(name: str, asked: str | None, start: Card | None, default: str) -> Any:
    own = getattr(start, name) if start else None
    if asked and own and asked != own:
        raise InputError(f"--{name} is {asked}, but the model's is {own}. Leave out --{name}.")
    return asked or own or default


def _usable(job: Job, recipe: Recipe, known: dict[str, type[Technique]]) -> dict[str, dict[str, Any]]:
    """The recipe's techniques, less those of the preset that need labelled rows when there are none."""
    listed = dict(recipe.techniques or {})
    for needed, given in [("source", job.source), ("labels", job.labels)]:
        stranded = [name for name in listed if name in known and needed in known[name].needs and not given]
        if stranded and job.recipe.techniques:
            raise InputError(f"The technique {stranded[0]} needs labelled rows. Give them with --{needed}.")
        listed = {name: options for name, options in listed.items() if name not in stranded}
    return listed
