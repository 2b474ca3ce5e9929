"""What a row's `video` can name."""

from pathlib import Path

ARRAY_SUFFIXES = frozenset({".npy", ".npz"})
HDF5_SUFFIXES = frozenset({".h5", ".hdf5"})
PICTURE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov"}
    | {".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv"}
)


def hdf5_file(path: Path) -> Path | None:
    """The HDF5 file of a path such as `features.hdf5/KEY`."""
    return next((p for p in (path, *path.parents) if p.suffix.lower() in HDF5_SUFFIXES and p.is_file()), None)


def is_features(path: Path) -> bool:
    return path.suffix.lower() in ARRAY_SUFFIXES or hdf5_file(path) is not None


def files_under(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    """The files of these kinds in a folder tree, in order. Hidden files and folders are left out."""
    found = (file for file in folder.rglob("*") if file.suffix.lower() in suffixes and file.is_file())
    return sorted(file for file in found if not any(p[0] == "." for p in file.relative_to(folder).parts))
