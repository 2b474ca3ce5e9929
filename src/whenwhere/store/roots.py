"""Telling an unplugged drive from deleted files."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from whenwhere.core.paths import VIDEO_SUFFIXES


class Roots:
    """A root is offline when it is gone or holds no video at all, as an empty mount point does."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = set(roots)
        self.is_online = cache(self._holds_a_video)

    def of(self, path: Path) -> Path | None:
        """The innermost root that holds the path."""
        return next((folder for folder in (path, *path.parents) if folder in self._roots), None)

    def is_offline(self, video: Path) -> bool:
        root = self.of(video)
        return root is not None and not self.is_online(root)

    def is_deleted(self, video: Path) -> bool:
        """Surely gone, and not merely on an offline drive or in a folder that may not be read."""
        try:
            video.stat()
        except (FileNotFoundError, NotADirectoryError):
            return not self.is_offline(video)
        except OSError:
            pass
        return False

    @staticmethod
    def _holds_a_video(root: Path) -> bool:
        return any(Path(name).suffix.lower() in VIDEO_SUFFIXES for _, _, names in os.walk(root) for name in names)
