"""A library's videos as a browser needs them."""

import io
import tempfile
import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from whenwhere.api.catalogue import Entry
from whenwhere.core.errors import InputError
from whenwhere.core.results import Moment
from whenwhere.core.transcript import Word
from whenwhere.reports.sheets import stills, within
from whenwhere.store.library import Library
from whenwhere.store.library_speech import LibrarySpeech
from whenwhere.video.folder import read_picture
from whenwhere.video.reader import open_video
from whenwhere.video.source import Frame, Video
from whenwhere.video.writer import write_video

MAX_SECONDS = 600
"""The longest preview, and the longest list of frame times."""
_PREVIEW_SIZE, _PREVIEWS_KEPT = (960, 540), 128
_LONGEST_HOLD_SECONDS = 0.5
"""A preview repeats a held frame this often, since browsers stall on frames that last many seconds."""
_NOMINAL_RATE = 25
"""The least rate that a preview states. It sets only how long the last frame lasts."""
_EXAMPLE_SIZE = (512, 512)
"""More than any encoder reads, and small enough for a browser's history."""


@dataclass(frozen=True)
class Playback:
    duration: float
    width: int
    height: int
    rate: float
    direct: bool
    """Browsers can play `media`. Otherwise play a `preview`."""


def playback(entry: Entry) -> Playback:
    video = open_video(entry.path)
    return Playback(video.duration, *video.size, video.rate, video.plays_in_browsers)


def frame_edges(entry: Entry, moment: Moment) -> list[float]:
    """When each frame that is on show during the moment starts, and when the last ends."""
    video = open_video(entry.path)
    shown = video.shown_in(*_checked(moment))
    return np.unique(np.append(video.times, video.duration)[shown.start : shown.stop + 1].round(3)).tolist()


def transcript_lines(library: Library, entry: Entry) -> list[tuple[Word, ...]]:
    """The words of each line of the stored transcript, if there is one."""
    stored = LibrarySpeech(library).transcript(entry.digest)
    return [stored.words[first:last] for first, last in stored.line_ranges()] if stored else []


def thumbnail(entry: Entry, moment: Moment) -> bytes:
    """A small JPEG from the middle of the moment."""
    stills(open_video(entry.path), moment, 1)[0].save(jpeg := io.BytesIO(), "JPEG")
    return jpeg.getvalue()


def example_picture(image: bytes) -> bytes:
    """A picture to search by, upright and reduced, as a JPEG."""
    picture = read_picture(io.BytesIO(image))
    picture.resize(within(picture.size, _EXAMPLE_SIZE)).save(jpeg := io.BytesIO(), "JPEG", quality=95)
    return jpeg.getvalue()


class Previews:
    """Stretches of video converted for browsers. The last few are kept, since a player asks for each many times."""

    def __init__(self) -> None:
        self._folder, self._listing = tempfile.TemporaryDirectory(prefix="whenwhere-"), threading.Lock()
        self._converting: OrderedDict[Path, threading.Lock] = OrderedDict()

    def file(self, entry: Entry, moment: Moment) -> Path:
        start, end = _checked(moment)
        file = Path(self._folder.name) / f"{entry.digest}-{start}-{end}.mp4"
        with self._listing:
            converting = self._converting.setdefault(file, threading.Lock())
            self._converting.move_to_end(file)
            if len(self._converting) > _PREVIEWS_KEPT:
                with suppress(OSError):  # Windows refuses while a player still reads it.
                    self._converting.popitem(last=False)[0].unlink()
        with converting:
            if not file.exists():
                _write_preview(open_video(entry.path), start, end, file)
        return file


def _write_preview(video: Video, start: float, end: float, file: Path) -> None:
    """Time zero is exactly `start`, and the file lasts until `end`, even where a frame is held across either."""
    edges = [start, *video.times[video.shown_in(start, end)][1:], end]
    times = np.concatenate([np.arange(a, b - 1e-4, _LONGEST_HOLD_SECONDS) for a, b in pairwise(edges)])
    rate = max(video.rate, _NOMINAL_RATE)
    times = np.append(times, end - 1 / rate) if end - times[-1] > 1.5 / rate else times
    # `start` may be a frame's time rounded down to the millisecond.
    frames = video.frames(np.maximum(times, start + 6e-4), within(video.size, _PREVIEW_SIZE))
    retimed = (Frame(seconds, frame.pixels) for seconds, frame in zip(times, frames, strict=True))
    write_video(file, retimed, rate, video.sound(start, end))


def _checked(moment: Moment) -> tuple[float, float]:
    if moment.end - moment.start > MAX_SECONDS:
        raise InputError(f"A stretch lasts up to {MAX_SECONDS} s. Ask for a shorter one.")
    return moment.start, moment.end
