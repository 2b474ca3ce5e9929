"""The moment paper's mutual information maximisation: the contrastive loss on mined target pairs (Eqs. 9–11)."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from whenwhere.core.sample import Sample
from whenwhere.core.settings import Fraction, Settings
from whenwhere.training.events import events_of
from whenwhere.training.findings import Findings, evenly
from whenwhere.training.moment_examples import MomentExample
from whenwhere.training.moment_task import Encoded, MomentTask
from whenwhere.training.pairs import choose_pairs, score_pairs
from whenwhere.training.protocol import Run, Step, Technique

_LENGTH_SAMPLE = 32
"""With no source, an event's usual length is taken from this many of the starting model's answers."""


class Mining(Technique):
    """Pairs are mined afresh each epoch, so that mistakes can leave. A paired target needs no mining."""

    name, tasks = "mining", ("moment",)

    class Options(Settings):
        rule: Literal["mutual", "text", "video"] = "mutual"
        """`text` and `video` are the paper's one-way ablations: a text for each video, a video for each text."""
        unit: Literal["event", "video"] = "event"
        """What a sentence is paired with. The paper's is the whole video, which shows nearly any recurring event."""
        event_seconds: PositiveFloat | None = None
        """The mean length of the events into which videos are cut. By default, that of the source's median moment."""
        per_video: PositiveInt | None = None
        """Sentences that one event or video may keep. The paper's is 1; by default it is sentences ÷ those."""
        per_sentence: PositiveInt | None = None
        """Events or videos that one sentence may keep. By default it is those ÷ sentences."""
        shortlist: PositiveInt = 32
        warmup: Fraction = 0.1
        """The share of the run before the loss starts."""
        first_share: Fraction = 0.3
        """The share of pairs, surest first, kept at the start. It rises to all of them."""
        weight: NonNegativeFloat = 1.0

    pairs: Sequence[MomentExample] = ()

    def __init__(self, options: Options, run: Run[MomentTask]) -> None:
        super().__init__(options, run)
        epochs = run.settings.epochs
        self.idle_epochs = max(0, min(ceil(round(options.warmup * epochs, 6)), epochs - 1))
        self.candidates = [] if run.paired else list({example.clip: example for example in run.target}.values())
        self.steps = 0
        if self.candidates and options.unit == "event":
            self.steps = 1  # An event is scored by its mean. Otherwise one high step would do, and spans would shrink.
            seconds = options.event_seconds or _usual_seconds(run)
            self.candidates = [replace(e, clip=clip) for e in self.candidates for clip in events_of(e.clip, seconds)]

    def begin_epoch(self, run: Run[MomentTask], progress: float) -> dict[str, float]:
        options, self.pairs = self.options, []
        if round(progress * run.settings.epochs) < self.idle_epochs:
            return {}
        if run.paired:
            self.pairs = list(run.target)
            return {}
        videos, network = self.candidates, run.task.network
        phrases = list(dict.fromkeys(example.phrase for example in run.target))
        per_video = options.per_video or ceil(len(phrases) / len(videos))
        per_sentence = options.per_sentence or ceil(len(videos) / len(phrases))
        shortlist = options.shortlist + per_sentence - 1
        scored = score_pairs(network, [video.clip for video in videos], phrases, shortlist, self.steps)
        share = options.first_share + (1 - options.first_share) * progress
        kept = choose_pairs(scored, options.rule, per_video, share, per_sentence)
        self.pairs = [replace(videos[scored.video[n]], phrase=phrases[scored.sentence[n]]) for n in kept]
        return {"mining/pairs": len(kept), "mining/videos": len({pair.video for pair in self.pairs})}

    def loss(self, step: Step[MomentTask]) -> dict[str, Tensor]:
        if len(self.pairs) < 2:
            return {}
        task, pairs = step.run.task, step.draw(self.pairs)
        videos, sentences = task.forward(pairs)
        loss = task.contrastive(pairs, Encoded(videos.pooled(self.steps), sentences))
        return {"target_contrastive": self.options.weight * loss}

    def report(self, run: Run, findings: Findings) -> None:
        if self.pairs and not run.paired:
            findings.pairs = [
                Sample(str(e.video), e.phrase.text, e.video, segment=(e.clip.edges[0], e.clip.edges[-1]))
                for e in self.pairs
            ]


@torch.no_grad()
def _usual_seconds(run: Run[MomentTask]) -> float:
    spans = [span for example in run.source if not example.absent for span in example.windows]
    spans = spans or [run.task.best(example).span for example in evenly(run.pairs or run.target, _LENGTH_SAMPLE)]
    return float(np.median(np.diff(spans)))
