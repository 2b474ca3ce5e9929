"""From a run's rows to its examples and techniques."""

from typing import Any

from whenwhere.adaptation.findings import Findings
from whenwhere.adaptation.transport import mine_rows
from whenwhere.core.errors import InputError
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.training.data import Data
from whenwhere.training.moment_examples import unpaired_examples
from whenwhere.training.moment_task import MomentTask
from whenwhere.training.protocol import Run, Task, Technique
from whenwhere.training.settings import TrainingSettings


def prepare_run(
    task: Task,
    data: Data,
    settings: TrainingSettings,
    encoder: str,
    techniques: dict[str, tuple[type[Technique], Any]],
) -> tuple[Run, Findings]:
    """An unpaired target is paired by the prior, where there is one. Moments also keep it whole, for the techniques."""
    target, has_prior = data.target, task.settings.model_dump()["prior"]
    if not has_prior and (settings.fallback or "calibration" in techniques):
        raise InputError("The fallback and calibration rest on the prior, which preset paper lacks. Leave them out.")
    if settings.fallback and not target.videos:
        raise InputError("The fallback is for `adapt`. Move it to the recipe's [adapting] section.")
    unpaired = bool(target.videos) and not target.rows
    minable = unpaired and (has_prior or not isinstance(task, MomentTask))
    mined = mine_rows(MomentFinder(encoder), target.videos, target.sentences) if minable else []
    run = Run(task, settings, task.examples(data.source), task.examples(data.validation), paired=not unpaired)
    run.pairs = run.target = task.examples(target.rows or mined)
    run.labelled = task.examples(data.labelled)
    if unpaired and isinstance(task, MomentTask):
        if any(kind.trains for kind, _ in techniques.values()):  # Otherwise a large library need not be held.
            run.target = unpaired_examples(task, target.videos, target.sentences)
    elif unpaired and not mined:
        raise InputError("No sentence matches any of the target's footage. Give --sentences that describe it.")
    run.techniques = {name: kind(options, run) for name, (kind, options) in techniques.items()}
    return run, Findings.about(target.rows or mined or data.validation or data.source, mined, target.names)
