"""The paper's video encoder and sentence encoder."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from whenwhere.models.layers import ChannelDropout, mask_of, stack
from whenwhere.models.moment.inputs import Clip
from whenwhere.models.moment.settings import MomentSettings

_HARMONICS = 8
POSITION_CODES = 2 * _HARMONICS


class Sequences(NamedTuple):
    """Encoded videos or sentences."""

    states: Tensor
    """[B, T, D] or [B, L, D]."""
    mask: Tensor
    """[B, T] or [B, L], false on padding."""
    frozen: Tensor
    """[B, T, D'] or [B, D'], pretrained embeddings whose dot product is added to the scores. The paper's D' is 0."""

    def mean(self) -> Tensor:
        """[B, D]."""
        return (self.states * self.mask[..., None]).sum(1) / self.mask.sum(1, keepdim=True)

    def take(self, rows: Tensor | slice) -> Sequences:
        return Sequences(self.states[rows], self.mask[rows], self.frozen[rows])

    def pooled(self, steps: int) -> Sequences:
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

    def __init__(self, settings: MomentSettings, cues: int = 0) -> None:
        super().__init__()
        self.settings = settings
        self.drop, self.project = (
            ChannelDropout(settings.input_dropout),
            nn.Linear(settings.video_width, settings.width),
        )
        self.cues = nn.Linear(cues + POSITION_CODES, settings.width, bias=False)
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
        cues, frozen = self.extras(clips, vectors, position)
        project = self.project_target if clips[0].of_target else self.project
        projected = project(self.drop(vectors * vectors.shape[-1] ** 0.5))
        states = self.attention(projected + self.cues(cues), src_key_padding_mask=~mask)
        return Sequences(states, mask, frozen)

    def extras(self, clips: Sequence[Any], vectors: Tensor, position: Tensor) -> tuple[Tensor, Tensor]:
        """The cues that are added to each step's projection, and `Sequences.frozen`."""
        return position, vectors[..., :0]


class SentenceEncoder(nn.Module):
    """A bidirectional GRU over word vectors, which are first multiplied by `scale`."""

    def __init__(self, settings: MomentSettings, scale: float = 1) -> None:
        super().__init__()
        self.scale, self.drop = scale, ChannelDropout(settings.input_dropout)
        self.gru = nn.GRU(settings.word_width, settings.width // 2, batch_first=True, bidirectional=True)

    def forward(self, phrases: Sequence[Any]) -> Sequences:
        device = next(self.parameters()).device
        words = [phrase.words for phrase in phrases]
        lengths = torch.tensor([len(w) for w in words])
        packed = pack_padded_sequence(self.drop(stack(words, device) * self.scale), lengths, True, enforce_sorted=False)
        with torch.autocast(device.type, enabled=False):  # cuDNN would run it in float16, which needs loss scaling.
            states, _ = pad_packed_sequence(self.gru(packed)[0], batch_first=True)
        return Sequences(states, mask_of(words, device), self.frozen(phrases, states))

    def frozen(self, phrases: Sequence[Any], states: Tensor) -> Tensor:
        return states[:, 0, :0]
