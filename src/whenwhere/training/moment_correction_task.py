"""Training the correction to the prior. Its two extra losses are ours."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from whenwhere.core.features import VideoFeatures
from whenwhere.core.sample import Sample
from whenwhere.core.spans import Span, coverage
from whenwhere.models.layers import stack
from whenwhere.models.moment.adapter import QueryAdapter
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.correction import CorrectionNetwork
from whenwhere.models.moment.decoding import SHORTLIST, best_indices
from whenwhere.models.moment.events import EventAdapter
from whenwhere.models.moment.inputs import CandidateSpans, Clip, PriorClip, PriorTokens, windows
from whenwhere.models.moment.interaction import StepScores
from whenwhere.models.moment.proposal import Proposal
from whenwhere.models.moment.temporal_map import WINDOW_STEPS, TemporalMap
from whenwhere.models.moment.terms import SpanScores
from whenwhere.pipeline.footage import Footage
from whenwhere.pipeline.learning import Labelled
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.pipeline.question import Question
from whenwhere.training.moment_examples import MomentExample
from whenwhere.training.moment_task import Encoded, MomentTask, padded_like

_TRUE_SPANS = 32
"""The candidates nearest the label are added to the prior's shortlist, so that the loss always sees the truth."""
_SHARPNESS = 15.0
"""The target distribution over spans is softmax(this × IoU)."""
_BATCH, _LONGEST_CROP = 64, 4 * WINDOW_STEPS


class Shortlisted(NamedTuple):
    """The prior on one example: [T] relevance, N candidates, their [N, 2] times and query-independent logits."""

    relevance: np.ndarray
    candidates: CandidateSpans
    spans: np.ndarray
    video_logits: np.ndarray


