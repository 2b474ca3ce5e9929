"""Learning from the few target rows that a user has chosen to label."""

from pydantic import NonNegativeFloat
from torch import Tensor

from whenwhere.core.settings import Settings
from whenwhere.training.protocol import Step, Technique


class FewLabels(Technique):
    name, needs = "labels", ("labels",)

    class Options(Settings):
        weight: NonNegativeFloat = 2.0

    def loss(self, step: Step) -> dict[str, Tensor]:
        task, examples = step.run.task, step.draw(step.run.labelled)
        losses = task.supervised(examples, task.forward(examples, step.random))
        return {f"labelled_{name}": self.options.weight * loss for name, loss in losses.items()}
