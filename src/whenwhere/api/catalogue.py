"""A library's videos as the page names them: by their contents, and with what has become of each file."""

import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from whenwhere.core.errors import InputError
from whenwhere.core.paths import CATALOGUE
from whenwhere.core.results import Moment
from whenwhere.store.library import Entry as Entry
from whenwhere.store.library import Library
from whenwhere.store.library_speech import LibrarySpeech
from whenwhere.store.roots import Roots

VideoId = int | str
"""A number, which holds only in one library and follows a path, or the SHA-256 of the contents."""
State = Literal["ready", "offline", "changed", "missing", "removed"]

PROBLEMS: dict[State, str] = {
    "offline": "is offline",
    "changed": "has changed since it was indexed",
    "missing": "has been moved or deleted",
    "removed": "is not in this library, or has been replaced",
}
_NAMED = 5
"""How many videos a message names before it counts the rest."""


class Unavailable(InputError):
    """What was asked for is not in the library, or its file cannot be read."""


@dataclass(frozen=True)
class Video:
    id: int
    digest: str
    video: str
    """The full path."""
    name: str
    """The path from its root."""
    duration: float
    state: State
    online: bool


@dataclass(frozen=True)
class Listing:
    folder: str
    encoder: str
    roots: dict[str, bool]
    """Whether each is online."""
    videos: list[Video]
    transcripts: int
    """How many of the contents have one."""


class Catalogue:
    """Make one for each request, since it remembers which roots are online."""

    def __init__(self, library: Library) -> None:
        self.library, self._listed = library, library.roots()
        self._roots = Roots(self._listed)

    def listing(self) -> Listing:
        roots = {printable(root): self._roots.is_online(root) for root in self._listed}
        videos = [self.describe(entry) for entry in self.library.entries()]
        transcripts = len(LibrarySpeech(self.library).encoders())
        return Listing(printable(self.library.folder.resolve()), self.library.encoder, roots, videos, transcripts)

    def describe(self, entry: Entry) -> Video:
        state, name = self.state(entry), self.name(entry.path)
        return Video(entry.id, entry.digest, printable(entry.path), name, entry.duration, state, state != "offline")

    def name(self, path: Path) -> str:
        """Among several roots, a name starts with that of its own."""
        root = self._roots.of(path)
        above = path.parent if root is None else root.parent if len(self._listed) > 1 else root
        return printable(path.relative_to(above).as_posix())

    def state(self, entry: Entry) -> State:
        if not entry.is_reachable():
            return "missing" if self._roots.is_deleted(entry.path) else "offline"
        with suppress(OSError):  # A recording that is still growing would be hashed again at every look.
            if entry.state and entry.path.stat().st_size != json.loads(entry.state)[0]:
                return "changed"
        return "ready" if entry.is_current() else "changed"

    def find(self, video: VideoId) -> Entry | None:
        """Of identical copies, one that can be read is preferred."""
        copies = self.library.entries("id = ?" if isinstance(video, int) else "digest = ?", video)
        return min(copies, key=lambda copy: self.state(copy) != "ready") if copies[1:] else next(iter(copies), None)

    def known(self, video: VideoId, name: str = "") -> Entry:
        if entry := self.find(video):
            return entry
        raise Unavailable(f"{name or f'Video {video}'} {PROBLEMS['removed']}.")

    def ready(self, video: VideoId, name: str = "") -> Entry:
        entry = self.known(video, name)
        if (state := self.state(entry)) != "ready":
            raise Unavailable(f"{self.name(entry.path)} {PROBLEMS[state]}.")
        return entry

    def stale(self, entries: Sequence[Entry]) -> dict[Entry, State]:
        """The videos that a search leaves out. Offline ones are searched."""
        return {entry: state for entry in entries if (state := self.state(entry)) in ("changed", "missing")}


def revision(library: Library) -> str:
    """Changes when the library's videos, labels or kept moments do."""
    status = (library.folder / CATALOGUE).stat()
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"


def videos_revision(library: Library) -> str:
    """Changes when the videos do, and is far cheaper than listing them."""
    [(videos,)] = library.select(1, "SELECT COALESCE(GROUP_CONCAT(id || digest || HEX(path)), '') FROM videos")
    return f"{zlib.crc32(bytes(library.folder) + videos.encode())}-{len(LibrarySpeech(library).encoders())}"


def moment_in(entry: Entry, start: float, end: float) -> Moment:
    """A span that a user chose, cut to the video's length."""
    start, end = round(start, 3), round(min(end, entry.duration), 3)
    if start >= entry.duration:
        raise InputError(f"{printable(entry.path.name)} lasts only {entry.duration:.1f} s.")
    if end <= start:
        raise InputError("A moment lasts a millisecond or more.")
    return Moment(str(entry.path), start, end, 0)


def listed(problems: Sequence[str]) -> str:
    more = len(problems) - _NAMED
    return "; ".join(problems[:_NAMED]) + (f"; and {more} more" if more > 0 else "")


def printable(text: str | Path) -> str:
    """File names need not be valid text, and JSON must be."""
    return str(text).encode(errors="replace").decode()
