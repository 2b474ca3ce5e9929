"""The learned correction to the prior's span logits. This is ours, and is exactly zero until trained."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from whenwhere.models.layers import stack, zeroed
from whenwhere.models.moment.encoders import SentenceEncoder, Sequences, VideoEncoder
from whenwhere.models.moment.inputs import BOUNDARY_CUES, CandidateSpans, PriorClip, PriorTokens, windows
from whenwhere.models.moment.interaction import Interaction
from whenwhere.models.moment.network import MomentNetwork
from whenwhere.models.moment.settings import MomentSettings
from whenwhere.models.moment.terms import SpanScores

_LENGTH_BINS = 12
"""Overlapping bins of log length, from one second to over half an hour."""
_EVEN_MATCH = 2.0
"""The frozen match, in deviations above the bank's mean, at which a step starts as likely in as out."""


class CorrectionHead(nn.Module):
    def __init__(self, width: int, dropout: float, terms: int) -> None:
        super().__init__()
        self.context = nn.Conv1d(width + 1, width, 5, padding=2)
        self.steps = nn.Sequential(nn.GELU(), nn.Dropout(dropout), zeroed(nn.Linear(width, 3)))
        self.lengths = zeroed(nn.Linear(width, _LENGTH_BINS))
        self.reweigh = zeroed(nn.Linear(terms, 1, bias=False))
        self.presence = zeroed(nn.Linear(width, 1))
        """Adds to the log-odds of a match. It is trained only when some labels say that an event is absent."""

    def span_outputs(self) -> list[nn.Parameter]:
        """The parameters in which the correction of spans is linear."""
        return [*self.steps.parameters(), *self.lengths.parameters(), *self.reweigh.parameters()]

    def per_step(self, fused: Tensor, relevance: Tensor, mask: Tensor) -> Tensor:
        """[B, T, 3]: what starting at, ending at and lying on each step adds."""
        inputs = torch.cat([fused, relevance[..., None]], -1) * mask[..., None]
        return self.steps(self.context(inputs.mT).mT).float()

    def per_span(self, per_step: Tensor, sentence: Tensor, shortlists: Sequence[CandidateSpans]) -> Tensor:
        """[B, N], given `per_step` and each sentence's mean state, [B, D]."""
        first, last, seconds, terms = (
            stack([getattr(shortlist, name) for shortlist in shortlists], per_step.device, fill)
            for name, fill in [("first", 0), ("last", 1), ("seconds", 1), ("terms", 0)]
        )
        start, end, inside = per_step.unbind(-1)
        total = nn.functional.pad(inside.cumsum(1), (1, 0))
        steps = (total.gather(1, last) - total.gather(1, first)) / (last - first)
        bins = torch.arange(_LENGTH_BINS, device=per_step.device)
        nearness = (1 - (seconds.log2()[..., None] - bins).abs()).clamp(min=0)
        length = (nearness * self.lengths(sentence)[:, None]).sum(-1)
        return start.gather(1, first) + end.gather(1, last - 1) + steps + length + self.reweigh(terms)[..., 0]


class _PriorVideoEncoder(VideoEncoder):
    def extras(self, clips: Sequence[PriorClip], vectors: Tensor, position: Tensor) -> tuple[Tensor, Tensor]:
        cues = torch.cat([stack([clip.cues for clip in clips], vectors.device), position], -1)
        return cues, vectors / stack([clip.deviation for clip in clips], vectors.device, 1)[..., None]


class _PriorSentenceEncoder(SentenceEncoder):
    def frozen(self, phrases: Sequence[PriorTokens], states: Tensor) -> Tensor:
        return stack([phrase.direction for phrase in phrases], states.device)


class CorrectionNetwork(MomentNetwork):
    """The paper's network, started at the frozen encoder's match, with a head for a prior of `terms` terms."""

    def __init__(self, settings: MomentSettings, terms: int) -> None:
        video = _PriorVideoEncoder(settings, BOUNDARY_CUES)
        sentence = _PriorSentenceEncoder(settings, settings.word_width**0.5)  # The encoder's words are unit vectors.
        super().__init__(settings, video, sentence, Interaction(settings, -_EVEN_MATCH, zero=True))
        self.correction = CorrectionHead(settings.width, settings.dropout, terms)
        self.place()

    def keys(self, videos: Sequences) -> Tensor:
        return videos.frozen

    def probes(self, sentences: Sequences) -> Tensor:
        return sentences.frozen

    def is_zero(self) -> bool:
        """Whether it leaves every answer as the prior gives it."""
        return not any(p.any() for p in [*self.correction.span_outputs(), *self.correction.presence.parameters()])

    def run(self, scores: SpanScores, tokens: PriorTokens) -> NetworkPass | None:
        return None if self.is_zero() else NetworkPass(self, scores, tokens)


class NetworkPass:
    """The network on one video and one sentence. A window of the video is run only when a span touches it."""

    @torch.inference_mode()
    def __init__(self, network: CorrectionNetwork, scores: SpanScores, tokens: PriorTokens) -> None:
        self._network, self._scores, self._sentence = network, scores, network.sentence([tokens])
        self._edges, self._seen = windows(len(scores.video)), set[int]()
        self._per_step = self._sentence.states.new_zeros(1, len(scores.video), 3)
        self._presence = np.zeros(len(scores.video), np.float32)

    @torch.inference_mode()
    def correct(self, chosen: np.ndarray) -> np.ndarray:
        """What to add to the logits of these candidates."""
        spans = CandidateSpans.of(self._scores, chosen)
        self._run_windows(spans.first, spans.last)
        return self._network.correction.per_span(self._per_step, self._sentence.mean(), [spans])[0].cpu().numpy()

    def presence(self) -> np.ndarray:
        """[T], what to add to the log-odds that each step is a match."""
        if any(parameter.any() for parameter in self._network.correction.presence.parameters()):
            self._run_windows(np.array([0]), np.array([len(self._presence)]))
        return self._presence

    @torch.inference_mode()
    def _run_windows(self, first: np.ndarray, last: np.ndarray) -> None:
        network, scores, edges = self._network, self._scores, self._edges
        touched = ((first[:, None] < edges[1:]) & (last[:, None] > edges[:-1])).any(axis=0)
        for window in set(np.flatnonzero(touched).tolist()) - self._seen:
            self._seen.add(window)
            steps = slice(edges[window], edges[window + 1])
            video = network.video([PriorClip.of(scores.video, steps.start, steps.stop)])
            relevance = torch.tensor(scores.relevance[None, steps] - scores.relevance[steps].mean()).to(self._per_step)
            fused = network.interaction(video, self._sentence).fused
            self._per_step[:, steps] = network.correction.per_step(fused, relevance, video.mask)
            self._presence[steps] = network.correction.presence(fused)[0, :, 0].cpu().numpy()
