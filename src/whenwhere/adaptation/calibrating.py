"""Calibrating the prior to a domain, and keeping the result only if it helps on footage that it has not seen. Ours."""

from collections import Counter
from collections.abc import Sequence
from typing import cast

import numpy as np
from pydantic import NonNegativeFloat
from torch import Tensor

from whenwhere.adaptation.agreement import matches, standing, with_rivals
from whenwhere.adaptation.choice import FOLDS, LABEL_FREE_BAR, Judge, folds_of
from whenwhere.adaptation.regression import Mix, Regression
from whenwhere.core.settings import Settings
from whenwhere.models.moment.adapter import QueryAdapter
from whenwhere.training.moment_correction_task import CorrectionTask
from whenwhere.training.moment_examples import MomentExample
from whenwhere.training.protocol import Run, Technique

_JUDGED_STEPS = 32_000


class Calibrate(Technique):
    """Learns from the target's pairs or, if it has none, from the recurring ones that the prior mines."""

    name, tasks, trains = "calibration", ("moment",), False

    class Options(Settings):
        video: NonNegativeFloat = 0.3
        moment: NonNegativeFloat = 0.3
        place: NonNegativeFloat = 1.0
        """The three parts' weights. Mined pairs teach only `moment`: the others would learn the mining's habits."""

    def end_run(self, run: Run) -> None:
        options = self.options
        mix = Mix(options.video * run.paired, options.moment, options.place * run.paired)
        # A sentence that was mined once or twice only gets back what the prior guessed, and the score is fooled.
        counts = Counter(example.phrase.text for example in run.pairs)
        _calibrate(run, [e for e in run.pairs if run.paired or counts[e.phrase.text] >= FOLDS], mix, "calibration")


class LabelCalibration:
    """The same from labels. Make it before the network is trained, and `finish` it afterwards."""

    def __init__(self, run: Run, examples: Sequence[MomentExample]) -> None:
        self.run, self.examples = run, [example for example in examples if not example.absent]
        self.outputs = cast(CorrectionTask, run.task).network.correction.span_outputs()
        self.start = [parameter.detach().clone() for parameter in self.outputs]

    def finish(self) -> None:
        """A network trained on these labels is left out of the trial, since they are not new to it.

        It has learned much the same from them, which would count twice, so beside a calibration it is halved.
        """
        trained = [parameter.detach().clone() for parameter in self.outputs]
        self._move(trained, 1 if self.run.adapts else 0)
        # The look of a moment takes more labels to learn than its place does.
        mix = Mix(0, 0.7 * len(self.examples) / (len(self.examples) + 200), 2)
        kept = _calibrate(self.run, self.examples, mix, "calibration to the labels")
        self._move(trained, 0.5 if kept and not self.run.adapts else 1)

    def _move(self, trained: list[Tensor], strength: float) -> None:
        for parameter, start, end in zip(self.outputs, self.start, trained, strict=True):
            parameter.copy_(start.lerp(end, strength))


def _calibrate(run: Run, examples: Sequence[MomentExample], mix: Mix, name: str) -> bool:
    """Each fold is judged by a fit to the others. Returns whether the calibration is kept."""
    task = cast(CorrectionTask, run.task)
    folds = folds_of(task, examples)
    if len(set(folds)) < FOLDS:
        return False
    regression = Regression(task, examples, folds)
    order = np.random.default_rng(0).permutation(len(examples))
    order = np.sort(order[np.cumsum([len(examples[n].clip.vectors) for n in order]) <= _JUDGED_STEPS])
    judged = [[examples[n] for n in order[folds[order] == fold]] for fold in range(FOLDS)]
    labelled, earlier = regression.labelled, list(task.model.adapters)
    asked = judged if labelled else list(map(with_rivals, judged))
    fits: list[QueryAdapter] = []

    def measure() -> np.ndarray:
        scores = []
        for fold, held in enumerate(asked):
            task.set_adapters(earlier + fits[fold : fold + 1])
            scores += [*(task.quality(held) if labelled else matches(task, held))]
        return np.array(scores) if labelled else standing(np.array(scores))

    groups = (task.group(example) for held in judged for example in held)
    judge = Judge(measure, groups, 0 if labelled else LABEL_FREE_BAR, labelled)
    fits += [regression.fit(mix, without=fold) for fold in range(FOLDS)]
    trial = judge.trial(name)
    trial.kept = trial.passed or not (labelled or run.settings.fallback)
    run.trials.append(trial)
    task.set_adapters(earlier + ([regression.fit(mix)] if trial.kept else []))
    return trial.kept
