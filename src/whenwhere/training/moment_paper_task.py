"""Training the moment paper's model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import Tensor

from whenwhere.core.features import VideoFeatures
from whenwhere.core.spans import Span
from whenwhere.models.moment.inputs import Clip, TokenFeatures
from whenwhere.models.moment.paper import PaperModel
from whenwhere.models.moment.proposal import Proposal
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.training.events import spliced
from whenwhere.training.moment_examples import MomentExample
from whenwhere.training.moment_task import Encoded, MomentTask


class PaperTask(MomentTask):
    def __init__(self, model: PaperModel) -> None:
        super().__init__(MomentFinder(model.encoder, model), model.network)
        self.model = model

    def weights(self) -> dict[str, np.ndarray]:
        return self.model.weights()

    def clips(self, features: VideoFeatures, path: Path) -> list[Clip]:
        return [self.model.encode_video(features, path)]

    def crop(self, features: VideoFeatures, whole: list[Clip], sentence: str, spans: Sequence[Span]) -> Clip:
        return whole[0]

    def tokens(self, sentence: str) -> TokenFeatures:
        return self.model.encode_text(sentence)

    def augment(
        self, batch: list[MomentExample], source: Sequence[MomentExample], random: np.random.Generator
    ) -> list[MomentExample]:
        """Splicing. It adds no moment of the batch's sentences, which the contrastive loss would call a negative."""
        if not self.settings.splice:
            return batch
        asked = {example.phrase.text for example in batch}
        others = [example for example in source if not example.absent and example.phrase.text not in asked]
        return [
            spliced(e, others, random) if others and not e.absent and random.random() < self.settings.splice else e
            for e in batch
        ]

    def pair_scores(self, output: Encoded) -> list[Tensor]:
        """Ours: a second contrastive loss, of the same form and weight, trains the score by which mining shortlists."""
        rough = self.network.rough_scores(output.videos, self.network.probes(output.sentences))
        return [*super().pair_scores(output), rough]

    def best(self, example: MomentExample) -> Proposal:
        return self.model.propose(example.clip, example.phrase, 1, 0)[0]

    def validate(self, examples: Sequence[MomentExample]) -> float:
        """mIoU."""
        present = [example for example in examples if not example.absent]
        return float(self.quality(present).sum() / max(1, len(present)))
