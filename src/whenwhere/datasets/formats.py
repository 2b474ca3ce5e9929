"""Telling the formats of rows apart by their contents."""

import json
from pathlib import Path

from whenwhere.core.errors import InputError
from whenwhere.datasets import moment_benchmarks, tube_benchmarks
from whenwhere.datasets.table import column_name, read_table
from whenwhere.datasets.text import Record, as_record, json_lines, parse_json, read_text


def read_records(file: Path, media: Path | None, labelled: bool) -> tuple[list[Record], bool]:
    """The file's rows under our field names, and whether its commas are decimal marks."""
    text = read_text(file)
    first = text.lstrip().partition("\n")[0]
    try:
        if moment_benchmarks.CHARADES_LINE.fullmatch(first) and file.suffix.lower() == ".txt":
            return list(moment_benchmarks.charades_records(text, file)), False
        if file.suffix.lower() in (".json", ".jsonl") or first.startswith("{"):
            return _json_records(text, first, file, media, labelled), False
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, IndexError, AttributeError, ZeroDivisionError) as error:
        raise InputError(f"{file} is not in a known layout ({error!r}). See the guide to files.") from error
    records, separator = read_table(text, file, {"video", "query"})
    return records, separator == ";"


def _json_records(text: str, first: str, file: Path, media: Path | None, labelled: bool) -> list[Record]:
    if _is_row(first) or (file.suffix.lower() == ".jsonl" and first.strip() != "{" and first[:1] != "["):
        records = list(json_lines(text, file))
    elif isinstance(whole := parse_json(text, file), list):
        records = [as_record(row, file, f"item {number}") for number, row in enumerate(whole, 1)]
        if whole and "temporal_gt" in whole[0]:
            folders = [media or file.parent, *file.resolve().parent.parent.glob("[Vv]id[Oo][Rr]")]
            return list(tube_benchmarks.vidstg_records(whole, file, folders if labelled else []))
    elif "query" in whole:
        records = [("line 1", whole)]
    elif any("img_num" in clip for clip in whole.values()):
        return list(tube_benchmarks.hcstvg_records(whole))
    else:
        return list(moment_benchmarks.captioned_records(whole))
    return [
        (place, moment_benchmarks.qvhighlights_row(row) if "vid" in row else {column_name(k): row[k] for k in row})
        for place, row in records
    ]


def _is_row(line: str) -> bool:
    try:
        return len(line) < 10**6 and any(isinstance(value, str) for value in json.loads(line).values())
    except (ValueError, AttributeError, RecursionError):
        return False
