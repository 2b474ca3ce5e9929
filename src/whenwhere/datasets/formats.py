"""Reading a file of rows in any supported format."""

from pathlib import Path
from typing import Any

from whenwhere.core.errors import InputError
from whenwhere.datasets import annotation_tools, moment_benchmarks, tube_benchmarks
from whenwhere.datasets.media import Media
from whenwhere.datasets.table import column_names, read_table
from whenwhere.datasets.text import Record, json_objects, read_text


def read_records(file: Path, media: Path | None, labelled: bool) -> tuple[list[Record], bool]:
    """The file's rows under our field names, and whether its commas are decimal marks."""
    text = read_text(file)
    first = text.lstrip().partition("\n")[0]
    try:
        if moment_benchmarks.CHARADES_LINE.fullmatch(first) and file.suffix.lower() == ".txt":
            return list(moment_benchmarks.charades_records(text, file)), False
        if is_json(file, text):
            return _json_records(json_objects(text, file), file, media, labelled), False
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, IndexError, AttributeError, ZeroDivisionError) as error:
        raise InputError(f"{file} is not in a known layout ({error!r}). See the guide to files.") from error
    records, separator = read_table(text, file, {"video", "query"})
    if annotation_tools.is_boris(records):
        records = annotation_tools.boris_records(records, file, Media(media or file.parent), separator == ";", labelled)
    return records, separator == ";"


def read_objects(file: Path) -> list[dict[str, Any]]:
    """The objects of a JSON file or the rows of a table, with decimal points in place of decimal commas."""
    if is_json(file, text := read_text(file)):
        return [row for _, row in json_objects(text, file)]
    records, separator = read_table(text, file, {"video"})
    numbers = ("start", "end", "duration") if separator == ";" else ()
    return [row | {name: row[name].replace(",", ".") for name in numbers if name in row} for _, row in records]


def is_json(file: Path, text: str) -> bool:
    return file.suffix.lower() in (".json", ".jsonl") or text.lstrip().startswith(("{", "[{"))


def _json_records(records: list[Record], file: Path, media: Path | None, labelled: bool) -> list[Record]:
    first = records[0][1] if records else {}
    if "temporal_gt" in first:
        folders = [media or file.parent, *file.resolve().parent.parent.glob("[Vv]id[Oo][Rr]")]
        return list(tube_benchmarks.vidstg_records([row for _, row in records], file, folders if labelled else []))
    if annotation_tools.is_label_studio(first):
        return annotation_tools.label_studio_records(records, file, Media(media or file.parent), labelled)
    if len(records) == 1 and all(isinstance(clip, dict) for clip in first.values()):  # One object, keyed by video.
        if any("img_num" in clip for clip in first.values()):
            return list(tube_benchmarks.hcstvg_records(first))
        return list(moment_benchmarks.captioned_records(first))
    return [
        (place, moment_benchmarks.qvhighlights_row(row) if "vid" in row else named_fields(row))
        for place, row in records
    ]


def named_fields(row: dict[str, Any]) -> dict[str, Any]:
    return dict(zip(column_names(row), row.values(), strict=True))
