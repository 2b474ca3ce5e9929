"""Opening footage by its path."""

from functools import lru_cache
from pathlib import Path

from whenwhere.core.files import file_state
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


@lru_cache(maxsize=8)
def _open_file(path: Path, state: tuple[int, ...]) -> Video:
    from whenwhere.video.file import VideoFile

    return VideoFile(path)
