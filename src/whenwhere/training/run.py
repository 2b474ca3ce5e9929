"""A whole run of `train` or `adapt`: from files and a recipe to a saved model."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs

from whenwhere.core.errors import InputError, WhenwhereError
from whenwhere.core.sample import Sample
from whenwhere.encoders.hardware import device_name
from whenwhere.models.folder import CARD, Card, read_card, read_weights, with_moments, write_model
from whenwhere.models.moment.model import load_moment_model
from whenwhere.pipeline.footage import pick_encoder
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.store.video_features import FRAMING
from whenwhere.training.checkpoint import Progress, read_progress
from whenwhere.training.data import Target
from whenwhere.training.findings import Findings
from whenwhere.training.job import Job, Plan, plan_job
from whenwhere.training.loop import Diverged, Loop
from whenwhere.training.moment_examples import unpaired_examples
from whenwhere.training.moment_setup import moment_task
from whenwhere.training.moment_task import MomentTask
from whenwhere.training.output import check_folder, finished, tidy
from whenwhere.training.protocol import Run, Task
from whenwhere.training.selection import Candidate, hold_out_target, outcome
from whenwhere.training.transport import mine_rows
from whenwhere.training.tube_moments import moments_job
from whenwhere.training.tube_setup import tube_task

log = logging.getLogger(__name__)
Reporter = Callable[[Path, Card, Findings], None]


def run_job(job: Job, report: Reporter) -> Card:
    """Train, resume a killed run of the same job, or find it already finished. `report` precedes the saving."""
    check_folder(job.out, job.start)
    plan = plan_job(job)
    pretrains = plan.settings.pretrain or any(kind.starts_trained for kind in plan.techniques)
    if job.source and job.target.videos and not job.start and pretrains:
        first = replace(job, out=job.out / "source", target=Target(), labels=None, task=plan.task)
        check_folder(first.out, None)
        log.info("First training on the source, for a model to start from.")
        run_job(first, report)
        job = replace(job, start=first.out, checkpoint=None)
        plan = plan_job(job)
    with moments_job(job, plan) as inner:
        if inner:
            log.info("First learning the moments, in which tubes are sought.")
            run_job(inner, report)
    return _run(replace(job, moments=inner.out if inner else job.start), plan, report)


def _run(job: Job, plan: Plan, report: Reporter) -> Card:
    # Which parameters a batch uses varies, and the techniques gather their own buffers.
    reduction = DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
    accelerator = Accelerator(False, mixed_precision="no", cpu=device_name() == "cpu", kwargs_handlers=[reduction])
    task, card = _starting_model(job, plan)
    if not job.overwrite and (earlier := finished(job.out, card.run)):
        log.info("%s already holds the model from this run.", job.out)
        return earlier

    (run, mined), data, criterion = _examples(task, plan, card), plan.data, None
    run = replace(run, trains_network=(trains := _trains_network(plan)))
    if plan.settings.fallback and trains:
        run, criterion = hold_out_target(run, bool(plan.start), trains_on_labels="labels" in card.techniques)
    automatic = {
        kind: kind.Options() for kind in job.kinds if kind.automatic and plan.task in kind.tasks and card.prior
    }
    run.techniques.update({kind.name: kind(options, run) for kind, options in (plan.techniques | automatic).items()})
    findings = Findings.about(data.target.rows or mined or data.validation or data.source, mined, data.target.names)
    findings.ask("starting model", run)
    findings.embed("before training", run)
    saved = read_progress(job.out)
    progress = saved if saved and saved.run == card.run else Progress(card.run)

    def save(fitted: Sequence[Candidate]) -> None:
        card.outcome = outcome(run, progress.choice, progress.epoch, fitted) | {"curves": progress.curves}
        weights = task.weights()
        if job.moments and card.moments:
            weights = with_moments(weights, read_weights(job.moments, card.moments))
        if card.moments and job.moments != job.start:
            card.outcome["verdict"] = f"Moments: {card.moments.outcome['verdict']} Tubes: {card.outcome['verdict']}"
        if accelerator.is_main_process:
            findings.ask("kept model", run)
            for technique in run.techniques.values():
                technique.report(run, findings)
            report(job.out, card, findings)
            write_model(job.out, card, weights)
            tidy(job.out)
        accelerator.wait_for_everyone()

    try:
        if trains:
            Loop(run, criterion, job.out, progress, accelerator).train(lambda: findings.embed("after training", run))
    except Diverged as error:
        card.run = ""
        if not (job.out / CARD).exists():
            save([])
        raise WhenwhereError(f"{error} {job.out} holds the last good model. Lower training.learning_rate.") from None
    with torch.no_grad():
        tried = [technique.end_run(run) for technique in run.techniques.values()]
    save([candidate for candidate in tried if isinstance(candidate, Candidate)])
    return read_card(job.out)


def _trains_network(plan: Plan) -> bool:
    """When adapting, if a technique needs that or there is none. Otherwise, if the labels are enough to check it by."""
    data, least = plan.data, plan.settings.least_sentences
    if data.target.videos:
        return any(kind.trains for kind in plan.techniques) or bool(data.source and not plan.techniques)
    return not least or (bool(data.validation) and len({row.query for row in data.source}) >= least)


def _starting_model(job: Job, plan: Plan) -> tuple[Task, Card]:
    """The card's fingerprint covers the rest of it, the prior included, the starting weights and the code."""
    data, network = plan.data, plan.recipe.network
    paths = data.target_paths if network.get("per_domain") else data.paths
    encoder = pick_encoder(job.encoder, paths, {f"the model {job.start}": plan.start.encoder if plan.start else None})
    torch.manual_seed(plan.settings.seed)
    task: Task
    moments = None
    if plan.task == "tube":
        held = read_card(job.moments) if job.moments else None
        moments = held.moments if held and held.task == "tube" else held
        finder = MomentFinder(encoder, load_moment_model(job.moments, moments) if job.moments and moments else None)
        task = tube_task(data, network, finder, job.start, job.checkpoint)
    else:
        task = moment_task(data, network, encoder, job.start, job.glove)
    card = Card(
        task=plan.task,
        preset=plan.preset,
        encoder=encoder,
        framing=FRAMING,
        network=task.settings.model_dump(),
        prior=task.prior(),
        moments=moments,
        training=plan.settings.model_dump(),
        techniques={kind.name: options.model_dump() for kind, options in plan.techniques.items()},
        data=data.summary(),
    )
    if not card.prior and (plan.settings.fallback or any("prior" in kind.needs for kind in plan.techniques)):
        raise InputError("The fallback and calibration rest on the prior, which preset paper lacks. Leave them out.")
    fingerprint = hashlib.sha256((card.model_dump_json() + version("whenwhere")).encode())
    fingerprint.update(job.plugin.read_bytes() if job.plugin else b"")
    for array in task.weights().values():
        fingerprint.update(np.ascontiguousarray(array).data)
    card.run = fingerprint.hexdigest()[:16]
    return task, card


def _examples(task: Task, plan: Plan, card: Card) -> tuple[Run, list[Sample]]:
    """The run, and the rows that the prior mined from an unpaired target. Moments also keep that target whole."""
    data, target = plan.data, plan.data.target
    unpaired = bool(target.videos) and not target.rows
    minable = unpaired and (card.prior or plan.task == "tube")
    mined = mine_rows(MomentFinder(card.encoder), target.videos, target.sentences) if minable else []
    if unpaired and plan.task == "tube" and not mined:
        raise InputError("No sentence matches any of the target's footage. Give --sentences that describe it.")
    paired = target.rows or ([] if plan.techniques and all(kind.mines for kind in plan.techniques) else mined)
    source, validation, pairs, labelled = map(task.examples, (data.source, data.validation, paired, data.labelled))
    run = Run(
        task, plan.settings, source, validation, pairs, not unpaired, pairs=pairs, labelled=labelled, footage=target
    )
    # Only for techniques that train, so that a large library need not be held.
    if unpaired and isinstance(task, MomentTask) and any(kind.trains for kind in plan.techniques):
        run = replace(run, target=unpaired_examples(task, target.videos, target.sentences))
    return run, mined
