"""STCAT's cross-modal encoder and template generator (supplement, Eqs. 1–5)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from whenwhere.models.tube.blocks import Layer, sine_code
from whenwhere.models.tube.settings import TubeSettings


class Tokens(NamedTuple):
    """B clips of T frames with N visual tokens each, and their sentences. Masks are false on padding."""

    visual: Tensor
    """[B, T, N, D]."""
    position: Tensor
    """[B, T, N, D], or [B, 1, N, D] when every frame has the same."""
    visual_mask: Tensor
    """[B, N]."""
    frame_mask: Tensor
    """[B, T]."""
    words: Tensor
    """[B, L, D]."""
    word_mask: Tensor


class Memory(NamedTuple):
    """What the encoder leaves for the decoders."""

    tokens: Tensor
    """[B, T, N + L, D]."""
    position: Tensor
    mask: Tensor
    """[B, N + L]."""
    frames: Tensor
    """[B, T, D]."""
    frame_mask: Tensor
    video: Tensor
    """[B, D]."""


class EncoderLayer(Layer):
    def __init__(self, settings: TubeSettings) -> None:
        super().__init__(settings)
        self.norm2 = nn.LayerNorm(settings.width)

    def forward(self, states: Tensor, position: Tensor, mask: Tensor) -> Tensor:
        placed = states + position
        return self.norm2(self.feed_forward(self.attend_to_self(states, placed, placed, states, mask)[0]))


class CrossModalEncoder(nn.Module):
    """Blocks of attention within each frame (Eq. 1), then over the frames' summary tokens (Eq. 2)."""

    def __init__(self, settings: TubeSettings) -> None:
        super().__init__()
        self.spatial_layers = nn.ModuleList(EncoderLayer(settings) for _ in range(settings.layers))
        self.temporal_layers = nn.ModuleList(EncoderLayer(settings) for _ in range(settings.layers))
        self.frame_cls, self.video_cls, self.local_pos_embed = (nn.Embedding(1, settings.width) for _ in range(3))

    def forward(self, tokens: Tokens) -> Memory:
        batch, frames, _, width = tokens.visual.shape
        words = tokens.words[:, None].expand(-1, frames, -1, -1)
        position = torch.cat([tokens.position.expand_as(tokens.visual), torch.zeros_like(words)], 2)
        mask = torch.cat([tokens.visual_mask, tokens.word_mask], 1)

        # Only real frames go through the spatial layers, as one batch.
        real = tokens.frame_mask
        states = torch.cat([tokens.visual, words], 2)[real]
        summaries = self.frame_cls.weight.expand(len(states), -1)
        placed = torch.cat([self.local_pos_embed.weight.expand(len(states), 1, -1), position[real]], 1)
        spatial_mask = _with_summary(mask)[:, None].expand(-1, frames, -1)[real]
        video = self.video_cls.weight.expand(batch, -1)
        time = sine_code(torch.arange(frames + 1, device=mask.device), width)
        for spatial, temporal in zip(self.spatial_layers, self.temporal_layers, strict=True):
            joint = spatial(torch.cat([summaries[:, None], states], 1), placed, spatial_mask)
            over_time = temporal(torch.cat([video[:, None], _padded(joint[:, 0], real)], 1), time, _with_summary(real))
            states, video, summaries = joint[:, 1:], over_time[:, 0], over_time[:, 1:][real]
        return Memory(_padded(states, real), position, mask, _padded(summaries, real), real, video)


def _with_summary(mask: Tensor) -> Tensor:
    return nn.functional.pad(mask, (1, 0), value=True)


def _padded(rows: Tensor, mask: Tensor) -> Tensor:
    """[B, T, ...] from the rows of the real frames."""
    return rows.new_zeros(*mask.shape, *rows.shape[1:]).index_put((mask,), rows)


class TemplateGenerator(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.content_proj, self.gamma_proj, self.beta_proj = (nn.Linear(width, width) for _ in range(3))
        self.anchor_proj = nn.Linear(width, 4)

    def forward(self, memory: Memory) -> tuple[Tensor, Tensor]:
        """The content term, [B, 1, D] (Eq. 3), and the logit of each frame's anchor, [B, T, 4] (Eqs. 4–5)."""
        video = memory.video[:, None]
        modulated = self.gamma_proj(video).tanh() * memory.frames + self.beta_proj(video).tanh()
        return self.content_proj(video), self.anchor_proj(modulated).float()
