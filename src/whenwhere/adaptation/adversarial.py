"""Adversarial feature alignment (AFA). The supplement names the four discriminators; their shapes are ours."""

from collections.abc import Iterator

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn.functional import softplus

from whenwhere.core.settings import Settings
from whenwhere.models.tube.blocks import Mlp
from whenwhere.models.tube.stcat import TubeOutput
from whenwhere.training.protocol import Run, Step, Technique
from whenwhere.training.tube_task import TubeTask


class AdversarialAlignment(Technique):
    """Discriminators learn to tell the domains apart, and reversed gradients teach the network to stop them."""

    name, tasks, needs = "adversarial", ("tube",), ("source",)

    class Options(Settings):
        """Each level's weight. At 0 its discriminator still reports, but the network ignores it."""

        visual: NonNegativeFloat = 0.1
        textual: NonNegativeFloat = 0.1
        frame: NonNegativeFloat = 0.1
        video: NonNegativeFloat = 0.1

    def __init__(self, options: Options, run: Run[TubeTask]) -> None:
        super().__init__(options, run)
        run.task.crops = False  # Only source clips could be cropped, so their sizes would give the domain away.
        width, kernel = run.task.settings.width, run.task.model.token_kernel
        convolutions = [nn.Conv2d(width, out, kernel, padding="same") for out in (width, width, 1)]
        self.visual = nn.Sequential(convolutions[0], nn.ReLU(), convolutions[1], nn.ReLU(), convolutions[2])
        self.textual, self.frame, self.video = (Mlp(width, width, width, 1) for _ in range(3))

    def loss(self, step: Step) -> dict[str, Tensor]:
        losses = {}
        domains = (self._discriminate(batch.output.output, step.ramp) for batch in (step.source, step.target))
        for (level, source), (_, target) in zip(*domains, strict=True):
            losses[f"adversarial_{level}"] = (softplus(source).mean() + softplus(-target).mean()) / 2
            step.notes[f"discriminator/{level}"] = (
                (source < 0).float().mean() + (target > 0).float().mean()
            ).item() / 2
        return losses

    def _discriminate(self, output: TubeOutput, ramp: float) -> Iterator[tuple[str, Tensor]]:
        """Each level's logits, at real positions, that this is the target."""
        tokens, options = output.tokens, self.options
        logits = []
        for visual, real, size in zip(
            reverse(tokens.visual, ramp * options.visual), tokens.frame_mask, output.map_sizes, strict=True
        ):
            logits.append(self.visual(visual[real, : size[0] * size[1]].mT.unflatten(-1, size)).flatten())
        yield "visual", torch.cat(logits).float()
        yield "textual", self.textual(reverse(tokens.words[tokens.word_mask], ramp * options.textual)).float()
        yield "frame", self.frame(reverse(output.memory.frames[tokens.frame_mask], ramp * options.frame)).float()
        yield "video", self.video(reverse(output.memory.video, ramp * options.video)).float()


def reverse(features: Tensor, weight: float) -> Tensor:
    """The same values, with the gradient multiplied by −`weight`."""
    return features.detach() - weight * (features - features.detach())
