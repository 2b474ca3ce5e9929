"""The optimiser, its learning rate, and arithmetic on weights."""

import torch
from torch import Tensor, nn

from whenwhere.training.settings import TrainingSettings

Weights = dict[str, Tensor]


def make_optimiser(network: nn.Module, techniques: nn.Module, settings: TrainingSettings) -> torch.optim.Optimizer:
    """AdamW, which without weight decay is Adam."""
    groups: dict[float, list[nn.Parameter]] = {}
    for name, parameter in [*network.named_parameters(), *techniques.named_parameters("techniques")]:
        scale = next((scale for start, scale in settings.rate_scales.items() if name.startswith(start)), 1.0)
        if parameter.requires_grad:
            groups.setdefault(scale, []).append(parameter)
    listed = [{"params": parameters, "scale": scale} for scale, parameters in groups.items()]
    return torch.optim.AdamW(listed, settings.learning_rate, weight_decay=settings.weight_decay, fused=True)


def set_rate(optimiser: torch.optim.Optimizer, settings: TrainingSettings, step: int, steps: int) -> None:
    """The rate depends on the step's number alone, so neither resuming nor the process count can shift it."""
    rising = min(1, (step + 1) / max(1, settings.warmup * steps))
    falling = 1 - step / steps if settings.schedule == "linear" else 0.1 ** (step >= settings.drop_at * steps)
    for group in optimiser.param_groups:
        group["lr"] = settings.learning_rate * group["scale"] * rising * falling


@torch.no_grad()
def ema_update(average: nn.Module, network: nn.Module, momentum: float) -> None:
    """average ← momentum × average + (1 − momentum) × network."""
    for old, new in zip(average.parameters(), network.parameters(), strict=True):
        if new.requires_grad:
            old.lerp_(new, 1 - momentum)


def copy_weights(network: nn.Module) -> Weights:
    return {name: tensor.detach().to("cpu", copy=True) for name, tensor in network.state_dict().items()}


def interpolate(start: Weights, end: Weights, share: float) -> Weights:
    """start + share × (end − start). At 1, `start` is not read."""
    return {name: start[name].lerp(t, share) if share < 1 and t.is_floating_point() else t for name, t in end.items()}
