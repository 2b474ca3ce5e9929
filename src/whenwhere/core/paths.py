"""What a row's `video` can name, and how a folder tree is searched for such files."""

import logging
import os
import stat
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

log = logging.getLogger(__name__)

ARRAY_SUFFIXES = frozenset({".npy", ".npz"})
HDF5_SUFFIXES = frozenset({".h5", ".hdf5"})
PICTURE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
SUBTITLE_SUFFIXES = frozenset({".srt", ".vtt"})
VIDEO_SUFFIXES = frozenset(
    {".360", ".3g2", ".3gp", ".3gp2", ".3gpp", ".f4v", ".insv", ".m4v", ".mov", ".mp4", ".qt"}  # QuickTime's family
    | {".m2p", ".m2t", ".m2ts", ".mod", ".mpe", ".mpeg", ".mpg", ".mts", ".tod", ".ts", ".vob", ".vro"}  # MPEG systems
    | {".264", ".265", ".avc", ".h264", ".h265", ".hevc", ".m1v", ".m2v", ".mjpeg", ".mjpg", ".mpv"}  # No container
    | {".apng", ".asf", ".avi", ".dif", ".divx", ".dv", ".flv", ".gif", ".ivf", ".mkv", ".mxf", ".nut", ".ogm"}
    | {".ogv", ".rm", ".rmvb", ".webm", ".wmv", ".y4m"}
)
SYSTEM_FOLDERS = frozenset(
    {"$recycle.bin", "recycler", "system volume information", "lost+found", "__macosx"}
    | {"@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot"}
)
"""In lower case: where Windows, Linux, macOS, Synology and QNAP keep thumbnails, snapshots and deleted files."""
LIBRARY_FILES = CATALOGUE, LABELS, ARRAYS, LOCK = "library.sqlite", "labels.jsonl", "arrays", "writer.lock"


def hdf5_file(path: Path) -> Path | None:
    """The HDF5 file of a path such as `features.hdf5/KEY`."""
    return next((p for p in (path, *path.parents) if p.suffix.lower() in HDF5_SUFFIXES and p.is_file()), None)


def is_features(path: Path) -> bool:
    return path.suffix.lower() in ARRAY_SUFFIXES or hdf5_file(path) is not None


@dataclass
class LeftOut:
    """What a walk of a folder tree did not take, by path."""

    skipped: dict[str, str] = field(default_factory=dict)
    """The kind of each: a suffix, `hidden`, `system folder` or `link loop`."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """The error of each."""

    def announce(self) -> None:
        for error in self.unreadable.values():
            log.warning("Skipped: %s", error)
        if self.skipped:
            kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(self.skipped.values()).most_common())
            log.warning("Skipped as not footage: %s (--verbose lists them).", kinds)
            log.debug("In full: %s.", ", ".join(self.skipped))


def files_under(folder: Path, suffixes: frozenset[str], left_out: LeftOut | None = None) -> list[Path]:
    """The files of `walk`, in order."""
    return sorted(walk(folder, suffixes, left_out or LeftOut()))


def walk(top: Path, suffixes: frozenset[str], left_out: LeftOut) -> Iterator[Path]:
    """The files with these suffixes in a folder tree. Links are followed last, and no folder is entered twice."""
    waiting, seen = deque([top]), set()
    while waiting:
        folder = waiting.popleft()
        try:
            if (real := folder.resolve()) in seen:
                continue
            seen.add(real)
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            left_out.unreadable[str(folder)] = f"{folder} cannot be read: {error.strerror}."
            continue
        if any(entry.name == CATALOGUE for entry in entries):  # A library's features would count its videos twice.
            entries = [entry for entry in entries if entry.name not in LIBRARY_FILES]
        for entry in entries:
            path = folder / entry.name
            try:
                if entry.name.startswith("."):
                    left_out.skipped[str(path)] = "hidden"
                elif entry.name.lower() in SYSTEM_FOLDERS:
                    left_out.skipped[str(path)] = "system folder"
                elif entry.is_symlink() and stat.S_ISDIR(entry.stat().st_mode):  # A broken link raises.
                    if real.is_relative_to(path.resolve()) or top.resolve().is_relative_to(path.resolve()):
                        left_out.skipped[str(path)] = "link loop"
                    else:
                        waiting.append(path)
                elif entry.is_dir():
                    waiting.appendleft(path)
                elif path.suffix.lower() in suffixes and entry.is_file():
                    yield path
                else:
                    left_out.skipped[str(path)] = path.suffix.lower() or "without a suffix"
            except OSError as error:
                left_out.unreadable[str(path)] = f"{path} leads to nothing that can be read: {error.strerror}."
