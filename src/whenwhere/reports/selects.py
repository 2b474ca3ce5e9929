"""A moment chosen for export."""

from pathlib import Path
from typing import NamedTuple

from whenwhere.core.results import Moment
from whenwhere.video.reader import open_video
from whenwhere.video.source import Video


class Select(NamedTuple):
    query: str
    moment: Moment
    path: Path

    @property
    def video(self) -> Video:
        return open_video(self.path)
