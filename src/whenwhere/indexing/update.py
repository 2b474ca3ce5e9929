"""Bringing a library up to date with a folder tree."""

import logging
import os
from concurrent.futures import Executor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from whenwhere.core.cache import settled_state
from whenwhere.core.errors import InputError, WhenwhereError
from whenwhere.core.paths import SYSTEM_FOLDERS, VIDEO_SUFFIXES, LeftOut, files_under
from whenwhere.core.progress import track
from whenwhere.encoders.dual import load_encoder
from whenwhere.indexing.tasks import IndexResult, IndexTask, read_videos
from whenwhere.models.moment.bank import bank_vectors
from whenwhere.store.library import FRAMES, Entry, Library, writing
from whenwhere.store.library_labels import write_labels
from whenwhere.store.library_view import LibraryView
from whenwhere.store.roots import Roots
from whenwhere.store.segment_index import SegmentIndex
from whenwhere.store.video_features import SAMPLING
from whenwhere.video.subtitles import subtitle_files

log = logging.getLogger(__name__)

_ANOTHER_DRIVE = 3
"""When a root loses all of at least this many videos and gains others, it is probably not the same drive."""


@dataclass
class Indexed:
    """What a run of `index` did, in videos."""

    added: int = 0
    changed: int = 0
    moved: int = 0
    removed: int = 0
    unchanged: int = 0
    offline: int = 0
    transcripts: int = field(default=0, kw_only=True)
    """Those written, from subtitles or from sound."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """The error of each file or folder."""
    skipped: dict[str, str] = field(default_factory=dict, compare=False)
    """The kind of each file or folder that was not taken for footage."""


def index_folders(library: Library, folders: list[Path], thorough: bool, executor: Executor | None) -> Indexed:
    """Each video is committed as it is finished, so a kill loses nothing and a search sees all done so far."""
    with writing(library.folder):
        library.migrate()
        files, left_out = _find_videos(library, folders)
        update = _Update(library, thorough, Indexed(unreadable=left_out.unreadable, skipped=left_out.skipped))
        update.read(files, executor)
        update.drop_deleted(folders)
        update.finish()
    return update.report


def _find_videos(library: Library, folders: list[Path]) -> tuple[list[Path], LeftOut]:
    """The folders become roots, and so does each drive mounted inside them, which can go offline by itself."""
    left_out = LeftOut()
    files = sorted({file for top in folders if top.is_dir() for file in files_under(top, VIDEO_SUFFIXES, left_out)})
    for read in chain.from_iterable(subtitle_files(files).values()):
        left_out.skipped.pop(str(read), None)
    left_out.announce()
    parents = {above for file in files for above in file.parents}
    for folder in folders:
        mounts = [above for above in parents if above.is_relative_to(folder) and os.path.ismount(above)]
        for root in [folder] * (Roots(library.roots()).of(folder) is None) + mounts:
            library.add_root(root)
    return files, left_out


class _Update:
    """One run of `index`."""

    def __init__(self, library: Library, thorough: bool, report: Indexed) -> None:
        self.library, self.thorough, self.report = library, thorough, report
        self.roots, self.known = Roots(library.roots()), {entry.path: entry for entry in library.entries()}
        self.durations = {entry.digest: entry.duration for entry in self.known.values()}
        self.query_bank = bank_vectors(load_encoder(library.encoder))
        samplings, sparse = library.samplings(), library.sparse()
        self.damaged = library.verify()
        self.dense = {digest for digest, sampling in samplings.items() if sampling} - sparse
        """These digests stay densely sampled when they are read again."""
        current = {digest for digest in self.durations if samplings.get(digest) == SAMPLING} - self.damaged
        self.done = current - sparse if thorough else current
        """These digests need no reading."""

    def read(self, files: list[Path], executor: Executor | None) -> None:
        tasks, arrays = [], self.library.arrays.resolve()
        for file in files:
            before = self.known.get(file)
            if not before or not _is_unchanged(before):
                tasks.append(IndexTask(file, self.library.encoder, self.thorough, arrays))
            elif before.digest in self.done:
                self.report.unchanged += 1
            else:
                tasks.append(self._full_task(file, before.digest))
        while tasks:  # A second round reads the files whose hashes turned out to name outdated or damaged features.
            tasks = self._read_round(tasks, executor)

    def _read_round(self, tasks: list[IndexTask], executor: Executor | None) -> list[IndexTask]:
        again = []
        with closing(read_videos(tasks, executor)) as results:  # Closing withdraws the tasks that are still waiting.
            for task, result in track(results, "Indexing", len(tasks)):
                if isinstance(result, str):
                    log.warning("Skipped: %s", result)
                    self.report.unreadable[str(task.file)] = result
                elif self._suffices(task, result):
                    outcome = self._record(task.file, result)
                    setattr(self.report, outcome, getattr(self.report, outcome) + 1)
                else:
                    again.append(self._full_task(task.file, result.digest))
        return again

    def _full_task(self, file: Path, digest: str) -> IndexTask:
        return IndexTask(file, self.library.encoder, self.thorough or digest in self.dense, None)

    def _suffices(self, task: IndexTask, result: IndexResult) -> bool:
        too_sparse = result.is_sparse and result.digest in self.dense and not task.thorough
        return result.digest in self.done or (bool(result.streams) and not too_sparse)

    def _record(self, file: Path, result: IndexResult) -> str:
        """Commit a video that has been read. Returns the field of `Indexed` in which it counts."""
        digest, before = result.digest, self.known.get(file)
        if is_new := digest not in self.done:
            if result.sampling != SAMPLING:
                raise WhenwhereError("A worker has another release of whenwhere. Install this one on every machine.")
            segments = SegmentIndex.of(result.streams[FRAMES].vectors, self.query_bank)
            self.library.put_video(digest, result.streams, segments, SAMPLING, result.is_sparse)
            self.done.add(digest)
            self.durations[digest] = result.streams[FRAMES].duration
            self.damaged.discard(digest)
        entry = Entry(before.id if before else 0, file, result.state, digest, self.durations[digest])
        if before and before.digest == digest:
            self.library.put(entry)
            return "changed" if is_new else "unchanged"
        origins = [copy for copy in self.library.entries("digest = ?", digest) if self._has_moved(copy.path, file)]
        self.library.put(entry._replace(id=origins[0].id) if origins else entry)
        return "moved" if origins else "changed" if before else "added"

    def _has_moved(self, old: Path, new: Path) -> bool:
        return self.roots.is_deleted(old) or (self.roots.is_offline(old) and old.name == new.name)

    def drop_deleted(self, folders: list[Path]) -> None:
        report, roots = self.report, self.roots
        inside = [entry for entry in self.library.entries() if any(map(entry.path.is_relative_to, folders))]
        gone = [entry for entry in inside if roots.is_deleted(entry.path)]
        if len(gone) >= _ANOTHER_DRIVE and len(gone) == len(inside) - report.added and report.added:
            log.warning(
                "None of the %d videos indexed here before is here now. In case this is another drive, "
                "they are kept: `whenwhere library remove` drops them.",
                len(gone),
            )
            report.offline, gone = len(gone), []
        # Earlier releases indexed recycle bins and thumbnail folders.
        bins = {Path(name) for name in report.skipped if Path(name).name.lower() in SYSTEM_FOLDERS}
        gone = list({*gone, *(entry for entry in inside if bins and not bins.isdisjoint(entry.path.parents))})
        report.removed = len(gone)
        report.offline += sum(roots.is_offline(entry.path) for entry in inside)
        self.library.forget(gone, [])

    def finish(self) -> None:
        """Rewrite the labels' file, make the segment indexes that are missing, and name what is still damaged."""
        try:
            write_labels(self.library)
        except InputError as error:
            log.warning("%s", error)
        sound = self.library.with_segments() - self.damaged
        view = LibraryView(self.library)
        for entry, features in view.each([e for e in self.library.entries() if e.digest not in sound]):
            if entry.digest not in self.damaged:
                self.library.put_segments(entry.digest, SegmentIndex.of(features.vectors, self.query_bank), False)


def _is_unchanged(entry: Entry) -> bool:
    with suppress(InputError, OSError):  # It has just gone, which reading it will report.
        return settled_state(entry.path) == entry.state != ""
    return False
