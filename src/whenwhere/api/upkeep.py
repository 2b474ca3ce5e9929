"""Checking an installation, fetching its models, and clearing its cache."""

import logging
import platform
import shutil
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from whenwhere.core.cache import Cache, clear_features
from whenwhere.core.errors import InputError
from whenwhere.core.files import cache_root
from whenwhere.encoders.converted import converted_folder, converted_folders, remove_folder
from whenwhere.encoders.detector import DEFAULT_DETECTOR, DETECTORS, load_detector
from whenwhere.encoders.dual import load_encoder
from whenwhere.encoders.hardware import device_name, int8_form, torch_precision
from whenwhere.encoders.names import DEFAULT_TRANSCRIBER, HUB_NAMES, TRANSCRIBERS
from whenwhere.encoders.pretrained import Pretrained
from whenwhere.encoders.runtime import cpu_runtime
from whenwhere.encoders.sentences import load_sentence_encoder
from whenwhere.encoders.whisper import load_transcriber
from whenwhere.models.moment.bank import bank_vectors

log = logging.getLogger(__name__)

_USUAL_MODELS = (*HUB_NAMES, DEFAULT_DETECTOR, DEFAULT_TRANSCRIBER, "sentences")
_DECODERS = {"H.264": "h264", "HEVC": "hevc", "VP9": "vp9", "AV1": "libdav1d", "MPEG-2": "mpeg2video"}
_DECODERS |= {"MPEG-4": "mpeg4", "ProRes": "prores", "DNxHR": "dnxhd", "GIF": "gif"}
_ENCODERS = {"writing H.264": "libx264", "writing AAC": "aac"}


@dataclass(frozen=True)
class Diagnosis:
    versions: dict[str, str]
    device: str
    precision: str
    codecs: dict[str, bool]
    models: dict[str, bool]
    """Whether each is ready to run offline. One whose converted files are damaged is not."""
    cache: str
    cache_gb: dict[str, float]
    """Of `features`, their `cap`, converted `models`, and the disk's `free` space."""


def doctor() -> Diagnosis:
    """The device, the codecs, the models and the cache. Nothing is downloaded."""
    import av

    if (device := device_name()) == "cpu":
        core = cpu_runtime()
        name = core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        precision = core.get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
        precision += ", and int8 for the default encoders" * bool(int8_form())
    else:
        import torch

        name = torch.cuda.get_device_name(device) if device.startswith("cuda") else platform.machine()
        precision = str(torch_precision(device)).removeprefix("torch.")

    cache, packages = Cache(), ("whenwhere", "torch", "openvino", "transformers", "av")
    sizes = {
        "features": cache.size(),
        "cap": cache.cap_bytes,
        "models": sum(map(_size, converted_folders())),
        "free": shutil.disk_usage(cache.folder).free,
    }
    return Diagnosis(
        {"python": platform.python_version()} | {package: version(package) for package in packages},
        f"{device} ({name})",
        precision,
        {label: codec in av.codecs_available for label, codec in (_DECODERS | _ENCODERS).items()},
        {name: model.is_ready() for name, model in _named_models().items()},
        str(cache_root()),
        {label: round(size / 1e9, 2) for label, size in sizes.items()},
    )


def fetch(*models: str) -> dict[str, int]:
    """Download and convert models, for use offline: by default, all that the commands use unless told otherwise.

    The names are those that `doctor` lists. Returns the bytes that each takes in the cache.
    """
    known = _named_models()
    if unknown := [name for name in models if name not in known]:
        raise InputError(f"There is no model called {unknown[0]}. Name any of {', '.join(known)}.")
    sizes = {}
    for name in dict.fromkeys(models or [name for name in _USUAL_MODELS if name in known]):
        log.info("Preparing %s.", name)
        (model := known.pop(name)).convert()
        if name in HUB_NAMES:
            bank_vectors(load_encoder(name))
        sizes[name] = _size(converted_folder(model.hub_name))
    return sizes


def _named_models() -> dict[str, Pretrained]:
    models: dict[str, Pretrained] = {name: load_encoder(name) for name in HUB_NAMES}
    models |= {name: load_detector(name) for name in DETECTORS}
    models |= {name: load_transcriber(name) for name in TRANSCRIBERS}
    return models | ({"sentences": encoder} if (encoder := load_sentence_encoder()) else {})


def _size(folder: Path) -> int:
    return sum(file.lstat().st_size for file in folder.rglob("*"))


def clear_cache(*, models: bool = False) -> int:
    """Delete the cached features, and with `models` the converted models. Returns the bytes freed."""
    freed = clear_features()
    for folder in converted_folders() if models else []:
        freed += _size(folder)
        remove_folder(folder)
    return freed
