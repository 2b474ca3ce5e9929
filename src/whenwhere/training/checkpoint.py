"""Everything that a killed run needs to go on, in one safetensors file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from whenwhere.core.errors import InputError, WhenwhereError
from whenwhere.core.files import staged
from whenwhere.training.optimiser import Weights
from whenwhere.training.selection import Choice

CHECKPOINT = "checkpoint.safetensors"


@dataclass
class Progress:
    run: str
    """The run's fingerprint."""
    epoch: int = 0
    """Epochs finished."""
    choice: Choice = field(default_factory=Choice)
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    """(epoch, value) for each logged figure."""


def save_checkpoint(
    folder: Path, progress: Progress, modules: nn.Module, optimiser: torch.optim.Optimizer, kept: Weights
) -> None:
    tensors = {f"modules/{name}": tensor for name, tensor in modules.state_dict().items()}
    tensors |= {f"kept/{name}": tensor for name, tensor in kept.items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": tensor for name, tensor in state.items()}
    with staged(folder / CHECKPOINT, durable=True) as draft:
        # Copies on the CPU: on a GPU, a GRU's weights are views of one block, which safetensors refuses.
        tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        try:
            save_file(tensors, draft, {"progress": json.dumps(asdict(progress))})
        except SafetensorError as error:
            raise WhenwhereError(f"{folder / CHECKPOINT} cannot be written ({error}). Make room, and go on.") from error


def read_progress(folder: Path) -> Progress | None:
    if not (folder / CHECKPOINT).exists():
        return None
    try:
        with safe_open(folder / CHECKPOINT, "pt") as file:
            return TypeAdapter(Progress).validate_python(json.loads(file.metadata()["progress"]))
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder / CHECKPOINT} is damaged, or is not whenwhere's. Move it to start again.") from error


def restore_checkpoint(folder: Path, modules: nn.Module, optimiser: torch.optim.Optimizer) -> Weights:
    """Restore the modules and the optimiser. Returns the weights kept so far."""
    parts: dict[str, Weights] = {}
    for key, tensor in load_file(folder / CHECKPOINT).items():
        part, _, name = key.rpartition("/")
        parts.setdefault(part, {})[name] = tensor.clone()  # Windows cannot replace a file that is still mapped.
    modules.load_state_dict(parts.pop("modules"))
    kept = parts.pop("kept")
    state = {int(part.partition("/")[2]): tensors for part, tensors in parts.items()}
    optimiser.load_state_dict({"state": state, "param_groups": optimiser.state_dict()["param_groups"]})
    return kept
