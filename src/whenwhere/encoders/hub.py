"""Finding a pretrained model's files: in a local folder, in the Hugging Face cache, or by download."""

import json
import logging
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from whenwhere.core.errors import InputError
from whenwhere.encoders.names import REVISIONS

log = logging.getLogger(__name__)

OPEN_CLIP_WEIGHTS = "open_clip_model.safetensors"
# In order of preference. transformers opens the pickled one in torch's weights-only mode.
_WEIGHTS = ["model*.safetensors", OPEN_CLIP_WEIGHTS, "pytorch_model*.bin"]
_HUB_TIMEOUT_SECONDS = 5
_LONGEST_WAIT_SECONDS = 86_400
"""An `HF_HUB_ETAG_TIMEOUT` of years would overflow the HTTP client's timer."""


class ModelUnavailable(InputError):
    """A model is not on this machine and could not be downloaded."""


def model_files(source: str, weights: bool = True, cache: Path | None = None) -> Path:
    """The local folder `source`, or a download of the hub model of that name. A cached copy needs no network.

    Downloads go in the folder `cache`, by default the Hugging Face cache.
    """
    if folder := local_files(source, weights, cache):
        return folder
    from huggingface_hub import constants, model_info

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_SECONDS)
    try:
        # One short request, since a download retries for minutes when the hub cannot be reached.
        model_info(source, revision=REVISIONS.get(source), timeout=_HUB_TIMEOUT_SECONDS)
        log.info("Downloading %s from the Hugging Face hub.", source)
        return _snapshot(source, weights, cache, offline=False)
    except Exception as error:  # The client passes on the errors of whichever HTTP library it uses.
        reason = str(error).strip().partition("\n")[0] or repr(error)
        raise ModelUnavailable(
            f"The model {source} is not a folder and could not be downloaded ({reason}). "
            f"Check the name. On a connected machine, run `whenwhere fetch` and copy its cache here, "
            f"or run `hf download {source} --local-dir FOLDER` and give that folder in place of the name."
        ) from error


def load_pretrained(folder: Path, kind: str) -> Any:
    """The transformers model in a folder, in float32, if its `model_type` is `kind`."""
    import torch
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        if (found := json.loads((folder / "config.json").read_bytes()).get("model_type")) != kind:
            raise ValueError(f"its type is {found}")
        if not (folder / "tokenizer.json").exists():
            raise ValueError("it has no tokenizer.json")
        with torch.random.fork_rng(devices=[]):  # A first run must draw the same random numbers as later ones.
            options = {"dtype": torch.float32, "trust_remote_code": False, "attn_implementation": "sdpa"}
            return transformers.AutoModel.from_pretrained(folder, **options).eval()
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(
            f"{folder} cannot be loaded ({str(error)[:200]}). Name a model of type {kind} as transformers saves it."
        ) from error


def local_files(source: str, weights: bool = True, cache: Path | None = None) -> Path | None:
    """The folder of a model that is already on this machine."""
    if Path(source).is_dir():
        return Path(source)
    with suppress(OSError, ValueError):
        return _snapshot(source, weights, cache, offline=True)
    return None


def _snapshot(source: str, weights: bool, cache: Path | None, offline: bool) -> Path:
    from huggingface_hub import snapshot_download

    fetch = partial(
        snapshot_download, source, revision=REVISIONS.get(source), cache_dir=cache, local_files_only=offline
    )
    folder = Path(fetch(allow_patterns=["*.json", "*.txt"]))
    # A config with no `model_type` is timm's, and the `model.safetensors` beside it is the image tower alone.
    config = folder / "config.json"
    patterns = _WEIGHTS if config.exists() and "model_type" in json.loads(config.read_bytes()) else [OPEN_CLIP_WEIGHTS]
    for pattern in patterns if weights else [config.name]:
        if not offline or any(folder.glob(pattern)):
            fetch(allow_patterns=[pattern])  # Offline, this checks that no shard is missing.
        if any(folder.glob(pattern)):
            return folder
    raise FileNotFoundError("it holds no weights for transformers or OpenCLIP")
