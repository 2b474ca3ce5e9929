"""Rows as samples, with or without their labels."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.results import Box
from whenwhere.core.sample import Sample, clean_sentence
from whenwhere.core.spans import Span
from whenwhere.datasets.formats import read_records
from whenwhere.datasets.media import Media
from whenwhere.datasets.text import Record, read_text
from whenwhere.datasets.times import parse_time

_YES, _NO = ("true", "yes", "y", "1", "x"), ("false", "no", "n", "0")
_QUESTION = re.compile(r"^\s*(who|whom|what|which)\b|\?\s*$", re.IGNORECASE)


def read_rows(file: Path, media: Path | None = None, *, labelled: bool) -> list[Sample]:
    """One sample for each row, in order. Unless `labelled`, times and boxes are never even parsed.

    Videos are looked for under `media`, by default the file's own folder.
    """
    records, decimal_comma = read_records(file, media, labelled)
    if not records:
        raise InputError(f"{file} has no rows. Each needs a video and a query.")
    if labelled and _durations_are_of_spans(records, decimal_comma):
        records = [(place, row | {"duration": None}) for place, row in records]
    root = Media(media or file.parent)
    paths: dict[str, Path] = {}
    samples = []
    for number, (place, row) in enumerate(records):
        try:
            video = str(_field(row, "video")).strip()
            if video not in paths:
                paths[video] = root.locate(video)
            duration = parse_time(row["duration"], decimal_comma) if row.get("duration") not in (None, "") else None
            if duration is not None and duration <= 0:
                raise ValueError("the duration is not above zero. Correct it or leave it out")
            absent = labelled and _is_absent(row)
            sample = Sample(
                video=video,
                query=clean_sentence(str(_field(row, "query"))),
                path=paths[video],
                windows=_windows(row, decimal_comma) if labelled and not absent else (),
                boxes=_boxes(row) if labelled and not absent else (),
                absent=absent,
                duration=duration,
                segment=_windows(row, decimal_comma)[0] if absent and row.get("end") else _segment(row),
                is_question=row.get("kind") == "interrogative"
                if "kind" in row
                else bool(_QUESTION.search(str(row["query"]))),
                qid=str(row["qid"]) if "qid" in row else None,
                row=number,
                place=place,
            )
        except (ValueError, OSError) as error:
            raise InputError(f"{file}, {place}: {str(error).rstrip('.')}.") from None
        samples.append(sample)
    return samples


def _durations_are_of_spans(records: list[Record], decimal_comma: bool) -> bool:
    """Whether `duration` is each event's length, as in many tables of events, and not the video's."""
    try:
        times = [[parse_time(row[name], decimal_comma) for name in ("start", "end", "duration")] for _, row in records]
    except KeyError, ValueError:
        return False
    start, end, duration = np.transpose(times)
    return bool(start.any() and np.allclose(end - start, duration, atol=0.051))


def read_sentences(file: Path) -> list[str]:
    """One sentence a line. Empty lines are passed over."""
    sentences = []
    for number, line in enumerate(read_text(file).split("\n"), 1):
        try:
            sentences += [clean_sentence(line)] if line.strip() else []
        except InputError as error:
            raise InputError(f"{file}, line {number}: {error}") from None
    if not sentences:
        raise InputError(f"{file} has no sentences. Write one on each line.")
    return sentences


def _field(row: dict[str, Any], name: str) -> Any:
    if row.get(name) in (None, ""):
        hint = ", or mark the row as absent" if name == "start" else ""
        raise ValueError(f"the row has no {name}. Add it{hint}")
    return row[name]


def _nested(row: dict[str, Any], name: str, parts: list[str]) -> list[list[Any]]:
    """A list of lists, which a CSV cell holds as JSON."""
    value = json.loads(row[name]) if isinstance(row[name], str) else row[name]
    if not isinstance(value, list) or any(not isinstance(v, list) or len(v) != len(parts) for v in value):
        raise ValueError(f"{name} must be a list of [{', '.join(parts)}]. Correct it")
    return value


def _windows(row: dict[str, Any], decimal_comma: bool) -> tuple[Span, ...]:
    spans = (
        _nested(row, "windows", ["start", "end"])
        if row.get("windows")
        else [[_field(row, "start"), _field(row, "end")]]
    )
    return tuple((parse_time(start, decimal_comma), parse_time(end, decimal_comma)) for start, end in spans)


def _is_absent(row: dict[str, Any]) -> bool:
    """From an `absent` field, or its opposite `present`, or an empty list of windows."""
    for name, meaning in [("absent", True), ("present", False)]:
        if (value := str(row.get(name, "")).strip().lower()) not in ("", "none"):
            if value not in _YES + _NO:
                raise ValueError(f"{name} is {row[name]!r}. Write yes or no")
            return (value in _YES) == meaning
    return row.get("windows") == []


def _segment(row: dict[str, Any]) -> Span | None:
    if not row.get("segment"):
        return None
    value = json.loads(row["segment"]) if isinstance(row["segment"], str) else row["segment"]
    [(start, end)] = (map(parse_time, pair) for pair in _nested({"segment": [value]}, "segment", ["start", "end"]))
    if not 0 <= start < end:
        raise ValueError("the segment is empty. Give [start, end]")
    return start, end


def _boxes(row: dict[str, Any]) -> tuple[Box, ...]:
    if not row.get("boxes"):
        return ()
    entries = _nested(row, "boxes", ["seconds", "x1", "y1", "x2", "y2"])
    if not all(isinstance(value, int | float) for entry in entries for value in entry):
        raise ValueError("boxes must hold only numbers. Correct them")
    boxes = np.array(sorted(entries), float)
    if not np.isfinite(boxes).all() or (boxes[:, 3:] < boxes[:, 1:3]).any():
        raise ValueError("a box has x2 < x1 or y2 < y1. Give two corners, not a width and a height")
    return tuple(map(tuple, boxes.tolist()))
