"""Moments, as the training loop sees them: what the correction and the paper's model share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from whenwhere.core.sample import Sample
from whenwhere.core.spans import coverage
from whenwhere.encoders.glove import split_words
from whenwhere.models.layers import stack
from whenwhere.models.moment.encoders import Sequences
from whenwhere.models.moment.interaction import StepScores
from whenwhere.models.moment.losses import contrastive_loss, frame_loss
from whenwhere.models.moment.network import MomentNetwork
from whenwhere.models.moment.proposal import Proposal
from whenwhere.models.moment.settings import MomentSettings
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.training.moment_examples import MomentExample, MomentInputs, paired_examples
from whenwhere.training.protocol import Task, footage_group


class Encoded(NamedTuple):
    videos: Sequences
    sentences: Sequences


class MomentTask(Task, MomentInputs):
    network: MomentNetwork
    settings: MomentSettings
    finder: MomentFinder

    def __init__(self, finder: MomentFinder, network: MomentNetwork) -> None:
        self.finder, self.network, self.settings = finder, network, network.settings

    @abstractmethod
    def best(self, example: MomentExample) -> Proposal:
        """The model's first proposal, by the code that answers `find`."""

    def examples(self, rows: Sequence[Sample]) -> list[MomentExample]:
        return paired_examples(self, rows)

    def group(self, example: MomentExample) -> str:
        return footage_group(example.video, example.clip.edges[0])

    def embed(self, example: MomentExample) -> tuple[np.ndarray, np.ndarray]:
        video, sentence = (part.mean()[0].cpu().numpy() for part in self.forward([example]))
        return video, sentence

    def forward(self, examples: Sequence[MomentExample], random: np.random.Generator | None = None) -> Encoded:
        return Encoded(
            self.network.video([e.clip for e in examples]), self.network.sentence([e.phrase for e in examples])
        )

    def supervised(self, examples: Sequence[MomentExample], output: Encoded) -> dict[str, Tensor]:
        scores = self.network.interaction(*output)
        losses = self.row_losses(examples, scores)
        if len(present := [n for n, example in enumerate(examples) if not example.absent]) < len(examples):
            rows = torch.tensor(present, dtype=torch.long)
            examples, scores = [examples[n] for n in present], StepScores(*(part[rows] for part in scores))
            output = Encoded(*(part.take(rows) for part in output))
        return losses | (self.moment_losses(examples, scores, output) if examples else {})

    def row_losses(self, examples: Sequence[MomentExample], scores: StepScores) -> dict[str, Tensor]:
        """Losses on every row, absent ones included. The paper has none."""
        return {}

    def moment_losses(
        self, examples: Sequence[MomentExample], scores: StepScores, output: Encoded
    ) -> dict[str, Tensor]:
        """Losses on the rows that have a moment."""
        return {"frame": self.frame_loss(examples, scores, output), "contrastive": self.contrastive(examples, output)}

    def frame_loss(self, examples: Sequence[MomentExample], scores: StepScores, output: Encoded) -> Tensor:
        covered = padded_like(scores.weight, [coverage(e.clip.edges, e.windows) for e in examples])
        return frame_loss(scores, covered, output.videos.mask)

    def contrastive(self, examples: Sequence[MomentExample], output: Encoded) -> Tensor:
        """Eq. 11, on true or mined pairs."""
        videos = np.array([str(e.video) for e in examples])
        texts = np.array([" ".join(split_words(e.phrase.text)) for e in examples])
        alike = torch.tensor((videos[:, None] == videos) | (texts[:, None] == texts), device=output.videos.mask.device)
        return torch.stack(
            [contrastive_loss(s, alike, self.settings.temperature) for s in self.pair_scores(output)]
        ).sum()

    def pair_scores(self, output: Encoded) -> list[Tensor]:
        """[B, B] each: the scores that the contrastive loss trains."""
        return [self.network.interaction.all_pairs(*output)]

    def quality(self, examples: Sequence[MomentExample]) -> np.ndarray:
        return np.array([e.ious(np.array([self.best(e).span]))[0] * (not e.absent) for e in examples])


def padded_like(steps: Tensor, arrays: list[np.ndarray]) -> Tensor:
    """A value for each step of each example, padded to the shape of the [B, T] `steps`."""
    stacked = stack(arrays, steps.device)
    return torch.nn.functional.pad(stacked, (0, steps.shape[1] - stacked.shape[1]))
