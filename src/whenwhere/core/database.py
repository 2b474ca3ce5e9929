"""SQLite, set up so that several processes can share a file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from whenwhere.core.errors import InputError, WhenwhereError

_WAIT_SECONDS = 60
"""How long to wait for another process's commit, which takes milliseconds unless its disk has stalled."""


@contextmanager
def transaction(
    file: Path, schema: str = "", remedy: str = "Restore it, or index anew."
) -> Iterator[sqlite3.Connection]:
    """A connection whose changes are committed together, or not at all. `schema` is run first."""
    try:
        with closing(sqlite3.connect(file, timeout=_WAIT_SECONDS)) as connection:
            connection.executescript(f"PRAGMA foreign_keys = ON; {schema}")
            with connection:
                yield connection
    except sqlite3.OperationalError as error:
        raise WhenwhereError(f"{file} cannot be used ({error}). Check its disk's room and permissions.") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{file} is damaged ({error}). {remedy}") from error
