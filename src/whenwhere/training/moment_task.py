"""Moments, as the training loop sees them."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from whenwhere.core.sample import Sample
from whenwhere.core.spans import coverage
from whenwhere.encoders.glove import split_words
from whenwhere.models.layers import stack
from whenwhere.models.moment.adapter import QueryAdapter
from whenwhere.models.moment.decoding import SHORTLIST, best_indices, minimum_bayes_risk
from whenwhere.models.moment.encoders import Sequences
from whenwhere.models.moment.growth import grow
from whenwhere.models.moment.inputs import CandidateSpans
from whenwhere.models.moment.interaction import StepScores
from whenwhere.models.moment.losses import contrastive_loss, frame_loss
from whenwhere.models.moment.network import MomentNetwork
from whenwhere.models.moment.settings import MomentSettings
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.training.moment_examples import MomentExample, paired_examples
from whenwhere.training.protocol import Task, footage_group

_TRUE_SPANS, _BATCH = 32, 64
_SHARPNESS = 15.0
"""How fast the share of the truth given to a span falls with its IoU."""


class Encoded(NamedTuple):
    videos: Sequences
    sentences: Sequences


class Reading(NamedTuple):
    """The prior on one example."""

    relevance: np.ndarray
    shortlist: CandidateSpans
    spans: np.ndarray


class MomentTask(Task):
    network: MomentNetwork
    settings: MomentSettings
    finder: MomentFinder

    def __init__(self, finder: MomentFinder) -> None:
        assert finder.model
        self.finder, self.model, self.network = finder, finder.model, finder.model.network
        self.settings = finder.model.settings
        self._knows_absence = False
        self.reading = lru_cache(maxsize=8192)(self._reading)

    def examples(self, rows: Sequence[Sample]) -> list[MomentExample]:
        self._knows_absence |= any(row.absent for row in rows)
        return paired_examples(self.finder, rows)

    def group(self, example: MomentExample) -> str:
        return footage_group(example.video, example.clip.edges[0])

    def embed(self, example: MomentExample) -> tuple[np.ndarray, np.ndarray]:
        video, sentence = (part.mean()[0].cpu().numpy() for part in self.forward([example]))
        return video, sentence

    def weights(self) -> dict[str, np.ndarray]:
        return self.model.weights()

    def forward(self, examples: Sequence[MomentExample], random: np.random.Generator | None = None) -> Encoded:
        return Encoded(
            self.network.video([e.clip for e in examples]), self.network.sentence([e.phrase for e in examples])
        )

    def supervised(self, examples: Sequence[MomentExample], output: Encoded) -> dict[str, Tensor]:
        scores, losses = self.network.interaction(*output), {}
        if self._knows_absence and self.finder.uses_prior:
            losses["presence"] = self._presence_loss(examples, scores)
        if len(present := [n for n, example in enumerate(examples) if not example.absent]) < len(examples):
            rows = torch.tensor(present, dtype=torch.long)
            examples, scores = [examples[n] for n in present], StepScores(*(part[rows] for part in scores))
            output = Encoded(*(part.take(rows) for part in output))
        if examples:
            losses |= {
                "frame": self.frame_loss(examples, scores, output),
                "contrastive": self.contrastive(examples, output),
            }
            if self.finder.uses_prior:
                losses["span"] = self._span_loss(examples, scores, output)
        return losses

    def frame_loss(self, examples: Sequence[MomentExample], scores: StepScores, output: Encoded) -> Tensor:
        covered = _like(scores.weight, [coverage(e.clip.edges, e.windows) for e in examples])
        return frame_loss(scores, covered, output.videos.mask)

    def contrastive(self, examples: Sequence[MomentExample], output: Encoded) -> Tensor:
        """Eq. 11, on true or mined pairs. Without the prior it also trains the score that mining shortlists by."""
        videos = np.array([str(e.video) for e in examples])
        texts = np.array([" ".join(split_words(e.phrase.text)) for e in examples])
        alike = torch.tensor((videos[:, None] == videos) | (texts[:, None] == texts), device=output.videos.mask.device)
        scores = [self.network.interaction.all_pairs(*output)]
        if not self.finder.uses_prior:
            scores.append(self.network.rough_scores(output.videos, self.network.probes(output.sentences)))
        return torch.stack([contrastive_loss(s, alike, self.settings.temperature) for s in scores]).sum()

    def corrections(self, examples: Sequence[MomentExample], scores: StepScores, output: Encoded) -> Tensor:
        """[B, N], what the network adds to the logits of each example's shortlist."""
        readings, correction = [self.reading(e) for e in examples], self.network.correction
        relevance = _like(scores.weight, [reading.relevance for reading in readings])
        per_step = correction.per_step(scores.fused, relevance, output.videos.mask)
        return correction.per_span(per_step, output.sentences.mean(), [reading.shortlist for reading in readings])

    @torch.no_grad()
    def corrected(self, examples: Sequence[MomentExample]) -> Iterator[tuple[Reading, np.ndarray]]:
        """The prior's reading and the `corrections` of any number of examples, one by one."""
        for start in range(0, len(examples), _BATCH):
            readings = list(map(self.reading, batch := examples[start : start + _BATCH]))
            added = np.zeros((len(batch), SHORTLIST + _TRUE_SPANS), np.float32)
            if any(parameter.any() for parameter in self.network.correction.span_outputs()):
                output = self.forward(batch)
                added = self.corrections(batch, self.network.interaction(*output), output).cpu().numpy()
            yield from ((reading, row[: len(reading.spans)]) for reading, row in zip(readings, added, strict=True))

    def calibrate(self, calibrations: Sequence[QueryAdapter]) -> None:
        """Give the model these calibrations, in place of its own."""
        self.model.calibrations[:] = calibrations
        self.reading.cache_clear()

    def validate(self, examples: Sequence[MomentExample]) -> float:
        """With the prior, the log-likelihood of the true spans, which is steadier than a recall. Otherwise mIoU."""
        total, examples = 0.0, [example for example in examples if not example.absent]
        if self.finder.uses_prior:
            for start in range(0, len(examples), _BATCH):
                output = self.forward(batch := examples[start : start + _BATCH])
                total -= len(batch) * self._span_loss(batch, self.network.interaction(*output), output).item()
        else:
            total = self.quality(examples).sum()
        return float(total / max(1, len(examples)))

    def quality(self, examples: Sequence[MomentExample]) -> np.ndarray:
        spans, settings = [], self.settings
        if self.finder.uses_prior:
            for reading, added in self.corrected(examples):
                spans.append(reading.spans[minimum_bayes_risk(reading.spans, reading.shortlist.logits + added)])
        else:
            for example in examples:
                scores = self.model.step_scores(example.clip, example.phrase)
                steps = grow(scores, int(scores.argmax()), settings.growth_ratio, settings.growth_floor)
                spans.append(example.clip.edges[list(steps)])
        return np.array([e.ious(span[None])[0] * (not e.absent) for e, span in zip(examples, spans, strict=True)])

    def _presence_loss(self, examples: Sequence[MomentExample], scores: StepScores) -> Tensor:
        """Ours: the corrected score should call true moments matches, and known absences not."""
        covered = [coverage(e.clip.edges, e.windows) for e in examples]
        asked = [self.finder.question(e.phrase.text) for e in examples]
        odds = [q.span_odds(e.clip.vectors[c >= c.max() / 2]) for q, c, e in zip(asked, covered, examples, strict=True)]
        weights = _like(scores.weight, covered)
        added = (self.network.correction.presence(scores.fused)[..., 0] * weights).sum(1) / weights.sum(1).clamp(
            min=1e-6
        )
        truth = weights.new_tensor([not example.absent for example in examples])
        return binary_cross_entropy_with_logits(weights.new_tensor(np.array(odds)) + added, truth)

    def _span_loss(self, examples: Sequence[MomentExample], scores: StepScores, output: Encoded) -> Tensor:
        """Ours: cross-entropy between the corrected logits and the spans' closeness to the truth."""
        readings, device = [self.reading(e) for e in examples], scores.fused.device
        logits = stack([r.shortlist.logits for r in readings], device, -1e4) + self.corrections(
            examples, scores, output
        )
        ious = stack([e.ious(r.spans) for r, e in zip(readings, examples, strict=True)], device, -1e4)
        return cross_entropy(logits, (_SHARPNESS * ious).softmax(1))

    def _reading(self, example: MomentExample) -> Reading:
        outline = example.outline(self.finder)
        prior = self.finder.question_of(example.phrase.vector).read(outline)
        chosen = best_indices(prior.logits, SHORTLIST)
        if example.windows:
            chosen = np.union1d(chosen, best_indices(example.ious(outline.seconds()), _TRUE_SPANS))
        return Reading(prior.relevance, CandidateSpans.of(prior, chosen), outline.seconds(chosen))


def _like(steps: Tensor, arrays: list[np.ndarray]) -> Tensor:
    """A value for each step of each example, padded to the shape of the [B, T] `steps`."""
    stacked = stack(arrays, steps.device)
    return torch.nn.functional.pad(stacked, (0, steps.shape[1] - stacked.shape[1]))
