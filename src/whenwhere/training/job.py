"""The arguments of `train` and `adapt`, and the rows, settings and techniques that they come to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from whenwhere.core.errors import InputError
from whenwhere.core.settings import Settings
from whenwhere.models.folder import Card, read_card
from whenwhere.store.library import Library
from whenwhere.training.data import Data, Target, hold_out, read_labels
from whenwhere.training.protocol import Technique
from whenwhere.training.recipe import Recipe, checked, preset_recipe
from whenwhere.training.settings import TrainingSettings


@dataclass(frozen=True)
class Job:
    """Training is adapting with no target."""

    out: Path
    recipe: Recipe
    kinds: Sequence[type[Technique]]
    """Every technique that there is, in running order."""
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
    moments: Path | None = None
    """For a tube run, the model that finds its moments, or a tube model that holds that one."""
    overwrite: bool = False


class Plan(NamedTuple):
    start: Card | None
    task: Any
    preset: str
    recipe: Recipe
    settings: TrainingSettings
    techniques: dict[type[Technique], Settings]
    """Those that the recipe lists, with their options."""
    data: Data


def plan_job(job: Job) -> Plan:
    start = read_card(job.start) if job.start else None
    source, validation = (read_labels(file, job.media, job.library) for file in (job.source, job.validation))
    labelled = read_labels(job.labels, job.target_media, job.library)
    task = _agreed("task", job.task, start, "tube" if any(row.boxes for row in source + labelled) else "moment")
    preset = _agreed("preset", job.preset, start, "default")
    base = preset_recipe(task, preset)
    recipe = job.recipe.over(base.model_copy(update={"network": start.network}) if start else base)
    adapting = bool(job.target.videos)
    settings = checked(TrainingSettings, recipe.training | (recipe.adapting if adapting else {}), "training")
    if settings.fallback and not adapting:
        raise InputError("The fallback is for `adapt`. Move it to the recipe's [adapting] section.")
    techniques = _techniques(job, task, recipe.techniques or {}) if adapting else {}
    if adapting and not techniques and source and "fallback" not in job.recipe.adapting:
        settings = settings.model_copy(update={"fallback": False})  # The source-only baseline was asked for.
    data = Data(*((source, validation) if validation else hold_out(source, settings.holdout)), job.target, labelled)
    return Plan(start, task, preset, recipe, settings, techniques, data)


def _agreed(name: str, asked: str | None, start: Card | None, default: str) -> Any:
    own = getattr(start, name) if start else None
    if asked and own and asked != own:
        raise InputError(f"--{name} is {asked}, but the model's is {own}. Leave out --{name}.")
    return asked or own or default


def _techniques(job: Job, task: str, listed: dict[str, dict[str, Any]]) -> dict[type[Technique], Settings]:
    """Those of the preset that need labelled rows are left out when there are none."""
    known = {kind.name: kind for kind in job.kinds if task in kind.tasks and not kind.automatic}
    if unknown := listed.keys() - known.keys():
        raise InputError(f"There is no technique {min(unknown)!r} for this task. There are: {', '.join(known)}.")
    absent, chosen = {rows for rows, file in [("source", job.source), ("labels", job.labels)] if not file}, {}
    for name, kind in ((name, kind) for name, kind in known.items() if name in listed):
        if lacking := set(kind.needs) - {"source", "labels", "prior", *listed}:
            raise InputError(f"The technique {name} works on the output of {min(lacking)}. Add that too.")
        if not (lacking := absent.intersection(kind.needs)):
            chosen[kind] = checked(kind.Options, listed[name], f"techniques.{name}")
        elif job.recipe.techniques:
            raise InputError(f"The technique {name} needs labelled rows. Give them with --{min(lacking)}.")
    return chosen
