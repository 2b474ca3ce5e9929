"""Moments as text: CSV, WebVTT and MOT."""

import csv
import html
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from whenwhere.core.clock import clock
from whenwhere.core.files import staged, write_lines
from whenwhere.reports.selects import Select
from whenwhere.video.subtitles import EXPORT_HEADER


def write_csv(file: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """With a byte-order mark, for Excel. Text that a spreadsheet would run as a formula gets an apostrophe."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ")[:1] in tuple("=+-@\t\r\n") else cell

    with staged(file) as draft, draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as stream:
        csv.writer(stream).writerows([header, *([inert(cell) for cell in row] for row in rows)])


def write_moments(selects: Sequence[Select], file: Path) -> None:
    """The words and the clock time get columns only if some moment has them."""
    held = [name for name in ("text", "clock", "clock_source") if any(getattr(s.moment, name) for s in selects)]
    fields = ["start", "end", "score", *held]
    rows = [(str(s.path.absolute()), s.query, *(getattr(s.moment, name) for name in fields)) for s in selects]
    write_csv(file, ["video", "query", *fields], rows)


def write_webvtt(selects: Sequence[Select], file: Path) -> None:
    lines = [EXPORT_HEADER]
    for query, moment, _ in sorted(selects, key=lambda select: select.moment.start):
        start, end = (clock(seconds, 3, full=True) for seconds in (moment.start, moment.end))
        lines += [
            "",
            f"{start} --> {end}",
            html.escape(" ".join((moment.text or query).split()) or "match", quote=False),
        ]
    write_lines(file, lines)


def write_mot(selects: Sequence[Select], file: Path) -> None:
    """MOTChallenge rows: frame, track, left, top, width, height, score. Frames and pixels count from 1."""
    rows, own = [], [select.moment.track for select in selects]
    tracks = own if all(own) and len(set(own)) == len(own) else range(1, len(own) + 1)  # Two answers may share ids.
    for track, select in zip(tracks, selects, strict=True):
        boxes = np.array(select.moment.boxes)
        frames = np.searchsorted(select.video.times, boxes[:, 0] + 6e-4)
        for frame, (_, x1, y1, x2, y2) in zip(frames.tolist(), boxes.tolist(), strict=True):
            rows.append((frame, track, f"{x1 + 1:.1f},{y1 + 1:.1f},{x2 - x1:.1f},{y2 - y1:.1f},{select.moment.score}"))
    write_lines(file, [f"{frame},{track},{box},-1,-1,-1" for frame, track, box in sorted(rows)])
