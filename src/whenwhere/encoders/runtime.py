"""Running a frozen network on arrays: through OpenVINO on a CPU, through torch on a GPU.

A network is converted once and kept in the cache, after which the CPU path imports neither torch nor
transformers. OpenVINO picks bfloat16 only on processors that have it.
"""

import logging
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhere.encoders.converted import ensure_part
from whenwhere.encoders.hardware import VNNI_INT8, WEIGHTS_INT8, device_name, instruction_limit, torch_precision

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

Network = Callable[..., list[np.ndarray]]
_NETWORK = "network.xml"
_loading = Lock()
"""OpenVINO sets the locale to C while it loads, and two threads that do so at once leave it there."""


@dataclass(frozen=True)
class Graph:
    """A module that returns a tuple of tensors, with example inputs and their shapes (-1 where it varies)."""

    module: torch.nn.Module
    example: tuple[torch.Tensor, ...]
    shapes: list[list[int]]


def load_network(folder: Path, build: Callable[[], Graph], int8: str = "") -> Network:
    """The network that `build` makes, whose converted form is kept in `folder`, and any `int8` form beside that."""
    device = device_name()
    return _openvino_network(folder, build, int8) if device == "cpu" else torch_network(build().module, device)


def torch_network(module: torch.nn.Module, device: str) -> Network:
    import torch

    module, precision = module.eval().to(device), torch_precision(device)

    def run(*arrays: np.ndarray) -> list[np.ndarray]:
        mixed = torch.autocast(torch.device(device).type, precision, enabled=precision != torch.float32)
        with torch.inference_mode(), mixed:
            outputs = module(*(torch.tensor(array, device=device) for array in arrays))
        return [output.float().cpu().numpy() for output in outputs]

    return run


def _openvino_network(folder: Path, build: Callable[[], Graph], int8: str) -> Network:
    openvino = import_openvino()

    def convert(draft: Path) -> None:
        graph = build()
        log.info("Converting the model for this processor. This happens once.")
        with _loading, warnings.catch_warnings(action="ignore"):
            module = graph.module.eval()
            model = openvino.convert_model(module, example_input=graph.example, input=graph.shapes, dynamo=True)
            openvino.save_model(model, draft / _NETWORK)

    def quantised(draft: Path) -> None:
        from whenwhere.encoders.quantise import quantise, quantise_weights

        log.info("Quantising the model for this processor. This happens once.")
        with _loading:
            model = cpu_runtime().read_model(original)
            if int8 == WEIGHTS_INT8:
                quantise_weights(model)
            else:
                quantise(model, has_vnni=int8 == VNNI_INT8)
            openvino.save_model(model, draft / _NETWORK, compress_to_fp16=False)

    def load() -> Any:
        # Pinned threads would wait for the video decoder, and for any other process pinned to the same cores.
        # The compiled copy refers to the converted weights, and does not repeat them.
        options = {"CACHE_DIR": str(folder), "CACHE_MODE": "OPTIMIZE_SIZE", "ENABLE_CPU_PINNING": False}
        options["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 0  # With VNNI it would round the inputs of int8 weights too.
        with _loading:  # OpenVINO keeps a compiled copy for each spelling of the path.
            return cpu_runtime().compile_model(folder.resolve() / _NETWORK, "CPU", options)

    ensure_part(folder, convert)
    if int8:
        original, folder = folder / _NETWORK, folder.with_name(folder.name + int8)
        ensure_part(folder, quantised)
    loader = ThreadPoolExecutor(1)  # Loading takes half a second, during which the caller gets on.
    compiled = loader.submit(load)
    loader.shutdown(wait=False)

    def run(*arrays: np.ndarray) -> list[np.ndarray]:
        return list(compiled.result().create_infer_request().infer(arrays).to_tuple())

    return run


def cpu_runtime() -> Any:
    """OpenVINO's core. Under `ONEDNN_MAX_CPU_ISA` it would still pick bfloat16 on a capable processor, and fail."""
    core = import_openvino().Core()
    if instruction_limit().startswith(("SSE", "AVX2")):
        core.set_property("CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return core


def import_openvino() -> ModuleType:
    """OpenVINO, which on import reports usage to its makers unless its telemetry package is hidden."""
    modules: dict[str, Any] = sys.modules
    modules.setdefault("openvino_telemetry", None)
    import openvino

    return openvino
