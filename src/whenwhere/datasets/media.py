"""Finding the footage or features that a row names."""

from functools import cached_property
from pathlib import Path
from typing import Any

from whenwhere.core.errors import InputError
from whenwhere.core.paths import ARRAY_SUFFIXES, VIDEO_SUFFIXES, files_under, hdf5_file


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
    """Every video and feature file in a folder tree, or every entry of an HDF5 file."""
    if hdf5_file(root):
        with _archive(root) as archive:
            return [root / key for key in sorted(archive)]
    if not (files := files_under(root, VIDEO_SUFFIXES | ARRAY_SUFFIXES)):
        raise InputError(f"{root} holds no videos or feature files. Check the path.")
    return files
