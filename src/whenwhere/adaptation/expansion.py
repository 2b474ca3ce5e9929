"""Temporal expansion (TEX): learn boxes beyond the teacher's span. The supplement names it; the rule is ours."""

from pydantic import NonNegativeFloat

from whenwhere.core.settings import Fraction, Settings
from whenwhere.models.tube.losses import TubeLabels, continuity
from whenwhere.training.protocol import Step, Technique


class TemporalExpansion(Technique):
    """Only the box losses see the longer span. Longer temporal targets would lengthen spans on every round."""

    name, tasks, needs = "expansion", ("tube",), ("teacher",)

    class Options(Settings):
        reach: NonNegativeFloat = 0.5
        """How far each end may move, as a share of the span's length."""
        steadiness: Fraction = 0.4
        """An end stops where the `continuity` of the boxes falls below this."""

    def refine(self, step: Step) -> None:
        labels: TubeLabels = step.pseudo_labels
        real = step.target.output.output.tokens.frame_mask
        joined = (continuity(labels.boxes) >= self.options.steadiness) & real[:, 1:]
        reach = (self.options.reach * labels.inside.sum(1, keepdim=True)).floor()
        for distance in range(int(reach.max())):
            grown, open_links = labels.boxed.clone(), joined & (distance < reach)
            grown[:, 1:] |= labels.boxed[:, :-1] & open_links
            grown[:, :-1] |= labels.boxed[:, 1:] & open_links
            labels.boxed = grown
        step.notes["tubes/frames_added"] = ((labels.boxed & ~labels.inside).sum(1) * labels.kept).float().mean().item()
