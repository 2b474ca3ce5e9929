"""The labels that users give a library's moments. They follow a video's contents, wherever it is moved."""

import json
import os

from whenwhere.core.files import write_lines
from whenwhere.core.spans import Span
from whenwhere.store.library import Entry, Library

LABELS = "labels.jsonl"


def add_label(library: Library, entry: Entry, query: str, span: Span, absent: bool) -> int:
    """Save a label, in place of any earlier verdict on the same span. Returns how many the library has."""
    with library.database() as database:
        row = entry.digest, os.fsencode(entry.path), entry.duration, query, *span, absent
        database.execute("REPLACE INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)
    return write_labels(library)


def write_labels(library: Library) -> int:
    """Bring `labels.jsonl`, the labels as rows for `train`, up to date. Returns how many there are."""
    now_at = "COALESCE((SELECT path FROM videos WHERE videos.digest = labels.digest), labels.path)"
    with library.database() as database:
        database.execute("BEGIN IMMEDIATE")  # Two writers must not finish in the wrong order.
        labels = database.execute(
            f"SELECT {now_at}, duration, query, start, end, absent FROM labels ORDER BY id"
        ).fetchall()
        rows = []
        for path, duration, query, start, end, absent in labels:
            verdict = {"absent": True, "segment": [start, end]} if absent else {"start": start, "end": end}
            rows.append({"video": os.fsdecode(path), "query": query, **verdict, "duration": duration})
        if rows:
            write_lines(library.folder / LABELS, map(json.dumps, rows))
    return len(rows)
