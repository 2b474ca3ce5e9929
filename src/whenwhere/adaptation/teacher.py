"""A mean teacher for tubes. The supplement establishes it; the details are ours, after Adaptive Teacher."""

import copy
from collections import deque

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from whenwhere.core.settings import Fraction, Settings
from whenwhere.models.tube.losses import TubeLabels
from whenwhere.training.findings import Findings, PseudoTube
from whenwhere.training.optimiser import ema_update
from whenwhere.training.protocol import Run, Step, Technique
from whenwhere.training.tube_task import TubeTask


class Teacher(Technique):
    """The teacher labels a weak view and the student learns from a strong one. Only the teacher is kept.

    Boxes are hard labels. Boundaries and actionness are soft.
    """

    name, tasks, starts_trained = "teacher", ("tube",), True

    class Options(Settings):
        momentum: Fraction | None = None
        """By default 1 − 10 / steps, up to 0.9996."""
        trust: Fraction = 1.0
        """The teacher's logits are the prior's plus this multiple of its correction. Below 1 the correction decays,
        since the student copies the smaller one and the EMA feeds it back."""
        weight: NonNegativeFloat = 1.0

    def __init__(self, options: Options, run: Run[TubeTask]) -> None:
        super().__init__(options, run)
        self.model = copy.deepcopy(run.task.model)
        self.network = self.model.network.requires_grad_(False)
        run.task.is_student = True
        self.latest: dict[str, deque[PseudoTube]] = {kind: deque(maxlen=12) for kind in ("dropped", "extended")}

    def refine(self, step: Step) -> None:
        clips = [view.clip for view in step.target.output.views]  # This runs the student, which needs gradients.
        self.network.eval()
        with torch.no_grad():
            output = self.model.predict(clips, self.options.trust)
        boundaries, real = output.boundaries[-1], output.tokens.frame_mask
        inside = torch.zeros_like(real)
        for frames, span in zip(inside, output.spans(), strict=True):
            frames[slice(*span)] = True
        actionness = output.actionness[-1].sigmoid()
        step.pseudo_labels = TubeLabels(
            output.boxes[-1], inside, inside, boundaries.softmax(1), actionness, real.any(1), output.confidence, True
        )

    def loss(self, step: Step) -> dict[str, Tensor]:
        labels: TubeLabels = step.pseudo_labels
        parts = (part.cpu().numpy() for part in (labels.boxes, labels.inside, labels.boxed, labels.kept))
        for tube in map(PseudoTube, (view.origin for view in step.target.output.views), *parts, strict=True):
            if not tube.kept or (tube.boxed & ~tube.inside).any():
                self.latest["extended" if tube.kept else "dropped"].appendleft(tube)
        losses = self.model.losses(step.target.output.output, labels)
        return {f"target_{name}": self.options.weight * step.ramp * loss for name, loss in losses.items()}

    def end_step(self, run: Run) -> None:
        usual = min(0.9996, max(0.5, 1 - 10 / run.steps))
        ema_update(self.network, run.task.network, usual if self.options.momentum is None else self.options.momentum)

    def report(self, run: Run, findings: Findings) -> None:
        findings.tubes = {kind: [*{t.origin.row.path: t for t in own}.values()] for kind, own in self.latest.items()}

    def kept(self) -> nn.Module:
        return self.network
