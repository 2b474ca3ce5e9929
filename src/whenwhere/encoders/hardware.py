"""The choice of device and precision."""

import logging
import os
import re
import shutil
from functools import cache
from typing import TYPE_CHECKING

from whenwhere.core.errors import InputError

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

VNNI_INT8, AVX2_INT8 = "-int8", "-int8-avx2"
"""What follows the name of a network that is quantised for processors with VNNI, and for those without."""
WEIGHTS_INT8 = "-int8-weights"
"""The same, for one whose weights alone are in int8."""


def device_name() -> str:
    """`WHENWHERE_DEVICE`, else `cuda` if torch can use it, else `cpu`. Imports torch only if there is a GPU."""
    asked = os.environ.get("WHENWHERE_DEVICE", "").strip().lower()
    if asked and not re.fullmatch(r"cpu|mps|cuda(:\d+)?", asked):
        raise InputError(f"WHENWHERE_DEVICE is {asked!r}. Set it to cpu, cuda, cuda:N or mps.")
    if asked in ("cpu", "mps") or not (asked or shutil.which("nvidia-smi")):
        return asked or "cpu"
    problem = _cuda_problem(asked or "cuda")
    if problem and asked:
        raise InputError(f"WHENWHERE_DEVICE is {asked}, but {problem}. Unset it to use the CPU.")
    return "cpu" if problem else asked or "cuda"


@cache
def _cuda_problem(device: str) -> str:
    """Why torch cannot run on the device, if it cannot."""
    import torch

    if not torch.cuda.is_available() or (torch.device(device).index or 0) >= torch.cuda.device_count():
        return "torch finds no such GPU"
    major, minor = torch.cuda.get_device_capability(device)
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))  # None on ROCm.
    # Machine code (sm) runs on later cards of the same major version, and PTX (compute) on all later cards.
    usable = ((int(a), int(b)) <= (major, minor) and (kind == "compute" or int(a) == major) for kind, a, b in builds)
    if not builds or any(usable):
        return ""
    problem = f"this build of torch has no kernels for the GPU (compute capability {major}.{minor})"
    log.warning("The GPU is not used: %s. Install one that has.", problem)
    return problem


def instruction_limit() -> str:
    """The newest instructions that OpenVINO may use, if the user has set a limit."""
    return os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper()


def int8_form() -> str:
    """`VNNI_INT8`, `AVX2_INT8`, or nothing if int8 would be no faster on the device. `WHENWHERE_INT8=0` says no."""
    import numkong

    capabilities, limit = numkong.get_capabilities(), instruction_limit()
    has_avx2 = capabilities.get("haswell") and limit not in ("SSE41", "AVX")
    if not has_avx2 or os.environ.get("WHENWHERE_INT8") == "0" or device_name() != "cpu":
        return ""
    has_vnni = any(map(capabilities.get, ("alder", "icelake"))) and limit not in ("AVX2", "AVX512_CORE")
    return VNNI_INT8 if has_vnni else AVX2_INT8


def torch_precision(device: str) -> torch.dtype:
    """The fastest type that is safe for inference on the device."""
    import torch

    if device.startswith("cuda"):
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.float32
