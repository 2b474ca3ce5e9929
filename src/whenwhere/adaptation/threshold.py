"""Threshold filtering (TFT): drop the teacher's unsure tubes. The supplement names it; the test is ours."""

import torch
from torch import Tensor, nn

from whenwhere.core.settings import Fraction, Settings
from whenwhere.models.tube.losses import TubeLabels, continuity
from whenwhere.training.protocol import Run, Step, Technique

_HISTORY = 32  # Clips: enough for a steady median, and few enough to follow a short run.


class ThresholdFilter(Technique):
    """A tube stays if the teacher's mean confidence is high enough and its box does not hop between people."""

    name, tasks, needs = "threshold", ("tube",), ("teacher",)

    class Options(Settings):
        confidence: Fraction | None = None
        """By default the median of recent clips. In a new domain a fixed level may drop every tube, or none."""
        steadiness: Fraction = 0.4
        """The least median `continuity` of the boxes, which allows for the subject's own motion."""

    def __init__(self, options: Options, run: Run) -> None:
        super().__init__(options, run)
        self.recent: Tensor = nn.Buffer(torch.full((_HISTORY,), torch.nan))
        self.fresh: list[Tensor] = []

    def refine(self, step: Step) -> None:
        labels: TubeLabels = step.pseudo_labels
        confidence = (labels.confidence * labels.inside).sum(1) / labels.inside.sum(1)
        self.fresh.append(confidence)
        recent = torch.cat([confidence, self.recent])[:_HISTORY]
        threshold = recent.nanmedian() if self.options.confidence is None else self.options.confidence
        within = labels.inside[:, 1:] & labels.inside[:, :-1]
        ious = nn.functional.pad(continuity(labels.boxes).masked_fill(~within, torch.nan), (0, 1), value=torch.nan)
        steadiness = ious.nanmedian(1).values.nan_to_num(1)
        labels.kept = labels.kept & (confidence >= threshold) & (steadiness >= self.options.steadiness)
        step.notes["tubes/kept"] = labels.kept.float().mean().item()

    def end_step(self, run: Run) -> None:
        self.recent.copy_(torch.cat([*run.gather(self.fresh), self.recent])[:_HISTORY])
        self.fresh = []
