"""A library: a catalogue of videos in SQLite, and for each content a file of features for each named stream.

Each file is renamed into place before its video is committed, so a reader never sees half a video.
"""

import json
import logging
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from whenwhere.core.cache import Cache, settled_state
from whenwhere.core.database import transaction
from whenwhere.core.errors import InputError
from whenwhere.core.features import VideoFeatures, grid
from whenwhere.core.files import DRAFTS, file_state, staged
from whenwhere.core.paths import ARRAYS, CATALOGUE, LABELS, LOCK
from whenwhere.store.segment_index import SegmentIndex
from whenwhere.store.stream_files import check_embeddings, read_steps, read_stream, write_stream
from whenwhere.store.video_features import FRAMING

log = logging.getLogger(__name__)

FORMAT_VERSION = 3
FRAMES = "frames"
"""The stream that every video has: the library encoder's frame embeddings, which the first stage searches."""
STRUCTURE = "structure"
"""The cuts and motion on the same steps. Libraries of formats 1 and 2 have none until they are indexed again."""
EVEN, _EVEN_SECONDS = "even", 1.0
"""The sampling of formats 1 and 2, which stored no edges: steps of one second."""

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
_MIGRATIONS = {
    # The segment index of each video's frames. `coarse` is whether they were sampled sparsely.
    2: """
    CREATE TABLE sketches (
        digest TEXT PRIMARY KEY, coarse INTEGER NOT NULL, codes BLOB NOT NULL, stretches BLOB NOT NULL
    );
    CREATE INDEX coarse_sketches ON sketches (digest) WHERE coarse;
    """,
    # Every feature file that we wrote. `sampling` is empty until all of the video's streams are in place.
    # `verified` is the file's state when it was last found whole.
    # `kept` is the page's list of moments, and `adapted` names the model that the page made, if any.
    # `recordings` and `transcripts` are described in `library_speech`.
    3: f"""
    CREATE TABLE streams (
        digest TEXT NOT NULL, name TEXT NOT NULL, encoder TEXT NOT NULL, sampling TEXT NOT NULL,
        verified TEXT NOT NULL, PRIMARY KEY (digest, name)
    );
    INSERT INTO streams SELECT DISTINCT digest, '{FRAMES}', encoder, '{EVEN}', '' FROM videos, facts;
    CREATE TABLE kept (
        id INTEGER PRIMARY KEY AUTOINCREMENT, position REAL NOT NULL, digest TEXT NOT NULL, path BLOB NOT NULL,
        query TEXT NOT NULL, start REAL NOT NULL, end REAL NOT NULL, score REAL NOT NULL, region TEXT NOT NULL
    );
    CREATE TABLE adapted (base TEXT PRIMARY KEY, folder TEXT NOT NULL, in_use INTEGER NOT NULL);
    CREATE TABLE recordings (
        digest TEXT PRIMARY KEY, started TEXT NOT NULL, has_sound INTEGER NOT NULL, subtitles TEXT NOT NULL,
        transcriber TEXT
    );
    CREATE TABLE transcripts (
        digest TEXT PRIMARY KEY, encoder TEXT NOT NULL, source TEXT NOT NULL, letters BLOB NOT NULL,
        edges BLOB NOT NULL, passages BLOB NOT NULL, vectors BLOB NOT NULL, words TEXT NOT NULL
    );
    """,
}


class DamagedFeatures(InputError):
    """A feature file of a library is missing, cut short or zero-filled."""


class Entry(NamedTuple):
    id: int
    path: Path
    state: str
    digest: str
    duration: float

    def is_reachable(self) -> bool:
        """Whether there is a file at the path, in a folder that may be read."""
        return os.path.isfile(self.path)  # noqa: PTH113 (`Path.is_file` raises in a forbidden folder.)

    def is_current(self) -> bool:
        """Whether the file is there, and is still what was indexed."""
        with suppress(InputError, PermissionError):
            return json.dumps(file_state(self.path)) == self.state or Cache().fingerprint(self.path) == self.digest
        return False


def is_library(folder: Path) -> bool:
    return (folder / CATALOGUE).is_file()


