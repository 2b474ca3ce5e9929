"""The paper's video encoder and sentence encoder."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from whenwhere.models.layers import ChannelDropout, mask_of, stack
from whenwhere.models.moment.inputs import CUES, Clip, TokenFeatures
from whenwhere.models.moment.settings import MomentSettings

_HARMONICS = 8


class Sequences(NamedTuple):
    """Encoded videos or sentences."""

    states: Tensor
    """[B, T, D] or [B, L, D]."""
    mask: Tensor
    """[B, T] or [B, L], false on padding."""
    frozen: Tensor
    """[B, T, D'] or [B, D']. The dot product of a step's with a sentence's is the prior's match of the two."""

    def mean(self) -> Tensor:
        """[B, D]."""
        return (self.states * self.mask[..., None]).sum(1) / self.mask.sum(1, keepdim=True)

    def take(self, rows: Tensor | slice) -> "Sequences":
        return Sequences(self.states[rows], self.mask[rows], self.frozen[rows])

    def pooled(self, steps: int) -> "Sequences":
        """Each video averaged into at most `steps` even bins of its own length. 0 changes nothing."""
        if not steps or self.mask.shape[1] <= steps:
            return self
        lengths = self.mask.sum(1, keepdim=True)
        index = torch.arange(self.mask.shape[1], device=self.mask.device)
        bins = index * lengths.clamp(max=steps) // lengths
        members = (bins[:, None] == index[:steps, None]) & self.mask[:, None]
        weights = members / members.sum(2, keepdim=True).clamp(min=1)
        return Sequences(weights @ self.states, members.any(2), weights @ self.frozen)


class VideoEncoder(nn.Module):
    """A projection, then self-attention over the steps."""

    def __init__(self, settings: MomentSettings) -> None:
        super().__init__()
        self.settings = settings
        self.drop, self.project = (
            ChannelDropout(settings.input_dropout),
            nn.Linear(settings.video_width, settings.width),
        )
        self.cues = nn.Linear(CUES + 2 * _HARMONICS, settings.width, bias=False)
        self.attention = nn.TransformerEncoderLayer(
            settings.width, settings.heads, 2 * settings.width, settings.dropout, batch_first=True
        )
        if settings.per_domain:
            self.project_target = nn.Linear(settings.target_width, settings.width)
        self.attention.self_attn.dropout = 0  # Dropping attention weights would rule out the fused kernel.

    def forward(self, clips: Sequence[Clip]) -> Sequences:
        device = self.cues.weight.device
        vectors, mask = stack([c.vectors for c in clips], device), mask_of([c.vectors for c in clips], device)
        fraction = (mask.cumsum(1) - 0.5) / mask.sum(1, keepdim=True)
        angles = fraction[..., None] * torch.pi * torch.arange(1, _HARMONICS + 1, device=device)
        position = torch.cat([angles.sin(), angles.cos()], -1) * self.settings.positions
        cues = torch.cat([stack([c.cues for c in clips], device), position], -1)
        project = self.project_target if clips[0].of_target else self.project
        projected = project(self.drop(vectors * vectors.shape[-1] ** 0.5))
        states = self.attention(projected + self.cues(cues), src_key_padding_mask=~mask)
        frozen = vectors / stack([c.spread for c in clips], device, 1)[..., None]
        return Sequences(states, mask, frozen if self.settings.prior else frozen[..., :0])


class SentenceEncoder(nn.Module):
    """A bidirectional GRU over word vectors."""

    def __init__(self, settings: MomentSettings) -> None:
        super().__init__()
        self.settings, self.drop = settings, ChannelDropout(settings.input_dropout)
        self.gru = nn.GRU(settings.word_width, settings.width // 2, batch_first=True, bidirectional=True)

    def forward(self, phrases: Sequence[TokenFeatures]) -> Sequences:
        device = next(self.parameters()).device
        words = [phrase.words for phrase in phrases]
        scale = words[0].shape[1] ** 0.5 if self.settings.prior else 1  # An encoder's words are unit vectors.
        lengths = torch.tensor([len(w) for w in words])
        packed = pack_padded_sequence(self.drop(stack(words, device) * scale), lengths, True, enforce_sorted=False)
        states, _ = pad_packed_sequence(self.gru(packed)[0], batch_first=True)
        return Sequences(states, mask_of(words, device), stack([p.direction for p in phrases], device))
