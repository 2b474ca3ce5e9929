"""Holding out part of the target, by which a run chooses among its checkpoints and its starting model."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from whenwhere.adaptation.agreement import matches, pair_scores, standing, with_rivals
from whenwhere.adaptation.choice import LABEL_FREE_BAR, Judge, folds_of
from whenwhere.training.linked_task import LinkedTask
from whenwhere.training.moment_correction_task import CorrectionTask
from whenwhere.training.protocol import Run, Trial

_JUDGED_ROWS, _GUARDED_ROWS = 192, 32
_LABELLED_BAR, _GUARD_BAR = 1.0, 1.0
_LEAST_PAIR_GAIN = 0.1


@torch.no_grad()
def set_judge(run: Run, has_learned: bool, trains_on_labels: bool) -> None:
    """Give the run a judge, and take what it judges by out of training. With nothing to judge by, nothing passes.

    `has_learned` says that the starting model may know what the frozen detector does not. Agreeing with the
    detector is then a gain only if the source shows that this knowledge has been kept.
    """
    task, judge = run.task, None
    if held := _held_out(run, run.labelled) if trains_on_labels else [*run.labelled]:
        judge = Judge(partial(task.quality, held), map(task.group, held), _LABELLED_BAR, labelled=True)
        run.labelled = _without(run, run.labelled, held) if trains_on_labels else run.labelled
    elif held := _held_out(run, run.pairs):
        if isinstance(task, CorrectionTask):
            judge = _moment_judge(task, held, run.paired)
        elif isinstance(task, LinkedTask) and (run.source or not has_learned):
            known = _some(run.validation or run.source, _GUARDED_ROWS)
            guard = Judge(partial(task.quality, known), map(task.group, known), _GUARD_BAR, True) if known else None
            judge = Judge(partial(task.agreement, held), map(task.group, held), LABEL_FREE_BAR, False, guard)
        run.target = _without(run, run.target, held) or run.target
    run.judge = judge.trial if judge else lambda name: Trial(name, 0, 0, 0, labelled=False, passed=False)


def _moment_judge(task: CorrectionTask, held: Sequence[Any], paired: bool) -> Judge:
    """The pair score shows best that a network knows the target, but also rises for one whose spans got worse.

    So the spans must stand out no less. On mined pairs nearly any training raises it, so there only the spans count.
    """
    asked, groups = with_rivals(held), list(map(task.group, held))
    spans = Judge(lambda: standing(matches(task, asked)), groups, 0 if paired else LABEL_FREE_BAR, labelled=False)
    if not paired:
        return spans
    return Judge(lambda: standing(pair_scores(task, asked)), groups, LABEL_FREE_BAR, False, spans, _LEAST_PAIR_GAIN)


def _held_out(run: Run, examples: Sequence[Any]) -> list[Any]:
    folds = folds_of(run.task, examples)
    return _some([example for example, fold in zip(examples, folds, strict=True) if fold == 1], _JUDGED_ROWS)


def _some(examples: Sequence[Any], count: int) -> list[Any]:
    return [examples[n] for n in np.sort(np.random.default_rng(0).permutation(len(examples))[:count])]


def _without(run: Run, examples: Sequence[Any], held: Sequence[Any]) -> list[Any]:
    groups = set(map(run.task.group, held))
    return [example for example in examples if run.task.group(example) not in groups]
