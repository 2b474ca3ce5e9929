"""Text files, JSON and JSON Lines, with errors that name the place."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from whenwhere.core.errors import InputError

MAX_FILE_BYTES = 2 * 1024**3
_NOT_SPACE = re.compile(r"\S")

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


def parse_json(text: str, file: Path) -> Any:
    with _json_errors(file, 1):
        return json.loads(text)


def json_objects(text: str, file: Path) -> list[Record]:
    """The objects in a series of JSON values, such as JSON Lines or one document. A list stands for its items."""
    rows: list[tuple[str, Any]] = []
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while following := _NOT_SPACE.search(text, end):
        line, start = line + text.count("\n", start, following.start()), following.start()
        with _json_errors(file, line):
            value, end = decoder.raw_decode(text, start)
        if isinstance(value, list):
            rows += [(f"item {number}", item) for number, item in enumerate(value, len(rows) + 1)]
        else:
            rows.append((f"line {line}", value))
    for place, row in rows:
        if not isinstance(row, dict):
            raise InputError(f"{file}, {place}: this is not a JSON object. Write each row as {{…}}.")
    return rows


@contextmanager
def _json_errors(file: Path, line: int) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        problem = f"{error.msg}: line {error.lineno}, column {error.colno}"
        raise InputError(f"{file}, line {line}: this is not valid JSON ({problem}). Correct it.") from None
    except RecursionError:
        raise InputError(f"{file}, line {line}: the JSON is nested too deeply. Correct it.") from None
