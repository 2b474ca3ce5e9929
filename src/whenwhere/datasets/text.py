"""Text files, JSON and JSON Lines, with errors that name the place."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from whenwhere.core.errors import InputError

MAX_FILE_BYTES = 2 * 1024**3

Record = tuple[str, dict[str, Any]]
"""Where a row stands in its file, such as "line 3", and its fields."""


def read_text(file: Path) -> str:
    if not file.is_file():
        raise InputError(f"{file} does not exist, or is not a file. Check the path.")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{file} is over 2 GB. Split it into smaller files.")
    try:
        return file.read_text("utf-8-sig")
    except UnicodeError:
        raise InputError(f"{file} is not UTF-8 text. Save it again as UTF-8 (in Excel: CSV UTF-8).") from None


def parse_json(text: str, file: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{file}, line {line}: this is not valid JSON ({error.msg}). Correct it.") from None
    except RecursionError:
        raise InputError(f"{file}, line {first_line}: the JSON is nested too deeply. Correct it.") from None


def json_lines(text: str, file: Path) -> Iterator[Record]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield as_record(parse_json(line, file, number), file, f"line {number}")


def json_objects(text: str, file: Path) -> list[Record]:
    """From JSON Lines, or from one object or list, laid out in any way."""
    first = text.lstrip().partition("\n")[0].strip()
    if first != "{" and not first.startswith("["):
        return list(json_lines(text, file))
    whole = parse_json(text, file)
    return [
        as_record(item, file, f"item {n}") for n, item in enumerate(whole if isinstance(whole, list) else [whole], 1)
    ]


def as_record(value: Any, file: Path, place: str) -> Record:
    if not isinstance(value, dict):
        raise InputError(f"{file}, {place}: this is not a JSON object. Write each row as {{…}}.")
    return place, value
