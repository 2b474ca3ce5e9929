"""Where a pretrained model's files are, and where its converted form is kept."""

import hashlib
import logging
import re
from pathlib import Path

from whenwhere.core.errors import InputError
from whenwhere.core.files import cache_root

log = logging.getLogger(__name__)

# In order of preference. transformers opens the pickled one in torch's weights-only mode.
_WEIGHTS = ["model*.safetensors", "open_clip_model.safetensors", "pytorch_model*.bin"]


def converted_folder(source: str) -> Path:
    """The cache folder for a hub name or a local folder. It changes when a local folder's files do."""
    state = source
    if Path(source).is_dir():
        state += str([(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in sorted(Path(source).iterdir())])
    readable = re.sub(r"\W+", "-", Path(source).name)
    return cache_root() / "models" / f"{readable}-{hashlib.sha256(state.encode()).hexdigest()[:12]}"


def converted_folders() -> list[Path]:
    return [folder.parent for folder in (cache_root() / "models").glob(f"*-{'[0-9a-f]' * 12}/vocabulary")]


def model_files(source: str, weights: bool = True) -> Path:
    """The local folder `source`, or a download of the hub model of that name. A cached copy needs no network."""
    if Path(source).is_dir():
        return Path(source)
    from huggingface_hub import snapshot_download

    problem: Exception | str = "it holds no weights"
    for offline in (True, False):
        if not offline:
            log.info("Downloading %s from the Hugging Face hub.", source)
        for wanted in _WEIGHTS if weights else ["config.json"]:
            try:
                patterns = ["*.json", "*.txt", wanted]
                folder = Path(snapshot_download(source, allow_patterns=patterns, local_files_only=offline))
            except Exception as error:  # The client passes on the errors of whichever HTTP library it uses.
                problem = error
                if offline:
                    continue
                break
            if any(folder.glob(wanted)):
                return folder
    raise InputError(
        f"The model {source} is not a folder and could not be downloaded ({str(problem).splitlines()[0]}). "
        f"Check the name, or run `hf download {source} --local-dir FOLDER` on a connected machine "
        "and give that folder in place of the name."
    )
