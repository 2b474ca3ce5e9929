"""A library's list of kept moments. Like labels, they name a video by its contents."""

import json
import os
from dataclasses import dataclass, replace

from whenwhere.core.results import Region
from whenwhere.store.library import Library


@dataclass(frozen=True)
class Kept:
    id: int
    position: float
    """The list is in rising order of this."""
    digest: str
    video: str
    """Where the contents were when the moment was kept."""
    query: str
    start: float
    end: float
    score: float
    region: Region | None


def read_kept(library: Library) -> list[Kept]:
    rows = library.select(3, "SELECT * FROM kept ORDER BY position, id")
    return [
        Kept(number, position, digest, os.fsdecode(path), query, start, end, score, json.loads(region))
        for number, position, digest, path, query, start, end, score, region in rows
    ]


def add_kept(library: Library, kept: Kept) -> Kept:
    """Append a moment whose id is 0, or put a removed one back. If the list has it already, that one is returned."""
    library.upgrade()
    with library.database() as database:
        database.execute("BEGIN IMMEDIATE")
        same = "SELECT id, position FROM kept WHERE digest = ? AND query = ? AND start = ? AND end = ?"
        if twin := database.execute(same, (kept.digest, kept.query, kept.start, kept.end)).fetchone():
            return replace(kept, id=twin[0], position=twin[1])
        [last] = database.execute("SELECT COALESCE(MAX(position), 0) FROM kept").fetchone()
        position = kept.position if kept.id else last + 1
        row = kept.digest, os.fsencode(kept.video), kept.query, kept.start, kept.end, kept.score
        added = database.execute(
            "REPLACE INTO kept VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (kept.id or None, position, *row, json.dumps(kept.region)),
        )
    return replace(kept, id=added.lastrowid or 0, position=position)


def update_kept(library: Library, kept: Kept) -> None:
    """Save a kept moment's ends and position."""
    with library.database() as database:
        row = kept.start, kept.end, kept.position, kept.id
        database.execute("UPDATE kept SET start = ?, end = ?, position = ? WHERE id = ?", row)


def remove_kept(library: Library, kept: Kept) -> None:
    with library.database() as database:
        database.execute("DELETE FROM kept WHERE id = ?", (kept.id,))
