"""The learned correction to the prior's span logits. This is ours, and is exactly zero until trained."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from whenwhere.models.layers import stack, zeroed
from whenwhere.models.moment.inputs import TERMS, CandidateSpans

_LENGTH_BINS = 12
"""Overlapping bins of log length, from one second to over half an hour."""


class Correction(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.context = nn.Conv1d(width + 1, width, 5, padding=2)
        self.steps = nn.Sequential(nn.GELU(), nn.Dropout(dropout), zeroed(nn.Linear(width, 3)))
        self.lengths = zeroed(nn.Linear(width, _LENGTH_BINS))
        self.reweigh = zeroed(nn.Linear(TERMS, 1, bias=False))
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
