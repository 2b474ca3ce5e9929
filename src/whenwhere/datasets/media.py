"""Finding the footage or features that a row names."""

import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from io import BufferedReader
from pathlib import Path
from typing import Any

from whenwhere.core.errors import InputError
from whenwhere.core.paths import ARRAY_SUFFIXES, VIDEO_SUFFIXES, LeftOut, files_under, hdf5_file

log = logging.getLogger(__name__)

_HEAD_BYTES = 2**16
"""Recorders cut footage into files of one size. This much of each tells most apart without reading them all."""


class Media:
    """A folder or an HDF5 file. Official annotations name videos by id, so a folder is searched for those."""

    def __init__(self, root: Path) -> None:
        if not root.exists():
            raise InputError(f"{root} does not exist. Name a folder of videos or features, or an HDF5 file.")
        self.root = root

    def locate(self, video: str) -> Path:
        """Where the video is, or else where it should have been."""
        path = self.root / video
        if path.exists() or hdf5_file(path):
            return path
        name = video.replace("\\", "/")
        if (self.root / name).exists() or "/" in name:
            return self.root / name
        matches = self._by_name.get(name.lower()) or self._by_name.get(_id(name), [])
        if len(matches) > 1:
            raise InputError(f"{video} may be {matches[0]} or {matches[1]}. Give its path, or a narrower --media.")
        return matches[0] if matches else path

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        names: dict[str, list[Path]] = {}
        for file in files_under(self.root, VIDEO_SUFFIXES | ARRAY_SUFFIXES):
            for name in {file.name.lower(), _id(file.name)}:
                names.setdefault(name, []).append(file)
        return names


def _id(name: str) -> str:
    """A file name without its extension, or the `v_` that only some copies of ActivityNet have."""
    known = Path(name).suffix.lower() in VIDEO_SUFFIXES | ARRAY_SUFFIXES
    return (Path(name).stem if known else name).removeprefix("v_")


def _archive(file: Path) -> Any:
    import h5py

    try:
        return h5py.File(file)
    except OSError as error:
        raise InputError(f"{file} cannot be read as HDF5 ({error}). Fetch it again.") from error


def exists(path: Path) -> bool:
    if file := hdf5_file(path):
        with _archive(file) as archive:
            return path.relative_to(file).as_posix() in archive
    return path.exists()


def list_media(root: Path) -> list[Path]:
    """Every distinct video and feature file in a folder tree, or every entry of an HDF5 file."""
    if hdf5_file(root):
        with _archive(root) as archive:
            return [root / key for key in sorted(archive)]
    files = files_under(root, VIDEO_SUFFIXES | ARRAY_SUFFIXES, left_out := LeftOut())
    left_out.skipped = {name: kind for name, kind in left_out.skipped.items() if Path(name).name != "features.json"}
    left_out.announce()
    if not files:
        raise InputError(f"{root} holds no videos or feature files. Check the path.")
    copies = {copy: first for first, *rest in _identical(files) for copy in rest}
    for copy, first in copies.items():
        log.warning("Skipped: %s is a copy of %s.", copy, first)
    return [file for file in files if file not in copies]


def _identical(files: list[Path]) -> list[list[Path]]:
    """The groups of files with the same contents, each in the order given."""
    keys: list[Callable[[BufferedReader], object]] = [
        lambda source: source.seek(0, os.SEEK_END),
        lambda source: hash(source.read(_HEAD_BYTES)),
        lambda source: hashlib.file_digest(source, "sha256").digest(),
    ]
    groups = [files]
    for key in keys:
        split: dict[object, list[Path]] = {}
        for number, group in enumerate(groups):
            for file in group:
                with suppress(OSError), file.open("rb") as source:  # Whoever reads it next reports the error.
                    split.setdefault((number, key(source)), []).append(file)
        groups = [group for group in split.values() if len(group) > 1]
    return groups
