"""A technique of one's own: CORAL (Sun and Saenko, 2016), which matches the covariances of the two domains."""

from pydantic import NonNegativeFloat

from whenwhere.core.settings import Settings
from whenwhere.training.protocol import Technique


class Coral(Technique):
    name, tasks, needs = "coral", ("moment",), ("source",)

    class Options(Settings):
        weight: NonNegativeFloat = 1.0

    def loss(self, step):
        source, target = (batch.output.videos for batch in (step.source, step.target))
        distance = (source.states[source.mask].T.cov() - target.states[target.mask].T.cov()).square().mean()
        step.notes["coral/distance"] = distance.item()
        return {"coral": self.options.weight * step.ramp * distance}
