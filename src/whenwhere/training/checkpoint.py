"""Everything that a killed run needs to go on, in one safetensors file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from whenwhere.core.errors import InputError, WhenwhereError
from whenwhere.core.files import staged

CHECKPOINT = "checkpoint.safetensors"


@dataclass
class Progress:
    run: str
    epoch: int = 0
    """Epochs finished."""
    kept_epoch: int = 0
    kept_strength: float = 1.0
    kept_score: float | None = None
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    """(epoch, value) for each logged figure."""
    trials: list[dict[str, Any]] = field(default_factory=list)


def save_checkpoint(
    folder: Path, progress: Progress, modules: nn.Module, optimiser: torch.optim.Optimizer, kept: dict[str, Tensor]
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


def read_progress(folder: Path) -> dict[str, Any] | None:
    if not (folder / CHECKPOINT).exists():
        return None
    try:
        with safe_open(folder / CHECKPOINT, "pt") as file:
            return dict(json.loads(file.metadata()["progress"]))
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder / CHECKPOINT} is damaged, or is not whenwhere's. Move it to start again.") from error


def checkpoint_run(folder: Path) -> str | None:
    """The fingerprint of the run that left a checkpoint here."""
    return (read_progress(folder) or {}).get("run")


def restore_checkpoint(folder: Path, modules: nn.Module, optimiser: torch.optim.Optimizer) -> dict[str, Tensor]:
    """Restore the modules and the optimiser. Returns the weights kept so far."""
    parts: dict[str, dict[str, Tensor]] = {}
    for key, tensor in load_file(folder / CHECKPOINT).items():
        part, _, name = key.rpartition("/")
        parts.setdefault(part, {})[name] = tensor.clone()  # Windows cannot replace a file that is still mapped.
    modules.load_state_dict(parts.pop("modules"))
    kept = parts.pop("kept")
    state = {int(part.partition("/")[2]): tensors for part, tensors in parts.items()}
    optimiser.load_state_dict({"state": state, "param_groups": optimiser.state_dict()["param_groups"]})
    return kept
