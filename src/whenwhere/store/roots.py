"""Telling an unplugged drive from deleted files."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from whenwhere.core.paths import VIDEO_SUFFIXES, LeftOut, walk


class Roots:
    """A root or a linked folder is offline when it is gone or holds no video at all, as an empty mount point does."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = set(roots)
        self.is_online = cache(self._holds_a_video)
        self._is_in_offline = cache(self._lies_in_offline)

    def of(self, path: Path) -> Path | None:
        """The innermost root that holds the path."""
        return next((folder for folder in (path, *path.parents) if folder in self._roots), None)

    def is_offline(self, video: Path) -> bool:
        return self._is_in_offline(video.parent)

    def _lies_in_offline(self, folder: Path) -> bool:
        if folder in self._roots:
            return not self.is_online(folder)
        is_cut_off = os.path.islink(folder) and not self.is_online(folder)  # noqa: PTH114 (It never raises.)
        return folder != folder.parent and (is_cut_off or self._is_in_offline(folder.parent))

    def is_deleted(self, video: Path) -> bool:
        """Surely gone, and not merely on an offline drive or in a folder that may not be read."""
        try:
            video.stat()
        except FileNotFoundError, NotADirectoryError:
            return not self.is_offline(video)
        except OSError:
            pass
        return False

    @staticmethod
    def _holds_a_video(root: Path) -> bool:
        return any(walk(root, VIDEO_SUFFIXES, LeftOut()))
