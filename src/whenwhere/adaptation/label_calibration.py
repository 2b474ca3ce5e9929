"""Fitting a query adapter to labels: those of `train` or, in `adapt`, `--labels` and a like source's. Ours."""

import numpy as np
from torch import Tensor

from whenwhere.adaptation._regression import Mix, add_adapter
from whenwhere.core.features import unit
from whenwhere.core.settings import Settings
from whenwhere.training.findings import evenly
from whenwhere.training.moment_correction_task import CorrectionTask
from whenwhere.training.protocol import Run, Technique
from whenwhere.training.selection import Candidate

_MOMENT_WEIGHT, _POSITION_WEIGHT = 0.7, 2
_LEAST_SENTENCES = 40  # It changes every sentence, so cross-validation must have met many that it was not fitted on.
_SHRINKAGE_ROWS = 200  # A moment's mean embedding takes more labels to learn than its position does.
_ALIKE, _COMPARED = 0.75, 1000  # A centred cosine, and the most sentences of each domain that are compared.


class LabelCalibration(Technique):
    name, tasks, trains, automatic = "label_calibration", ("moment",), False, True

    def __init__(self, options: Settings, run: Run[CorrectionTask]) -> None:
        super().__init__(options, run)
        self.outputs = run.task.network.correction.span_outputs()
        self.start = [parameter.detach().clone() for parameter in self.outputs]

    def end_run(self, run: Run[CorrectionTask]) -> Candidate | None:
        """What the network learned from these same labels is set aside for the cross-validation.

        The adapter learns much the same from them, which would count twice, so beside it that residual is halved.
        """
        source = [*run.source, *run.validation] if not run.adapts or _shares_sentences(run) else []
        examples = [example for example in [*source, *run.labelled] if not example.absent]
        if not run.settings.epochs or len({e.phrase.text for e in examples}) < _LEAST_SENTENCES * (
            run.adapts or not run.trains_network
        ):
            return None
        trained = [parameter.detach().clone() for parameter in self.outputs]
        self._interpolate(trained, 1 if run.adapts else 0)
        mix = Mix(0, _MOMENT_WEIGHT * len(examples) / (len(examples) + _SHRINKAGE_ROWS), _POSITION_WEIGHT)
        candidate = add_adapter("calibration to the labels", run.task, examples, mix)
        self._interpolate(trained, 0.5 if candidate and candidate.kept and not run.adapts else 1)
        return candidate

    def _interpolate(self, trained: list[Tensor], share: float) -> None:
        for parameter, start, end in zip(self.outputs, self.start, trained, strict=True):
            parameter.copy_(start.lerp(end, share))


def _shares_sentences(run: Run[CorrectionTask]) -> bool:
    """Whether most of the target's sentences have a like one in the source. Another source's habits do harm."""
    if not run.source or not (run.paired or run.footage.is_described) or run.trains_network:
        return False
    target, source = (
        unit(np.stack([run.task.model.encode_text(text).centred for text in evenly(texts, _COMPARED)]))
        for texts in (run.footage.sentences, [example.phrase.text for example in run.source])
    )
    return bool(np.median((target @ source.T).max(axis=1)) > _ALIKE)