class CorrectionTask(MomentTask):
    network: CorrectionNetwork

    def __init__(self, model: CorrectedPrior) -> None:
        assert model.network
        super().__init__(MomentFinder(model.encoder, model), model.network)
        self.model, self._knows_absence = model, False
        self.shortlisted = lru_cache(maxsize=8192)(self._shortlisted)
        self._map = lru_cache(maxsize=4)(model.encode_video)
        self._features = lru_cache(maxsize=4)(
            lambda clip: VideoFeatures(clip.vectors, clip.edges, model.encoder, clip.structure)
        )

    def prior(self) -> dict[str, Any]:
        return self.model.prior.model_dump(mode="json")

    def weights(self) -> dict[str, np.ndarray]:
        return self.model.weights()

    def examples(self, rows: Sequence[Sample]) -> list[MomentExample]:
        self._knows_absence |= any(row.absent for row in rows)
        self.model.prepare([row.query for row in rows])
        return super().examples(rows)

    def clips(self, features: VideoFeatures, path: Path) -> list[Clip]:
        video = self._map(features)
        return [PriorClip.of(video, first, last) for first, last in pairwise(windows(len(video)))]

    def crop(self, features: VideoFeatures, whole: list[Clip], sentence: str, spans: Sequence[Span]) -> Clip:
        """Steps around the label or, with none, the prior's span. It falls anywhere, so position teaches nothing."""
        if len(whole) == 1:
            return whole[0]
        video = self._map(features)
        span = spans[0] if spans else video.seconds()[self._scores(video, self.tokens(sentence)).logits.argmax()]
        first, last = np.searchsorted(video.edges, span).clip(0, len(video)).tolist()
        length = min(len(video), _LONGEST_CROP, max(WINDOW_STEPS, 3 * (last - first) // 2))
        slack = max(0, length - (last - first) - 1)
        start = first - 1 - np.random.default_rng([first, *sentence.encode()]).integers(slack + 1)
        start = int(np.clip(start, 0, len(video) - length))
        return PriorClip.of(video, start, start + length)

    def tokens(self, sentence: str) -> PriorTokens:
        return self.model.tokens(sentence)

    def span_scores(self, example: MomentExample) -> SpanScores:
        """The prior's logits for every candidate span of an example, with the model's adapters."""
        return self._scores(self._map(self._features(example.clip)), example.phrase)

    def set_adapters(self, adapters: Sequence[QueryAdapter]) -> None:
        self.model.adapters[:] = adapters
        self.shortlisted.cache_clear()

    def set_events(self, events: Sequence[EventAdapter]) -> None:
        self.model.events[:] = events
        self.shortlisted.cache_clear()

    def labels(self, examples: Sequence[MomentExample]) -> list[Labelled]:
        return [
            Labelled.of(self._features(e.clip), e.phrase.text, span, e.absent) for e in examples for span in e.windows
        ]

    def best(self, example: MomentExample) -> Proposal:
        """Without the second stage, since an example holds no pictures."""
        footage, query = (
            Footage(example.video, self._features(example.clip), False),
            self.model.encode_text(example.phrase.text),
        )
        return self.finder.matches([footage], Question([query]), 0, 1, 0)[0].proposal

    def row_losses(self, examples: Sequence[MomentExample], scores: StepScores) -> dict[str, Tensor]:
        """The corrected score should call true moments matches, and known absences not."""
        if not self._knows_absence:
            return {}
        covered = [coverage(e.clip.edges, e.windows) for e in examples]
        asked = [self.model.encode_text(e.phrase.text) for e in examples]
        inside = [e.clip.vectors[c >= c.max() / 2] for c, e in zip(covered, examples, strict=True)]
        odds = [query.log_odds(vectors).mean() for query, vectors in zip(asked, inside, strict=True)]
        weights = padded_like(scores.weight, covered)
        added = (self.network.correction.presence(scores.fused)[..., 0] * weights).sum(1) / weights.sum(1).clamp(
            min=1e-6
        )
        truth = weights.new_tensor([not example.absent for example in examples])
        return {"presence": binary_cross_entropy_with_logits(weights.new_tensor(np.array(odds)) + added, truth)}

    def moment_losses(
        self, examples: Sequence[MomentExample], scores: StepScores, output: Encoded
    ) -> dict[str, Tensor]:
        return super().moment_losses(examples, scores, output) | {"span": self._span_loss(examples, scores, output)}

    def validate(self, examples: Sequence[MomentExample]) -> float:
        """The log-likelihood of the true spans, which is steadier than a recall."""
        total, examples = 0.0, [example for example in examples if not example.absent]
        for start in range(0, len(examples), _BATCH):
            output = self.forward(batch := examples[start : start + _BATCH])
            total -= len(batch) * self._span_loss(batch, self.network.interaction(*output), output).item()
        return float(total / max(1, len(examples)))

    @torch.no_grad()
    def corrected(self, examples: Sequence[MomentExample]) -> Iterator[tuple[Shortlisted, np.ndarray]]:
        """Each example's shortlist, and what the network adds to its logits."""
        for start in range(0, len(examples), _BATCH):
            listed = list(map(self.shortlisted, batch := examples[start : start + _BATCH]))
            added = np.zeros((len(batch), SHORTLIST + _TRUE_SPANS), np.float32)
            if not self.network.is_zero():
                output = self.forward(batch)
                added = self._corrections(batch, self.network.interaction(*output), output).cpu().numpy()
            yield from ((own, row[: len(own.spans)]) for own, row in zip(listed, added, strict=True))

    def _corrections(self, examples: Sequence[MomentExample], scores: StepScores, output: Encoded) -> Tensor:
        """[B, N]."""
        listed, head = [self.shortlisted(e) for e in examples], self.network.correction
        per_step = head.per_step(
            scores.fused, padded_like(scores.weight, [s.relevance for s in listed]), output.videos.mask
        )
        return head.per_span(per_step, output.sentences.mean(), [s.candidates for s in listed])

    def _span_loss(self, examples: Sequence[MomentExample], scores: StepScores, output: Encoded) -> Tensor:
        listed, device = [self.shortlisted(e) for e in examples], scores.fused.device
        logits = stack([s.candidates.logits for s in listed], device, -1e4) + self._corrections(
            examples, scores, output
        )
        ious = stack([e.ious(s.spans) for s, e in zip(listed, examples, strict=True)], device, -1e4)
        return cross_entropy(logits, (_SHARPNESS * ious).softmax(1))

    def _scores(self, video: TemporalMap, tokens: PriorTokens) -> SpanScores:
        return self.model.span_scores(video, self.model.encode_text(tokens.text))

    def _shortlisted(self, example: MomentExample) -> Shortlisted:
        scores = self.span_scores(example)
        chosen = best_indices(scores.logits, SHORTLIST)
        if example.windows:
            chosen = np.union1d(chosen, best_indices(example.ious(scores.video.seconds()), _TRUE_SPANS))
        candidates = CandidateSpans.of(scores, chosen)
        return Shortlisted(scores.relevance, candidates, scores.video.seconds(chosen), scores.video_logits[chosen])
