"""The moment paper's domain loss (Eqs. 1–5): bring the statistics of the two domains together."""

from typing import Literal

from pydantic import NonNegativeFloat
from torch import Tensor

from whenwhere.core.settings import Fraction, Settings
from whenwhere.models.moment.encoders import Sequences
from whenwhere.models.moment.losses import domain_distance, moments_of
from whenwhere.training.moment_task import Encoded, MomentTask
from whenwhere.training.protocol import Step, Technique


class DomainLoss(Technique):
    """Eq. 3's intermediate domain is free, so it settles at its optimum and leaves α(1 − α) times the distance."""

    name, tasks, needs = "domain", ("moment",), ("source",)

    class Options(Settings):
        mode: Literal["intermediate", "bridge", "direct"] = "intermediate"
        """`direct` differs only in weight: 1 in place of α(1 − α). `bridge` (ours) gives α a role of its own: it also
        trains on the source, restyled to the domain that lies α of the way to the target."""
        alpha_video: Fraction = 0.6
        alpha_text: Fraction = 0.6
        weight: NonNegativeFloat = 1.0

    def loss(self, step: Step[MomentTask]) -> dict[str, Tensor]:
        options, losses, restyled = self.options, {}, []
        alphas = {"video": options.alpha_video, "text": options.alpha_text}
        for (modality, alpha), source, target in zip(
            alphas.items(), step.source.output, step.target.output, strict=True
        ):
            share = 1 if options.mode == "direct" else alpha * (1 - alpha)
            losses[f"domain_{modality}"] = options.weight * share * domain_distance(source.mean(), target.mean())
            step.notes[f"deviation/{modality}"] = moments_of(source.mean())[1].mean().item()
            restyled.append(_restyle(source, target, alpha))
        if options.mode == "bridge":
            task, between = step.run.task, Encoded(*restyled)
            scores = task.network.interaction(*between)
            losses["bridge"] = options.weight * task.frame_loss(step.source.examples, scores, between)
        return losses


def _restyle(source: Sequences, target: Sequences, alpha: float) -> Sequences:
    """The source, with the mean and deviation of a domain α of the way to the target."""
    own = moments_of(source.mean())
    mean, deviation = (a.lerp(b, alpha).detach() for a, b in zip(own, moments_of(target.mean()), strict=True))
    return source._replace(states=deviation * (source.states - own[0]) / own[1] + mean)
