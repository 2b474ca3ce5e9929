"""The moment paper's mutual information maximisation: the contrastive loss on mined target pairs (Eqs. 9–11)."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import Literal

from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from whenwhere.core.sample import Sample
from whenwhere.core.settings import Fraction, Settings
from whenwhere.training.findings import Findings
from whenwhere.training.moment_examples import MomentExample
from whenwhere.training.moment_task import MomentTask
from whenwhere.training.pairs import choose_pairs, score_pairs
from whenwhere.training.protocol import Run, Step, Technique


class Mining(Technique):
    """Pairs are mined afresh each epoch, so that mistakes can leave. A paired target needs no mining."""

    name, tasks = "mining", ("moment",)

    class Options(Settings):
        rule: Literal["mutual", "text", "video"] = "mutual"
        """`text` and `video` are the paper's one-way ablations: a text for each video, a video for each text."""
        per_video: PositiveInt | None = None
        """Sentences that one video may keep. The paper's is 1; by default it is sentences ÷ videos."""
        per_sentence: PositiveInt | None = None
        """Videos, or windows of long ones, that one sentence may keep. By default it is videos ÷ sentences."""
        shortlist: PositiveInt = 32
        warmup: Fraction = 0.1
        """The share of the run before the loss starts."""
        first_share: Fraction = 0.3
        """The share of pairs, surest first, kept at the start. It rises to all of them."""
        weight: NonNegativeFloat = 1.0

    pairs: Sequence[MomentExample] = ()

    def begin_epoch(self, run: Run[MomentTask], progress: float) -> dict[str, float]:
        options, self.pairs = self.options, []
        if progress < options.warmup:
            return {}
        if run.paired:
            self.pairs = list(run.target)
            return {}
        videos = list({example.clip: example for example in run.target}.values())
        phrases = list(dict.fromkeys(example.phrase for example in run.target))
        network = run.task.network
        per_video = options.per_video or ceil(len(phrases) / len(videos))
        per_sentence = options.per_sentence or ceil(len(videos) / len(phrases))
        scored = score_pairs(network, [video.clip for video in videos], phrases, options.shortlist + per_sentence - 1)
        share = options.first_share + (1 - options.first_share) * progress
        kept = choose_pairs(scored, options.rule, per_video, share, per_sentence)
        self.pairs = [replace(videos[scored.video[n]], phrase=phrases[scored.sentence[n]]) for n in kept]
        return {"mining/pairs": len(kept), "mining/videos": len(set(scored.video[kept]))}

    def loss(self, step: Step[MomentTask]) -> dict[str, Tensor]:
        if len(self.pairs) < 2:
            return {}
        task, pairs = step.run.task, step.draw(self.pairs)
        return {"target_contrastive": self.options.weight * task.contrastive(pairs, task.forward(pairs))}

    def report(self, run: Run, findings: Findings) -> None:
        if self.pairs and not run.paired:
            findings.pairs = [
                Sample(str(e.video), e.phrase.text, e.video, segment=(e.clip.edges[0], e.clip.edges[-1]))
                for e in self.pairs
            ]
