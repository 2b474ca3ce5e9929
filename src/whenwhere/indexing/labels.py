"""Moving labels from formats 1 and 2, whose clock began with the picture even where the sound began before it."""

from dataclasses import replace

from whenwhere.store.library import Library
from whenwhere.store.library_labels import change_labels, read_labels
from whenwhere.video.reader import open_video

_SAME_SECONDS = 0.05


def retime_labels(library: Library) -> None:
    """A label records its video's duration, which tells the clock that it was made on."""
    entries, moved = {entry.digest: entry for entry in library.entries()}, []
    for label in read_labels(library):
        entry = entries.get(label.digest)
        if not entry or entry.duration - label.duration < _SAME_SECONDS or not entry.is_current():
            continue
        if abs(label.duration + (lead := open_video(entry.path).lead) - entry.duration) < _SAME_SECONDS:
            start, end = round(label.start + lead, 3), round(label.end + lead, 3)
            moved.append(replace(label, duration=entry.duration, start=start, end=end))
    if moved:
        change_labels(library, moved, [label.id for label in moved])