class Library:
    def __init__(self, folder: Path) -> None:
        if not is_library(folder):
            raise InputError(f"{folder} is not a library. Make one with `whenwhere index FOLDER --library {folder}`.")
        self.folder, self.arrays = folder, folder / ARRAYS
        with self.database() as database:
            if (version := _version(database)) > FORMAT_VERSION:
                raise InputError(f"{folder} was made by a newer whenwhere (format {version}). Upgrade.")
            if not version:
                raise InputError(f"{folder / CATALOGUE} is empty, or not a library's. Restore it, or index anew.")
            self.encoder: str = database.execute("SELECT encoder FROM facts").fetchone()[0]

    @classmethod
    def create(cls, folder: Path, encoder: str) -> Library:
        """Make the library, unless another process just has. Nothing may be in the way of the library's own files."""
        if folder.is_file():
            raise InputError(f"{folder} is a file. Name a folder for the library.")
        taken = [name for name in (ARRAYS, LABELS, CATALOGUE) if os.path.lexists(folder / name)]
        taken += [lock.name for lock in folder.glob(LOCK) if lock.stat().st_size]
        if taken and not is_library(folder):
            raise InputError(f"{folder} is not a library, and its {taken[0]} would be overwritten. Name a new folder.")
        with writing(folder):
            if not is_library(folder):
                with staged(folder / CATALOGUE) as draft, transaction(draft, _SCHEMA) as database:
                    database.execute("INSERT INTO facts VALUES (?, ?)", (encoder, FRAMING))
            (library := cls(folder)).migrate()
        return library

    def database(self) -> AbstractContextManager[sqlite3.Connection]:
        return transaction(self.folder / CATALOGUE)

    def migrate(self) -> None:
        """Bring the library to this release's format. Call it while `writing`: reading needs no migration."""
        with self.database() as database:
            for version in range(_version(database) + 1, FORMAT_VERSION + 1):
                database.executescript(f"BEGIN; {_MIGRATIONS[version]} PRAGMA user_version = {version}; COMMIT;")
        if not (description := self.arrays / "features.json").exists():
            with staged(description) as draft:
                draft.write_text(json.dumps({"encoder": self.encoder, "seconds_per_step": _EVEN_SECONDS}))

    def upgrade(self) -> None:
        """`migrate`, for a caller that is not `writing`. It waits for a writer only if the format is old."""
        if not self.select(FORMAT_VERSION, "SELECT 1"):
            with writing(self.folder):
                self.migrate()

    def select(self, since: int, query: str, *values: object) -> list[Any]:
        """A query's rows, or none if the library's format is older than `since`, which added the table."""
        with self.database() as database:
            return database.execute(query, values).fetchall() if _version(database) >= since else []

    def with_segments(self) -> set[str]:
        """The digests of the videos that have a segment index."""
        return {digest for (digest,) in self.select(2, "SELECT digest FROM sketches")}

    def sparse(self) -> set[str]:
        """The digests of the videos that were sampled sparsely."""
        return {digest for (digest,) in self.select(2, "SELECT digest FROM sketches WHERE coarse")}

    def segment_indexes(self, digests: set[str]) -> Iterator[tuple[str, SegmentIndex]]:
        """The segment index of each of these videos that has one. Each is read only when its turn comes."""
        query = "SELECT digest, codes, stretches FROM sketches WHERE digest IN (SELECT value FROM json_each(?))"
        with self.database() as database:
            database.execute(f"PRAGMA mmap_size = {2**40}")  # Four times as quick, for hundreds of megabytes.
            rows = database.execute(query, [json.dumps([*digests])]) if _version(database) >= 2 else []
            yield from ((digest, SegmentIndex.from_bytes(*parts)) for digest, *parts in rows)

    def samplings(self) -> dict[str, str]:
        """By digest, the version of the sampling that each video was read with."""
        stored = self.select(3, "SELECT digest, sampling FROM streams WHERE name = ?", FRAMES)
        return dict(stored) or {entry.digest: EVEN for entry in self.entries()}

    def roots(self) -> list[Path]:
        with self.database() as database:
            return [Path(os.fsdecode(path)) for (path,) in database.execute("SELECT path FROM roots ORDER BY path")]

    def entries(self, where: str = "1", *values: object) -> list[Entry]:
        with self.database() as database:
            rows = database.execute(f"SELECT * FROM videos WHERE {where} ORDER BY path", values).fetchall()
        return [Entry(number, Path(os.fsdecode(path)), *rest) for number, path, *rest in rows]

    def under(self, folder: Path) -> list[Entry]:
        """The videos in a folder, given in full or relative to any root. A video's own path gives that video."""
        places = {folder.resolve(), folder.absolute(), *(root / folder for root in self.roots())}
        if not (found := [entry for entry in self.entries() if places & {entry.path, *entry.path.parents}]):
            raise InputError(f"{self.folder} has no video under {folder}. See `whenwhere library list`.")
        return found

    def array_file(self, digest: str, name: str = FRAMES) -> Path:
        """A stream's file. That of the frames is a feature file like any other, with a `features.json` beside it."""
        return self.arrays / (f"{digest}.npy" if name == FRAMES else f"{digest}.{name}.npy")

    def features(self, entry: Entry) -> VideoFeatures:
        """The stream of frames, with its structure. Raises `DamagedFeatures`."""
        frames = self._read(entry, FRAMES, self.encoder)
        structure = self._read(entry, STRUCTURE, "") if self.array_file(entry.digest, STRUCTURE).exists() else None
        fits = structure and np.array_equal(structure.edges, frames.edges)  # Not if a kill came between the two.
        return replace(frames, structure=np.array(structure.vectors)) if structure and fits else frames

    def stream(self, entry: Entry, name: str) -> VideoFeatures | None:
        """A stream with its own edges, or None if the video has none of that name. Raises `DamagedFeatures`."""
        if name == FRAMES:
            return self.features(entry)
        stored = self.select(3, "SELECT encoder FROM streams WHERE digest = ? AND name = ?", entry.digest, name)
        return self._read(entry, name, *stored[0]) if stored else None

    def _read(self, entry: Entry, name: str, encoder: str) -> VideoFeatures:
        try:
            vectors, edges = read_stream(self.array_file(entry.digest, name))
            edges = grid(entry.duration, _EVEN_SECONDS) if edges is None else edges
            if len(edges) != len(vectors) + 1:
                raise ValueError("its edges are missing")
            return VideoFeatures(check_embeddings(vectors) if name == FRAMES else vectors, edges, encoder)
        except (FileNotFoundError, ValueError, EOFError) as error:
            raise self._damaged(entry) from error

    def steps(self, entry: Entry, segments: Sequence[range], width: int) -> np.ndarray:
        """The frame embeddings of these steps, end to end. Raises `DamagedFeatures`."""
        try:
            return read_steps(f"{self.arrays}/{entry.digest}.npy", segments, width)
        except (FileNotFoundError, ValueError) as error:
            raise self._damaged(entry) from error

    def _damaged(self, entry: Entry) -> DamagedFeatures:
        return DamagedFeatures(
            f"The library's features of {entry.path} are missing or damaged. "
            f"Run `whenwhere index --library {self.folder}` while that video is online."
        )

    def verify(self) -> set[str]:
        """The digests of the videos with a damaged stream. Only files that changed since the last call are read."""
        entries, damaged, whole = {entry.digest: entry for entry in self.entries()}, set(), []
        query = "SELECT digest, name, verified FROM streams WHERE digest IN (SELECT digest FROM videos)"
        for digest, name, verified in self.select(3, query):
            try:
                if (state := settled_state(self.array_file(digest, name))) != verified or not state:
                    self._read(entries[digest], name, "")
                    whole.append((state, digest, name))
            except InputError:
                damaged.add(digest)
        with self.database() as database:
            database.executemany("UPDATE streams SET verified = ? WHERE digest = ? AND name = ?", whole)
        return damaged

    def add_root(self, root: Path) -> None:
        with self.database() as database:
            database.execute("INSERT OR IGNORE INTO roots VALUES (?)", (os.fsencode(root),))

    def put_video(
        self, digest: str, streams: Mapping[str, VideoFeatures], segments: SegmentIndex, sampling: str, is_sparse: bool
    ) -> None:
        """Replace all of a video's streams, and the segment index of its frames. Call it while `writing`."""
        if (structure := streams[FRAMES].structure) is not None:
            streams = {**streams, STRUCTURE: VideoFeatures(structure, streams[FRAMES].edges, "")}
        for name in sorted(streams, key=FRAMES.__eq__):  # The frames last, so that a full disk leaves them searchable.
            self.put_stream(digest, name, streams[name])
        self._drop_streams(
            "digest = ? AND name NOT IN (SELECT value FROM json_each(?))", digest, json.dumps([*streams])
        )
        self.put_segments(digest, segments, is_sparse)
        with self.database() as database:
            database.execute("UPDATE videos SET duration = ? WHERE digest = ?", (streams[FRAMES].duration, digest))
            database.execute("UPDATE streams SET sampling = ? WHERE digest = ?", (sampling, digest))

    def put_stream(self, digest: str, name: str, features: VideoFeatures) -> None:
        """Add or replace one stream. Frames are stored as float16, and other streams in the type that they have."""
        if name == FRAMES:
            features = VideoFeatures(np.asarray(features.vectors, np.float16), features.edges, features.encoder)
        with staged(self.array_file(digest, name), durable=True) as draft:
            write_stream(draft, features)
            # Before the rename, so that no file of ours goes unrecorded, and no index describes other frames.
            with self.database() as database:
                database.execute("REPLACE INTO streams VALUES (?, ?, ?, '', '')", (digest, name, features.encoder))
                if name == FRAMES:
                    database.execute("DELETE FROM sketches WHERE digest = ?", (digest,))

    def put_segments(self, digest: str, segments: SegmentIndex, is_sparse: bool) -> None:
        with self.database() as database:
            row = digest, is_sparse, *(part.tobytes() for part in segments)
            database.execute("REPLACE INTO sketches VALUES (?, ?, ?, ?)", row)

    def put(self, entry: Entry) -> None:
        """Add an entry whose id is 0, or replace the one with its id."""
        with self.database() as database:
            database.execute(
                "REPLACE INTO videos VALUES (?, ?, ?, ?, ?)", (entry.id or None, os.fsencode(entry.path), *entry[2:])
            )

    def forget(self, entries: list[Entry], roots: list[Path]) -> None:
        """Drop entries and roots, then the features that no entry has. Labels stay. Call it while `writing`."""
        self.migrate()
        unused = "digest NOT IN (SELECT digest FROM videos)"
        with self.database() as database:
            database.executemany("DELETE FROM videos WHERE id = ?", [(entry.id,) for entry in entries])
            database.executemany("DELETE FROM roots WHERE path = ?", [(os.fsencode(root),) for root in roots])
            for table in ("sketches", "recordings", "transcripts"):
                database.execute(f"DELETE FROM {table} WHERE {unused}")
        self._drop_streams(unused)
        for draft in self.arrays.glob(f"{DRAFTS}.npy"):
            draft.unlink()

    def _drop_streams(self, where: str, *values: object) -> None:
        with self.database() as database:
            for digest, name in database.execute(f"SELECT digest, name FROM streams WHERE {where}", values):
                self.array_file(digest, name).unlink(missing_ok=True)
            database.execute(f"DELETE FROM streams WHERE {where}", values)

    def move(self, old: Path, new: Path) -> int:
        """Say that what was under `old` is now under `new`. Returns how many videos that is."""
        moved = [entry for entry in self.entries() if entry.path.is_relative_to(old)]
        roots = [root for root in self.roots() if root.is_relative_to(old)]
        with self.database() as database:
            for table, paths in [("videos", [entry.path for entry in moved]), ("roots", roots)]:
                changes = [(os.fsencode(new / path.relative_to(old)), os.fsencode(path)) for path in paths]
                database.executemany(f"UPDATE OR REPLACE {table} SET path = ? WHERE path = ?", changes)
        return len(moved)


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """One process at a time changes a library's videos. Readers never wait, and a killed writer leaves no lock."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.warning("Waiting for another process that is changing %s.", folder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
