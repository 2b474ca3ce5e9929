"""What the pretrained models share: parts that are converted when first used, after which the download can go."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from whenwhere.encoders.converted import is_intact, remove_folder
from whenwhere.encoders.hardware import device_name
from whenwhere.encoders.hub import local_files, model_files
from whenwhere.encoders.names import HUB_NAMES, TRANSCRIBERS
from whenwhere.encoders.runtime import Graph, Network, load_network

_DOWNLOAD = "download"


class Pretrained(ABC):
    parts: tuple[str, ...]
    """The folders that make up the converted model."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self._folder = name, folder
        self.identity = folder.name
        """Changes with the weights: the part of a cache key that stands for this model."""
        self.hub_name = (HUB_NAMES | TRANSCRIBERS).get(name, name)

    @abstractmethod
    def convert(self) -> None:
        """Download and convert every part, so that the model runs offline."""

    def is_ready(self) -> bool:
        """Whether it runs offline. It does not if its converted files are damaged."""
        parts = [self._folder / part for part in self.parts]
        if any(part.exists() and not is_intact(part) for part in parts):
            return False
        is_converted = device_name() == "cpu" and all(part.exists() for part in parts)
        return is_converted or any(
            local_files(self.hub_name, cache=cache) for cache in (None, self._folder / _DOWNLOAD)
        )

    @property
    def _source(self) -> Path:
        """The original files. A copy in the Hugging Face cache is used, and is never ours to delete."""
        return local_files(self.hub_name) or model_files(self.hub_name, cache=self._folder / _DOWNLOAD)

    def _load(self, part: str, build: Callable[[], Graph], int8: str = "") -> Network:
        """A part's network. A GPU runs the original weights, so it converts none and keeps the download."""
        network, download = load_network(self._folder / part, build, int8), self._folder / _DOWNLOAD
        if download.exists() and device_name() == "cpu" and all(is_intact(self._folder / p) for p in self.parts):
            vars(self).pop("_checkpoint", None)  # Windows does not delete a file that is mapped.
            with suppress(OSError):  # The next run tries again.
                remove_folder(download)
        return network
