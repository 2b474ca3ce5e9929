"""A library: a catalogue of videos in SQLite, and an immutable array of features for each content.

Each array is renamed into place before the row that names it is committed, so a reader never sees half a video.
"""

import json
import logging
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.features import VideoFeatures, grid
from whenwhere.core.files import staged
from whenwhere.store.cache import Cache
from whenwhere.store.database import transaction
from whenwhere.store.segment_index import SegmentIndex
from whenwhere.store.video_features import FRAMING, SECONDS_PER_STEP
from whenwhere.video.reader import file_state

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
CATALOGUE = "library.sqlite"

# Paths are stored as bytes, since file names need not be valid text.
_SCHEMA = """
PRAGMA user_version = 1;
CREATE TABLE facts (encoder TEXT NOT NULL, framing TEXT NOT NULL);
CREATE TABLE roots (path BLOB PRIMARY KEY);
CREATE TABLE videos (
    id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB UNIQUE NOT NULL,
    state TEXT NOT NULL, digest TEXT NOT NULL, duration REAL NOT NULL
);
CREATE INDEX videos_by_digest ON videos (digest);
CREATE TABLE labels (
    id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL, path BLOB NOT NULL, duration REAL NOT NULL,
    query TEXT NOT NULL, start REAL NOT NULL, end REAL NOT NULL, absent INTEGER NOT NULL,
    UNIQUE (digest, query, start, end)
);
"""
_TO_FORMAT_2 = """
BEGIN;
CREATE TABLE sketches (
    digest TEXT PRIMARY KEY, coarse INTEGER NOT NULL, codes BLOB NOT NULL, stretches BLOB NOT NULL
);
CREATE INDEX coarse_sketches ON sketches (digest) WHERE coarse;
PRAGMA user_version = 2;
COMMIT;
"""


class Entry(NamedTuple):
    id: int
    path: Path
    state: str
    digest: str
    duration: float

    def is_current(self) -> bool:
        """Whether the file is there, and is still what was indexed."""
        if not self.path.is_file():
            return False
        return json.dumps(file_state(self.path)) == self.state or Cache().fingerprint(self.path) == self.digest


def is_library(folder: Path) -> bool:
    return (folder / CATALOGUE).is_file()


