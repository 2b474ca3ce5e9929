"""Checking an installation, and clearing its cache."""

import platform
import shutil
from dataclasses import dataclass
from importlib.metadata import version

from whenwhere.core.files import cache_root
from whenwhere.encoders.converted import converted_folder, converted_folders, is_intact, remove_folder
from whenwhere.encoders.detector import DETECTORS
from whenwhere.encoders.hardware import device_name, torch_precision
from whenwhere.encoders.hub import local_files
from whenwhere.encoders.names import HUB_NAMES
from whenwhere.encoders.runtime import cpu_runtime
from whenwhere.store.cache import Cache, clear_features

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
    else:
        import torch

        name = torch.cuda.get_device_name(device) if device.startswith("cuda") else platform.machine()
        precision = str(torch_precision(device)).removeprefix("torch.")

    def is_ready(source: str) -> bool:
        parts = [converted_folder(source) / part for part in ("image", "text", "vocabulary")]
        if any(part.exists() and not is_intact(part) for part in parts):
            return False
        return (device == "cpu" and all(part.exists() for part in parts)) or local_files(source) is not None

    cache, packages = Cache(), ("whenwhere", "torch", "openvino", "transformers", "av")
    sizes = {
        "features": cache.size(),
        "cap": cache.cap_bytes,
        "models": sum(file.stat().st_size for folder in converted_folders() for file in folder.rglob("*")),
        "free": shutil.disk_usage(cache.folder).free,
    }
    return Diagnosis(
        {"python": platform.python_version()} | {package: version(package) for package in packages},
        f"{device} ({name})",
        precision,
        {label: codec in av.codecs_available for label, codec in (_DECODERS | _ENCODERS).items()},
        {short: is_ready(source) for short, source in (HUB_NAMES | DETECTORS).items()},
        str(cache_root()),
        {label: round(size / 1e9, 2) for label, size in sizes.items()},
    )


def clear_cache(*, models: bool = False) -> int:
    """Delete the cached features, and with `models` the converted models. Returns the bytes freed."""
    freed = clear_features()
    for folder in converted_folders() if models else []:
        freed += sum(file.stat().st_size for file in folder.rglob("*"))
        remove_folder(folder)
    return freed
