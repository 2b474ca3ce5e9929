"""Stretches of video converted for browsers. The last few are kept, since a player asks for each many times."""

import tempfile
import threading
from pathlib import Path

from whenwhere.core.errors import InputError
from whenwhere.core.results import Moment
from whenwhere.reports.clips import save_clip
from whenwhere.reports.sheets import within
from whenwhere.store.library import Entry
from whenwhere.video.reader import open_video

MAX_SECONDS = 600
_SIZE, _KEPT = (960, 540), 32


class Previews:
    def __init__(self) -> None:
        self._folder, self._converting = tempfile.TemporaryDirectory(prefix="whenwhere-"), threading.Lock()

    def file(self, entry: Entry, moment: Moment) -> Path:
        if moment.end - moment.start > MAX_SECONDS:
            raise InputError(f"A preview lasts up to {MAX_SECONDS} s. Ask for a shorter stretch.")
        file = Path(self._folder.name) / f"{entry.digest}-{moment.start}-{moment.end}.mp4"
        with self._converting:
            if not file.exists():
                for old in sorted(file.parent.iterdir(), key=lambda kept: kept.stat().st_mtime)[:-_KEPT]:
                    old.unlink()
                video = open_video(entry.path)
                save_clip(video, moment, file, size=within(video.size, _SIZE))
        return file
