"""The labels that users give a library's moments. They follow a video's contents, wherever it is moved."""

import json
import os
from pathlib import Path
from typing import Any

from whenwhere.core.errors import InputError
from whenwhere.core.files import write_lines
from whenwhere.core.paths import LABELS
from whenwhere.core.spans import Span
from whenwhere.store.library import Entry, Library


def add_label(library: Library, entry: Entry, query: str, span: Span, absent: bool) -> int:
    """Save a label, in place of any earlier verdict on the same span. Returns how many the library has."""
    with library.database() as database:
        row = entry.digest, os.fsencode(entry.path), entry.duration, query, *span, absent
        database.execute("REPLACE INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)
    return write_labels(library)


def write_labels(library: Library) -> int:
    """Bring `labels.jsonl`, the labels as rows for `train`, up to date. Returns how many there are.

    Raises InputError if the file holds anything that we did not write.
    """
    now_at = "COALESCE((SELECT path FROM videos WHERE videos.digest = labels.digest), labels.path)"
    file = library.folder / LABELS
    with library.database() as database:
        database.execute("BEGIN IMMEDIATE")  # Two writers must not finish in the wrong order.
        labels = database.execute(
            f"SELECT {now_at}, duration, query, start, end, absent FROM labels ORDER BY id"
        ).fetchall()
        if not labels:
            return 0
        if file.exists() and not _holds_only(file, labels):
            raise InputError(
                f"{file} holds rows that whenwhere did not write, so it is left as it is. The library's own labels "
                "are saved: move that file away, and `index` will write them there."
            )
        write_lines(file, (json.dumps(_row(*label)) for label in labels))
    return len(labels)


def _row(path: bytes, duration: float, query: str, start: float, end: float, absent: bool) -> dict[str, Any]:
    verdict = {"absent": True, "segment": [start, end]} if absent else {"start": start, "end": end}
    return {"video": os.fsdecode(path), "query": query, **verdict, "duration": duration}


def _holds_only(file: Path, labels: list[Any]) -> bool:
    """Whether each row is one of these labels, whatever its verdict, duration and video's path were at the time."""
    ours = {
        json.dumps(_row(b"", 0, query, start, end, absent))
        for _, _, query, start, end, _ in labels
        for absent in (False, True)
    }
    try:
        rows = map(json.loads, file.read_bytes().splitlines())
        return all(json.dumps(row | {"video": "", "duration": 0}) in ours for row in rows)
    except (ValueError, TypeError):
        return False
