"""Opening footage by its path."""

from functools import lru_cache
from pathlib import Path

from whenwhere.core.errors import InputError
from whenwhere.video.source import Video


def open_video(path: Path) -> Video:
    """A video file or a folder of numbered pictures."""
    if path.is_dir():
        from whenwhere.video.folder import FrameFolder

        return FrameFolder(path)
    return _open_file(path, file_state(path))


def check_header(path: Path) -> None:
    """Refuse a file that is not a video, or is past the limits, without reading it all."""
    from whenwhere.video.container import open_container

    with open_container(path):
        pass


def file_state(path: Path) -> tuple[int, ...]:
    """Numbers that change whenever the file does, even if its size and modification time are put back."""
    if not path.is_file():
        raise InputError(f"{path} does not exist, or is not a file. Check the path.")
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@lru_cache(maxsize=8)
def _open_file(path: Path, state: tuple[int, ...]) -> Video:
    from whenwhere.video.file import VideoFile

    return VideoFile(path)
