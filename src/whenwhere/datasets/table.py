"""CSV as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from whenwhere.core.errors import InputError
from whenwhere.datasets.text import Record

_TITLE_ROWS = 50
_SYNONYMS = {"sentence": "query", "caption": "query", "file": "video", "filename": "video", "stop": "end"}
_STAND_INS = {
    "video": ("media file", "media", "video id", "clip", "path", "recording"),
    "query": ("behavior", "behaviour", "label", "action", "event", "activity", "class", "text", "description"),
    "start": ("begin", "onset", "from", "in"),
    "end": ("offset", "finish", "to", "out"),
}
"""Names that may mean something else, so the first that is there counts only when the field has no column."""


def column_name(heading: str) -> str:
    """The field that a heading such as " Start time (s)" stands for."""
    name = re.sub(r"[\W_]+", " ", heading.lower()).strip()
    name = re.sub(r"( time| path| name| file)?( s| secs?| seconds)?$", "", name, count=1)
    return _SYNONYMS.get(name, name)


def column_names(headings: Iterable[str]) -> list[str]:
    """The field that each of a table's headings, or of an object's keys, stands for."""
    names = [column_name(heading) for heading in headings]
    for field, others in _STAND_INS.items():
        if field not in names and (other := next((name for name in others if name in names), None)):
            names[names.index(other)] = field
    return names


def read_table(text: str, file: Path, needed: set[str]) -> tuple[list[Record], str]:
    """The rows under the first line that names the `needed` columns, and the file's separator."""
    csv.field_size_limit(2**31 - 1)  # One cell can hold a long tube.
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            for cells in islice(reader, _TITLE_ROWS):
                if needed <= set(header := column_names(cells)):
                    return list(_records(header, ((reader.line_num, row) for row in reader), file)), separator
        except csv.Error as error:
            raise InputError(f"{file}, line {reader.line_num}: {error}. Check the quotation marks.") from None
    raise InputError(f"{file} has no header row with the columns {' and '.join(sorted(needed))}. Add one.")


def _records(header: list[str], rows: Iterator[tuple[int, list[str]]], file: Path) -> Iterator[Record]:
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{file} has two columns for {twice[0]}. Remove or rename one.")
    for line, row in rows:
        cells = [re.sub(r"^'(?=[=+@-])", "", cell.strip()) for cell in row]  # The apostrophe keeps it text.
        if any(cells[len(header) :]):
            raise InputError(f"{file}, line {line}: more cells than columns. Quote cells that hold the separator.")
        if any(cells) and column_names(cells) != header:
            yield f"line {line}", {name: cell for name, cell in zip(header, cells, strict=False) if cell}
