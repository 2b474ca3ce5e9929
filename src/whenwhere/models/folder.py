"""A model on disk: a folder of safetensors and JSON. Nothing in it is pickled."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from whenwhere.core.errors import InputError
from whenwhere.core.files import staged

FORMAT_VERSION = 3
"""Format 2 added query adapters and a target projection. Format 3 added the prior. Formats 1 and 2 still open."""
CARD = "model.json"
_MOMENTS = "moments."


class Card(BaseModel):
    """`model.json`: what the model is, and how it was made."""

    format_version: int = FORMAT_VERSION
    task: Literal["moment", "tube"]
    preset: str
    encoder: str
    framing: str
    network: dict[str, Any]
    prior: dict[str, Any] | None = None
    """The prior that the weights correct, by name. None for a paper's network, and in formats 1 and 2."""
    moments: Card | None = None
    """The model that finds a tube model's moments. Its weights are in the same file. None is the untrained one."""
    training: dict[str, Any] = {}
    techniques: dict[str, dict[str, Any]] = {}
    data: dict[str, Any] = {}
    outcome: dict[str, Any] = {}
    run: str = ""
    """A hash of the settings and the data, by which the same run is known again."""
    weights: str = Field(default="", pattern=r"^[\w.-]*$")


def read_card(folder: Path) -> Card:
    try:
        fields = json.loads((folder / CARD).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was saved by a newer whenwhere (format {fields['format_version']}). Upgrade.")
        return Card.model_validate(fields)
    except FileNotFoundError, NotADirectoryError:
        raise InputError(f"{folder} holds no {CARD}. Name a folder that `train` or `adapt` finished.") from None
    except (IsADirectoryError, json.JSONDecodeError, UnicodeError, KeyError, TypeError, ValidationError) as error:
        raise InputError(
            f"{folder / CARD} is damaged, or is not whenwhere's. Restore it, or move it and train again."
        ) from error


def read_weights(folder: Path, card: Card) -> dict[str, np.ndarray]:
    """Those of the folder's model, or of its `moments`."""
    try:
        weights = load_file(folder / card.weights)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{folder / card.weights} is missing or damaged. Restore it, or train again.") from error
    inner = {name.removeprefix(_MOMENTS): weights.pop(name) for name in [*weights] if name.startswith(_MOMENTS)}
    return inner if inner and card.task == "moment" else weights


def with_moments(weights: dict[str, np.ndarray], moments: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return weights | {_MOMENTS + name: array for name, array in moments.items()}


def misfit(folder: Path) -> InputError:
    return InputError(f"The weights in {folder} do not fit its settings. Restore {CARD}, or the recipe's sizes.")


def pack_text(text: str) -> np.ndarray:
    """Text as an array, to be stored among the weights."""
    return np.frombuffer(text.encode(), np.uint8)


def unpack_text(array: np.ndarray) -> str:
    return array.tobytes().decode()


def write_model(folder: Path, card: Card, weights: dict[str, np.ndarray]) -> None:
    """The card names its weights and is written last, so a kill leaves the earlier model whole."""
    blob = save({name: np.require(array, requirements="C") for name, array in weights.items()})
    named = {"weights": _weights_name(hashlib.sha256(blob).hexdigest())}
    card = card.model_copy(update={**named, "moments": card.moments and card.moments.model_copy(update=named)})
    earlier = read_card(folder).weights if (folder / CARD).exists() else ""
    for name, contents in [(card.weights, blob), (CARD, card.model_dump_json(indent=2).encode())]:
        with staged(folder / name, durable=True) as draft:
            draft.write_bytes(contents)
    if earlier != card.weights and re.fullmatch(r"weights-[0-9a-f]{12}\.safetensors", earlier):
        (folder / earlier).unlink(missing_ok=True)


def has_whole_weights(folder: Path, card: Card) -> bool:
    if not (folder / card.weights).is_file():
        return False
    with (folder / card.weights).open("rb") as file:
        return card.weights == _weights_name(hashlib.file_digest(file, "sha256").hexdigest())


def _weights_name(sha256: str) -> str:
    return f"weights-{sha256[:12]}.safetensors"
