"""Small parts that STCAT's encoder and decoders share."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, relu

from whenwhere.models.tube.settings import TubeSettings

LOGIT_FLOOR = 1e-3  # Keeps the logit of a box at the frame's edge finite.
_LONGEST_PERIOD = 10000  # The transformer's (Vaswani et al., 2017), which imported checkpoints expect.


def sine_code(values: Tensor, channels: int) -> Tensor:
    """[...] to [..., channels], sines and cosines interleaved."""
    angles = values[..., None] / _LONGEST_PERIOD ** (torch.arange(0, channels, 2, device=values.device) / channels)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(-2)


def box_code(boxes: Tensor, width: int) -> Tensor:
    """[..., 4] (cx, cy, w, h) or [..., 2] (x, y) fractions to `width` / 2 channels each, y first."""
    order = [1, 0, 2, 3][: boxes.shape[-1]]
    return sine_code(2 * torch.pi * boxes[..., order], width // 2).flatten(-2)


def logit(fractions: Tensor) -> Tensor:
    return (fractions.clamp(min=LOGIT_FLOOR) / (1 - fractions).clamp(min=LOGIT_FLOOR)).log()


class Mlp(nn.Module):
    def __init__(self, *widths: int, drop: float = 0) -> None:
        super().__init__()
        self.layers, self.drop = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(widths)), drop

    def forward(self, inputs: Tensor) -> Tensor:
        for layer in self.layers[:-1]:
            inputs = dropout(relu(layer(inputs)), self.drop, self.training)
        return self.layers[-1](inputs)


class Layer(nn.Module):
    """The self-attention and the feed-forward block of a post-norm transformer layer."""

    def __init__(self, settings: TubeSettings) -> None:
        super().__init__()
        width, self.heads = settings.width, settings.heads
        self.self_attn = nn.MultiheadAttention(width, settings.heads, settings.dropout, batch_first=True)
        self.linear1, self.linear2 = nn.Linear(width, settings.feed_forward), nn.Linear(settings.feed_forward, width)
        self.norm1, self.drop = nn.LayerNorm(width), nn.Dropout(settings.dropout)

    def attend_to_self(
        self, states: Tensor, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, weights: bool = False
    ) -> tuple[Tensor, Tensor]:
        """The new states, and the attention averaged over heads. Without `weights` the fused kernel runs."""
        mixed, attention = self.self_attn(query, key, value, key_padding_mask=~mask, need_weights=weights)
        return self.norm1(states + self.drop(mixed)), attention

    def feed_forward(self, states: Tensor) -> Tensor:
        return states + self.drop(self.linear2(self.drop(relu(self.linear1(states)))))
