"""SQLite, set up so that several processes can share a file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path


@contextmanager
def transaction(file: Path, schema: str = "") -> Iterator[sqlite3.Connection]:
    """A connection whose changes are committed together, or not at all. `schema` is run first."""
    with closing(sqlite3.connect(file, timeout=60)) as connection:
        connection.executescript(f"PRAGMA foreign_keys = ON; {schema}")
        with connection:
            yield connection
