"""Checks that several verbs make of their arguments."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath
from whenwhere.core.paths import LABELS, PICTURE_SUFFIXES, hdf5_file
from whenwhere.core.results import Region

if TYPE_CHECKING:
    from whenwhere.pipeline.moments import Options

MAX_TOP = 1000
"""Each moment asked for is decoded and ranked, so this bounds the time of one question."""
_FOLDER_SUFFIXES = PICTURE_SUFFIXES | {".json", ".safetensors", ".sqlite"}
"""What is read from a folder that is one input: a video's frames, a model or a library."""


def path(value: StrPath) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"A path is needed here, not {type(value).__name__}.")
    return Path(value).expanduser()


def optional_path(value: StrPath | None) -> Path | None:
    return None if value is None else path(value)


def check_exists(footage: Path) -> None:
    """Refuse a wrong path before any model is loaded."""
    if not footage.exists() and not hdf5_file(footage):
        raise InputError(f"{footage} does not exist. Check the path.")


def chosen_top(top: int | None, usual: int, boxes: bool) -> int:
    """How many moments to give. Boxes are slow, so with them the default is one."""
    if top is None:
        return 1 if boxes else usual
    if not 1 <= top <= MAX_TOP:
        raise InputError(f"--top is {top}. Ask for 1 to {MAX_TOP} moments.")
    return top


def chosen_options(threshold: float, thorough: bool = False, fast: bool = False, every: bool = False) -> Options:
    from whenwhere.pipeline.moments import Options

    if not 0 < threshold < 1:
        raise InputError(f"--threshold is {threshold}. Give a score between 0 and 1, such as 0.3.")
    return Options(thorough, fast, every, threshold)


def chosen_region(region: Sequence[float] | None) -> Region | None:
    if region is None:
        return None
    if len(region) != 4 or not (0 <= region[0] < region[2] <= 1 and 0 <= region[1] < region[3] <= 1):
        raise InputError("Give the region as left, top, right, bottom, in fractions of the frame: 0.5 0 1 0.5.")
    return float(region[0]), float(region[1]), float(region[2]), float(region[3])


def new_file(value: StrPath, overwrite: bool, *inputs: Path) -> Path:
    """A path to write to. Call it before the work, so that a refusal costs nothing.

    Even with `overwrite` it is none of the `inputs`, by any name or link. An input may be a file, an entry of an
    HDF5 file, a folder of frames, a model or a library.
    """
    file = path(value)
    if file.is_dir():
        raise InputError(f"{file} is a folder. Name a file.")
    if file.exists() and any(file.samefile(held) for given in set(inputs) for held in _files_of(given)):
        raise InputError(f"{file} is the input itself. Name another file.")
    if os.path.lexists(file) and not overwrite:
        raise InputError(f"{file} already exists. Name another file, or pass --overwrite.")
    return file


def _files_of(given: Path) -> list[Path]:
    files = [hdf5_file(given) or given]
    with suppress(OSError):  # It is not a folder.
        files = [f for f in given.iterdir() if f.suffix.lower() in _FOLDER_SUFFIXES or f.name == LABELS]
    return list(filter(os.path.exists, files))
