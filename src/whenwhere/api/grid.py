"""Many runs at once: transfers, variants and seeds, as tables."""

import hashlib
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from whenwhere.api.arguments import path
from whenwhere.api.find import predict
from whenwhere.api.train import Trained, adapt, train
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath, write_lines
from whenwhere.datasets.labels import clean_labels
from whenwhere.datasets.predictions import read_predictions
from whenwhere.datasets.rows import read_rows
from whenwhere.evaluation.report import score_rows
from whenwhere.evaluation.seeds import Result, seed_table
from whenwhere.reports.sweeps import is_sweep, write_sweep
from whenwhere.training.grid import DataSet, read_grid
from whenwhere.training.recipe import Recipe, read_recipe

log = logging.getLogger(__name__)

_TABLES = re.compile(rb"(?:\| .* gain on .*\n(?:\|.*\n)++\s*)+")
"""What `seed_table` makes, and nothing else."""


@dataclass(frozen=True)
class Tables:
    markdown: str
    scores: dict[str, dict[str, dict[str, list[float]]]]
    """By transfer, variant and metric: the percentage of each seed."""


def grid(
    grid: StrPath,
    data: StrPath,
    out: StrPath,
    *,
    tables: Sequence[str] = (),
    transfers: Sequence[str] = (),
    seeds: Sequence[int] = (),
    published: bool = False,
    recipe: StrPath | dict[str, Any] | None = None,
    encoder: str | None = None,
    glove: StrPath | None = None,
    checkpoint: StrPath | None = None,
    plugin: StrPath | None = None,
) -> Tables:
    """Run a grid, or the named parts of it, with the fallback off. The same call goes on where it stopped."""
    plan, folder, runs = read_grid(path(grid)), path(data), path(out)
    if unknown := (set(tables) - plan.tables.keys()) | (set(transfers) - plan.transfers.keys()):
        known = ", ".join([*plan.tables, *plan.transfers])
        raise InputError(f"{grid} has no table or transfer {min(unknown)!r}. It has: {known}.")
    summary, plots = runs / "tables.md", [plan.tables[title].plot for title in tables or plan.tables]
    for file in [summary, *(runs / plot.file for plot in plots if plot)]:
        if file.exists() and not (is_sweep(file) or (file.is_file() and _TABLES.fullmatch(file.read_bytes()))):
            raise InputError(f"{file} was not written by `grid`. Move it, or name another folder.")
    laid_over = Recipe() if recipe is None else read_recipe(recipe if isinstance(recipe, dict) else path(recipe))
    encoder = "published" if published else encoder

    def under(name: str | None) -> Path | None:
        return folder / name if name else None

    def media(data_set: DataSet) -> Path | None:
        if published and not data_set.published:
            raise InputError(f"{grid} names no published features for {data_set.train}. Leave out --published.")
        return under(data_set.published if published else data_set.media)

    def model(transfer: str, variant: Recipe, seed: int) -> Trained:
        source, target = (plan.sets[name] for name in plan.transfers[transfer])
        base = target.recipe.over(Recipe(network={"per_domain": True} if published else {}))
        chosen = laid_over.over(variant.over(base))
        listed = chosen.model_dump() | {"techniques": variant.techniques}
        options: dict[str, Any] = {"task": plan.task, "preset": plan.preset, "glove": glove, "seed": seed}
        options |= {"encoder": encoder, "validation": under(source.validation)}

        def home(settings: dict[str, Any]) -> Path:
            """Variants that come to the same settings share a run."""
            name = hashlib.sha256(
                repr((settings, encoder, glove, checkpoint, version("whenwhere"))).encode()
            ).hexdigest()[:8]
            return runs / transfer / f"{name}-seed{seed}"

        if plan.task == "tube":
            own = {"network": chosen.network, "training": chosen.training}
            start = train(
                folder / source.train, home(own), media=media(source), recipe=own, checkpoint=checkpoint, **options
            )
            if variant.techniques == {}:
                return start
            options["model"] = start
        options |= {"source_media": media(source), "target_media": media(target), "unpaired": plan.unpaired}
        rows = folder / source.train
        return adapt(
            folder / target.train, home(listed), source=rows, recipe=listed, fallback=False, plugin=plugin, **options
        )

    def scored(target: DataSet, files: Sequence[Path]) -> Result:
        test = folder / str(target.test)
        rows = read_rows(test, media(target), labelled=True)
        samples, _ = clean_labels(rows, test)
        given = (read_predictions(file, rows) for file in files)
        return Result(samples, [score_rows(samples, [answers[s.row] for s in samples]) for answers in given])

    @cache
    def result(transfer: str, variant: str) -> Result:
        target, files = plan.sets[plan.transfers[transfer][1]], []
        test = folder / str(target.test)
        for seed in seeds or plan.seeds:
            log.info("%s, %s, seed %d.", transfer, variant, seed)
            trained = model(transfer, plan.variants[variant], seed)
            files.append(trained.folder / f"answers-{hashlib.sha256(test.read_bytes()).hexdigest()[:8]}.jsonl")
            if not files[-1].exists():
                top = 1 if plan.task == "tube" else 10
                predict(test, files[-1], top=top, model=trained, encoder=encoder, media=media(target))
        return scored(target, files)

    def is_held(transfer: str) -> bool:
        absent = [f for name in plan.transfers[transfer] if not (f := folder / plan.sets[name].train).exists()]
        if absent:
            log.warning("%s is left out, since %s does not exist.", transfer, absent[0])
        return not absent

    if not (held := list(filter(is_held, transfers or plan.transfers))):
        raise InputError(f"{folder} holds the data of no transfer. Lay it out as {grid} says.")
    printed, scores = [], dict[str, Any]()
    for title in tables or plan.tables:
        table, lines = plan.tables[title], {}
        for transfer in (name for name in held if name in (table.transfers or held)):
            target = plan.sets[plan.transfers[transfer][1]]
            others = sorted((folder / "predictions" / transfer).glob("*.jsonl")) if table.rivals else []
            results = {file.stem: scored(target, [file]) for file in others}
            results |= {variant: result(transfer, variant) for variant in table.variants}
            printed.append(seed_table(f"{title}: {transfer}", results, target.metrics, table.variants[:1]))
            own = {name: {metric: r.seeds(metric) for metric in target.metrics} for name, r in results.items()}
            scores[transfer] = scores.get(transfer, {}) | own
            write_lines(summary, ["\n\n".join(printed)])
            lines[f"{transfer}, {target.metrics[0]}"] = [own[name][target.metrics[0]] for name in table.variants]
        if table.plot and lines:
            write_sweep(runs / table.plot.file, table.plot.axis, table.plot.values, lines)
            log.info("Plotted %s in %s.", title, runs / table.plot.file)
    return Tables("\n\n".join(printed), scores)
