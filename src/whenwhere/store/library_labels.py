"""The labels that users give a library's moments. They follow a video's contents, wherever it is moved."""

import json
import os
import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from whenwhere.core.errors import InputError
from whenwhere.core.files import write_lines
from whenwhere.core.paths import LABELS
from whenwhere.core.spans import Span
from whenwhere.store.library import Entry, Library

SAME_EVENT = 0.5
"""Two spans are taken for one event when they share this much of the shorter."""


@dataclass(frozen=True)
class Label:
    """The sentence describes the span, or is `absent` from it."""

    id: int
    digest: str
    video: str
    """Where the contents are now, or else where they were when labelled."""
    duration: float
    query: str
    start: float
    end: float
    absent: bool

    def is_about(self, sentence: str) -> bool:
        return self.query.casefold() == sentence.casefold()

    def overlap(self, start: float, end: float) -> float:
        return max(0, min(self.end, end) - max(self.start, start))

    def is_same_event(self, start: float, end: float) -> bool:
        return self.overlap(start, end) >= SAME_EVENT * min(end - start, self.end - self.start)

    def covers(self, start: float, end: float) -> bool:
        return self.overlap(start, end) >= SAME_EVENT * (end - start)

    def outside(self, start: float, end: float) -> list[Span]:
        """The parts of a span that lie before and after this label."""
        return [(a, b) for a, b in [(start, min(end, self.start)), (max(start, self.end), end)] if a < b]


class Change(NamedTuple):
    added: list[Label]
    removed: list[Label]


def read_labels(library: Library) -> list[Label]:
    """Oldest first."""
    with library.database() as database:
        return _read(database)


def new_label(entry: Entry, query: str, span: Span, absent: bool) -> Label:
    return Label(0, entry.digest, str(entry.path), entry.duration, query, *span, absent)


def add_label(library: Library, entry: Entry, query: str, span: Span, absent: bool) -> int:
    """Save one label. Returns how many the library has."""
    change_labels(library, [new_label(entry, query, span, absent)])
    return len(read_labels(library))


def change_labels(library: Library, add: Sequence[Label] = (), remove: Collection[int] = ()) -> Change:
    """Remove labels by id, then add others, each in place of those that it repeats or contradicts."""
    with library.database() as database:
        database.execute("BEGIN IMMEDIATE")
        before = _read(database)
        after = [label for label in before if label.id not in remove]
        for new in add:
            after = [*(left for old in after for left in _remainder(old, new)), replace(new, id=0)]
        staying = {label.id for label in after}
        if removed := [label for label in before if label.id not in staying]:
            # Before the commit, so that even after a kill the file holds no row that is unknown to the catalogue.
            _rewrite(library, database, [label for label in after if label.id], before)
        database.executemany("DELETE FROM labels WHERE id = ?", [(label.id,) for label in removed])
        added = [_insert(database, label) for label in after if not label.id]
    write_labels(library)
    return Change(added, removed)


def _remainder(old: Label, new: Label) -> list[Label]:
    """What stays of an older label. One that the newer contradicts only at its edge is trimmed."""
    if old.digest != new.digest or not old.is_about(new.query) or not new.overlap(old.start, old.end):
        return [old]
    replaces = new.covers if old.absent and new.absent else new.is_same_event
    if replaces(old.start, old.end):
        return []
    if old.absent == new.absent:
        return [old]
    return [replace(old, id=0, start=start, end=end) for start, end in new.outside(old.start, old.end)]


def write_labels(library: Library) -> None:
    """Bring `labels.jsonl`, the labels as rows for `train`, up to date.

    Raises InputError if the file holds anything that we did not write.
    """
    with library.database() as database:
        database.execute("BEGIN IMMEDIATE")  # Two writers must not finish in the wrong order.
        if (labels := _read(database)) and not _rewrite(library, database, labels, labels):
            raise InputError(
                f"{library.folder / LABELS} holds rows that whenwhere did not write, so it is left as it is. The "
                "library's own labels are saved: move that file away, and `index` will write them there."
            )


def _read(database: sqlite3.Connection) -> list[Label]:
    now_at = "COALESCE((SELECT path FROM videos WHERE videos.digest = labels.digest), labels.path)"
    rows = database.execute(f"SELECT id, digest, {now_at}, duration, query, start, end, absent FROM labels ORDER BY id")
    return [
        Label(number, digest, os.fsdecode(path), duration, query, start, end, bool(absent))
        for number, digest, path, duration, query, start, end, absent in rows
    ]


def _insert(database: sqlite3.Connection, label: Label) -> Label:
    row = label.digest, os.fsencode(label.video), label.duration, label.query, label.start, label.end, label.absent
    return replace(
        label, id=database.execute("REPLACE INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0
    )


def _rewrite(library: Library, database: sqlite3.Connection, labels: list[Label], known: list[Label]) -> bool:
    """Write the file, unless it holds a row that is not `known`. Labels of replaced contents are omitted."""
    file = library.folder / LABELS
    if file.exists() and not _holds_only(file, known):
        return False
    digests = {os.fsdecode(path): digest for path, digest in database.execute("SELECT path, digest FROM videos")}
    if rows := [_row(label) for label in labels if digests.get(label.video, label.digest) == label.digest]:
        write_lines(file, map(json.dumps, rows))
    else:
        file.unlink(missing_ok=True)
    return True


def _row(label: Label) -> dict[str, Any]:
    span = float(label.start), float(label.end)
    verdict = {"absent": True, "segment": span} if label.absent else {"start": span[0], "end": span[1]}
    return {"video": label.video, "query": label.query, **verdict, "duration": label.duration}


def _holds_only(file: Path, labels: list[Label]) -> bool:
    """Whether each row is one of these labels, whatever its verdict, duration and video's path were at the time."""
    blank = {"video": "", "duration": 0}
    ours = {json.dumps(_row(replace(label, absent=absent)) | blank) for label in labels for absent in (False, True)}
    try:
        return all(json.dumps(json.loads(row) | blank) in ours for row in file.read_bytes().splitlines())
    except ValueError, TypeError:
        return False
