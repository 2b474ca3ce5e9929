"""Layers and batching that moments and tubes share."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn


def zeroed[AnyModule: nn.Module](layer: AnyModule) -> AnyModule:
    """The layer, made to give zero until it is trained."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class ChannelDropout(nn.Dropout):
    """Drops the same channels of [B, T, D] at every step, since neighbouring steps would give them away."""

    def forward(self, sequences: Tensor) -> Tensor:
        return sequences * super().forward(torch.ones_like(sequences[:, :1])) if self.training else sequences


def stack(arrays: Sequence[np.ndarray], device: torch.device, fill: float = 0) -> Tensor:
    """[B, longest, ...], padded with `fill`. Floats become float32."""
    kind = np.float32 if arrays[0].dtype.kind == "f" else arrays[0].dtype
    padded = np.full((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), fill, kind)
    for row, array in zip(padded, arrays, strict=True):
        row[: len(array)] = array
    return torch.from_numpy(padded).to(device)


def mask_of(arrays: Sequence[np.ndarray], device: torch.device) -> Tensor:
    """[B, longest], true where `stack` put data."""
    return stack([np.ones(len(array), bool) for array in arrays], device)
