"""The choice of device and precision."""

import os
import re
import shutil
from typing import TYPE_CHECKING

from whenwhere.core.errors import InputError

if TYPE_CHECKING:
    import torch


def device_name() -> str:
    """`WHENWHERE_DEVICE`, else `cuda` if torch can use it, else `cpu`. Imports torch only if there is a GPU."""
    asked = os.environ.get("WHENWHERE_DEVICE", "").strip().lower()
    if asked and not re.fullmatch(r"cpu|mps|cuda(:\d+)?", asked):
        raise InputError(f"WHENWHERE_DEVICE is {asked!r}. Set it to cpu, cuda, cuda:N or mps.")
    if asked in ("cpu", "mps") or not (asked or shutil.which("nvidia-smi")):
        return asked or "cpu"
    import torch

    if torch.cuda.is_available():
        return asked or "cuda"
    if asked:
        raise InputError(f"WHENWHERE_DEVICE is {asked}, but torch finds no GPU. Unset it to use the CPU.")
    return "cpu"


def torch_precision(device: str) -> "torch.dtype":
    """The fastest type that is safe for inference on the device."""
    import torch

    if device.startswith("cuda"):
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.float32
