"""The feature cache: immutable arrays, each renamed into place and then recorded in SQLite."""

import hashlib
import json
import os
import sqlite3
import time
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import numpy as np

from whenwhere.core.database import transaction
from whenwhere.core.errors import InputError
from whenwhere.core.files import DRAFTS, cache_root, file_state, staged

DEFAULT_CAP_GB = 20.0
"""Some 5,000 hours of frame embeddings, and a small part of a laptop's disk."""
_SETTLE_SECONDS = 2.0
"""The resolution of file times on FAT, the coarsest in use."""

_CATALOGUE = "catalogue.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS arrays (name TEXT PRIMARY KEY, bytes INTEGER NOT NULL, used REAL NOT NULL);
CREATE INDEX IF NOT EXISTS arrays_by_use ON arrays (used, bytes);
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, state TEXT NOT NULL, digest TEXT NOT NULL);
"""


class Cache:
    """Arrays by key. Past the size cap, those unused for longest are dropped."""

    def __init__(self) -> None:
        self.folder = cache_root() / "features"
        self.folder.mkdir(parents=True, exist_ok=True)
        cap = os.environ.get("WHENWHERE_CACHE_GB") or DEFAULT_CAP_GB
        try:
            self.cap_bytes = float(cap) * 1e9
        except ValueError:
            raise InputError(f"WHENWHERE_CACHE_GB is {cap!r}. Set it to a number of gigabytes.") from None

    def get(self, keys: list[str]) -> list[np.ndarray | None]:
        """The array under each key, or None if it is absent or damaged."""
        names = [_name(key) for key in keys]
        with self._database() as database:
            database.executemany("UPDATE arrays SET used = ? WHERE name = ?", [(time.time(), n) for n in names])
        return [self._load(name) for name in names]

    def put(self, key: str, array: np.ndarray) -> None:
        name = _name(key)
        with staged(self.folder / name) as draft, draft.open("wb") as file:
            np.save(file, array)
            file.write(_checksum(array))
        with self._database() as database:
            database.execute("REPLACE INTO arrays VALUES (?, ?, ?)", (name, array.nbytes, time.time()))
        self.trim(self.cap_bytes)

    def remember(self, key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        [array] = self.get([key])
        if array is None:
            self.put(key, array := compute())
        return array

    def size(self) -> int:
        with self._database() as database:
            return int(database.execute("SELECT TOTAL(bytes) FROM arrays").fetchone()[0])

    def trim(self, limit_bytes: float) -> None:
        """Drop the longest unused arrays until the rest fit the limit."""
        if self.size() <= limit_bytes:
            return
        newest_first = "SELECT name, SUM(bytes) OVER (ORDER BY used DESC, name) AS held FROM arrays"
        with self._database() as database:
            for (name,) in database.execute(
                f"SELECT name FROM ({newest_first}) WHERE held > ?", (limit_bytes,)
            ).fetchall():
                (self.folder / name).unlink(missing_ok=True)
                database.execute("DELETE FROM arrays WHERE name = ?", (name,))

    def fingerprint(self, path: Path, check: Callable[[Path], None] | None = None) -> str:
        """A hash of a file's contents, read again whenever it may have changed. A folder's is of its listing.

        `check` is called before a file is read, so that a wrong one is refused quickly.
        """
        if path.is_dir():
            listing = [(file.name, file_state(file)) for file in sorted(path.iterdir()) if file.is_file()]
            return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
        key = os.fsencode(path.resolve()), settled_state(path)
        with self._database() as database:
            known = database.execute("SELECT digest FROM files WHERE path = ? AND state = ?", key).fetchone()
        if known:
            return str(known[0])
        if check:
            check(path)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if key[1]:
            with self._database() as database:
                database.execute("REPLACE INTO files VALUES (?, ?, ?)", (*key, digest))
        return digest

    def _load(self, name: str) -> np.ndarray | None:
        try:
            with (self.folder / name).open("rb") as file:
                array, checksum = np.load(file), file.read()
        except OSError, ValueError, EOFError:  # Never stored, evicted, or cut short by a power failure.
            return None
        # A power failure can also leave zeros. Earlier releases wrote no checksum.
        return array if (checksum == _checksum(array) if checksum else array.any()) else None

    def _database(self) -> AbstractContextManager[sqlite3.Connection]:
        return transaction(self.folder / _CATALOGUE, _SCHEMA, "Run `whenwhere clear-cache`.")


def clear_features() -> int:
    """Delete the cache's own files and no others, even if its catalogue is damaged. Returns the bytes freed."""
    folder, digit, freed = cache_root() / "features", "[0-9a-f]", 0
    for pattern in (f"{digit * 2}/{digit * 30}.npy", f"{digit * 2}/{DRAFTS}.npy", f"{_CATALOGUE}*"):
        for file in folder.glob(pattern):
            with suppress(FileNotFoundError):
                freed += file.stat().st_size
                file.unlink()
    return freed


def settled_state(path: Path) -> str:
    """The file's state, or nothing if it is so fresh that it could change again without that showing."""
    state = file_state(path)
    is_settled = all(abs(time.time() - nanoseconds / 1e9) > _SETTLE_SECONDS for nanoseconds in state[1:3])
    return json.dumps(state) if is_settled else ""


def _checksum(array: np.ndarray) -> bytes:
    return zlib.crc32(array.tobytes()).to_bytes(4)


def _name(key: str) -> str:
    digest = hashlib.sha256(key.encode()).hexdigest()
    return f"{digest[:2]}/{digest[2:32]}.npy"