class Library:
    def __init__(self, folder: Path) -> None:
        if not is_library(folder):
            raise InputError(f"{folder} is not a library. Make one with `whenwhere index FOLDER --library {folder}`.")
        self.folder, self.arrays = folder, folder / "arrays"
        with self.database() as database:
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                raise InputError(f"{folder} was made by a newer whenwhere (format {version}). Upgrade.")
            if not version:
                raise InputError(f"{folder / CATALOGUE} is empty, or not a library's. Restore it, or index anew.")
            self.encoder: str = database.execute("SELECT encoder FROM facts").fetchone()[0]

    @classmethod
    def create(cls, folder: Path, encoder: str) -> "Library":
        """Make the library, unless another process just has."""
        if folder.is_file():
            raise InputError(f"{folder} is a file. Name a folder for the library.")
        with writing(folder):
            if not is_library(folder):
                with staged(folder / "arrays/features.json") as draft:
                    draft.write_text(json.dumps({"encoder": encoder, "seconds_per_step": SECONDS_PER_STEP}))
                with staged(folder / CATALOGUE) as draft, transaction(draft, _SCHEMA + _TO_FORMAT_2) as database:
                    database.execute("INSERT INTO facts VALUES (?, ?)", (encoder, FRAMING))
        return cls(folder)

    def database(self) -> AbstractContextManager[sqlite3.Connection]:
        return transaction(self.folder / CATALOGUE)

    def migrate(self) -> None:
        """Bring the catalogue to this release's format. Call it while `writing`: reading needs no migration."""
        with self.database() as database:
            if not _has_sketches(database):
                database.executescript(_TO_FORMAT_2)

    def sketched(self) -> set[str]:
        return {digest for (digest,) in self._sketch_rows("digest")}

    def coarse(self) -> set[str]:
        """The digests of the videos that have had only a coarse look."""
        return {digest for (digest,) in self._sketch_rows("digest", "coarse")}

    def sketches(self, digests: set[str]) -> dict[str, SegmentIndex]:
        rows = self._sketch_rows(
            "digest, codes, stretches",
            "digest IN (SELECT value FROM json_each(?))",
            json.dumps([*digests]),
        )
        return {digest: SegmentIndex.from_bytes(*parts) for digest, *parts in rows}

    def _sketch_rows(self, columns: str, where: str = "1", *values: object) -> list[Any]:
        with self.database() as database:
            query = f"SELECT {columns} FROM sketches WHERE {where}"
            return database.execute(query, values).fetchall() if _has_sketches(database) else []

    def roots(self) -> list[Path]:
        with self.database() as database:
            return [Path(os.fsdecode(path)) for (path,) in database.execute("SELECT path FROM roots ORDER BY path")]

    def entries(self, where: str = "1", *values: object) -> list[Entry]:
        with self.database() as database:
            rows = database.execute(f"SELECT * FROM videos WHERE {where} ORDER BY path", values).fetchall()
        return [Entry(number, Path(os.fsdecode(path)), *rest) for number, path, *rest in rows]

    def under(self, folder: Path) -> list[Entry]:
        """The videos in a folder, given in full or relative to any root. A video's own path gives that video."""
        places = {folder.resolve(), *(root / folder for root in self.roots())}
        if not (found := [entry for entry in self.entries() if places & {entry.path, *entry.path.parents}]):
            raise InputError(f"{self.folder} has no video under {folder}. See `whenwhere library list`.")
        return found

    def array_file(self, digest: str) -> Path:
        """A feature file like any other, with a `features.json` beside it."""
        return self.arrays / f"{digest}.npy"

    def features(self, entry: Entry) -> VideoFeatures:
        vectors = np.load(self.array_file(entry.digest), mmap_mode="r")
        return VideoFeatures(vectors, grid(entry.duration, SECONDS_PER_STEP), self.encoder)

    def steps(self, entry: Entry, stretches: Sequence[range], width: int) -> np.ndarray | None:
        """These steps' vectors, unless the array has gone. A search reads hundreds, so this parses no header."""
        try:
            with open(f"{self.arrays}/{entry.digest}.npy", "rb", buffering=0) as file:  # noqa: PTH123
                start, read = 10 + int.from_bytes(file.read(10)[8:], "little"), []
                for steps in stretches:
                    file.seek(start + 2 * width * steps.start)
                    read.append(file.read(2 * width * len(steps)))
        except FileNotFoundError:
            return None
        return np.frombuffer(b"".join(read), np.float16).reshape(-1, width)

    def add_root(self, root: Path) -> None:
        with self.database() as database:
            database.execute("INSERT OR IGNORE INTO roots VALUES (?)", (os.fsencode(root),))

    def put_features(self, digest: str, vectors: np.ndarray, sketch: SegmentIndex, is_coarse: bool) -> None:
        """Features are marked as coarse until those of a thorough look are in their place."""
        if is_coarse:
            self.put_sketch(digest, sketch, is_coarse)
        with staged(self.array_file(digest), durable=True) as draft:
            np.save(draft, np.asarray(vectors, np.float16))
        if not is_coarse:
            self.put_sketch(digest, sketch, is_coarse)

    def put_sketch(self, digest: str, sketch: SegmentIndex, is_coarse: bool) -> None:
        with self.database() as database:
            row = digest, is_coarse, *(part.tobytes() for part in sketch)
            database.execute("REPLACE INTO sketches VALUES (?, ?, ?, ?)", row)

    def put(self, entry: Entry) -> None:
        """Add an entry whose id is 0, or replace the one with its id."""
        with self.database() as database:
            database.execute(
                "REPLACE INTO videos VALUES (?, ?, ?, ?, ?)", (entry.id or None, os.fsencode(entry.path), *entry[2:])
            )

    def forget(self, entries: list[Entry], roots: list[Path]) -> None:
        """Drop entries and roots, then any array that nothing names. Labels stay. Call it while `writing`."""
        with self.database() as database:
            database.executemany("DELETE FROM videos WHERE id = ?", [(entry.id,) for entry in entries])
            database.executemany("DELETE FROM roots WHERE path = ?", [(os.fsencode(root),) for root in roots])
        used = {entry.digest for entry in self.entries()}
        for file in self.arrays.glob("*.npy"):
            if file.stem not in used and (len(file.stem) == 64 or file.stem.endswith(".part")):
                file.unlink()
        if unused := self.sketched() - used:
            with self.database() as database:
                database.executemany("DELETE FROM sketches WHERE digest = ?", [(digest,) for digest in unused])

    def move(self, old: Path, new: Path) -> int:
        """Say that what was under `old` is now under `new`. Returns how many videos that is."""
        moved = [entry for entry in self.entries() if entry.path.is_relative_to(old)]
        roots = [root for root in self.roots() if root.is_relative_to(old)]
        with self.database() as database:
            for table, paths in [("videos", [entry.path for entry in moved]), ("roots", roots)]:
                changes = [(os.fsencode(new / path.relative_to(old)), os.fsencode(path)) for path in paths]
                database.executemany(f"UPDATE OR REPLACE {table} SET path = ? WHERE path = ?", changes)
        return len(moved)


def _has_sketches(database: sqlite3.Connection) -> bool:
    return bool(database.execute("PRAGMA user_version").fetchone()[0] >= 2)


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """One process at a time changes a library's videos. Readers never wait, and a killed writer leaves no lock."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "writer.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.warning("Waiting for another process that is changing %s.", folder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
