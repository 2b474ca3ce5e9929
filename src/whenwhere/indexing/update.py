"""Bringing a library up to date with a folder tree."""

import logging
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.paths import VIDEO_SUFFIXES, files_under
from whenwhere.core.progress import track
from whenwhere.encoders.dual import load_encoder
from whenwhere.indexing.tasks import IndexResult, IndexTask, read_videos
from whenwhere.models.moment.bank import bank_vectors
from whenwhere.store.cache import settled_state
from whenwhere.store.library import Entry, Library, writing
from whenwhere.store.library_labels import write_labels
from whenwhere.store.library_view import LibraryView
from whenwhere.store.roots import Roots
from whenwhere.store.segment_index import SegmentIndex
from whenwhere.store.video_features import video_duration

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
    unreadable: dict[str, str] = field(default_factory=dict)
    """Each file's error."""


def index_folders(library: Library, folders: list[Path], thorough: bool, executor: Executor | None) -> Indexed:
    """Each video is committed as it is finished, so a kill loses nothing and a search sees all done so far."""
    report = Indexed()
    with writing(library.folder):
        library.migrate()
        files = sorted({file for folder in folders for file in files_under(folder, VIDEO_SUFFIXES)})
        for folder in folders:
            mounts = {above for file in files for above in file.parents if above.is_relative_to(folder)}
            for root in [folder] * (Roots(library.roots()).of(folder) is None) + [m for m in mounts if m.is_mount()]:
                library.add_root(root)
        roots, known = Roots(library.roots()), {entry.path: entry for entry in library.entries()}
        background, coarse = bank_vectors(load_encoder(library.encoder)), library.coarse() if thorough else set()
        orders = []
        for file in files:
            before = known.get(file)
            again = before is not None and before.digest in coarse
            if before and not again and _is_unchanged(library, before):
                report.unchanged += 1
            else:
                orders.append(IndexTask(file, library.encoder, thorough, None if again else library.arrays.resolve()))
        for order, read in track(read_videos(orders, executor), "Indexing", len(orders)):
            if isinstance(read, str):
                log.warning("Skipped: %s", read)
                report.unreadable[str(order.file)] = read
            else:
                outcome = _record(library, order.file, read, known.get(order.file), roots, background)
                setattr(report, outcome, getattr(report, outcome) + 1)
        inside = [entry for entry in library.entries() if any(map(entry.path.is_relative_to, folders))]
        gone = [entry for entry in inside if roots.is_deleted(entry.path)]
        if len(gone) >= _ANOTHER_DRIVE and len(gone) == len(inside) - report.added and report.added:
            log.warning(
                "None of the %d videos indexed here before is here now. In case this is another drive, "
                "they are kept: `whenwhere library remove` drops them.",
                len(gone),
            )
            report.offline, gone = len(gone), []
        report.removed = len(gone)
        report.offline += sum(roots.is_offline(entry.path) for entry in inside)
        library.forget(gone, [])
        write_labels(library)
        sketched = library.sketched()
        for entry, features in LibraryView(library).each([e for e in library.entries() if e.digest not in sketched]):
            library.put_sketch(entry.digest, SegmentIndex.of(features.vectors, background), is_coarse=False)
    return report


def _is_unchanged(library: Library, entry: Entry) -> bool:
    with suppress(InputError, OSError):  # It has just gone, which reading it will report.
        return settled_state(entry.path) == entry.state != "" and library.array_file(entry.digest).exists()
    return False


def _record(
    library: Library, file: Path, read: IndexResult, before: Entry | None, roots: Roots, background: np.ndarray
) -> str:
    """Commit a video that has been read. Returns the field of `Indexed` in which it counts."""
    twins = library.entries("digest = ?", read.digest)
    if features := read.features:
        library.put_features(
            read.digest, features.vectors, SegmentIndex.of(features.vectors, background), read.is_coarse
        )
    duration = features.duration if features else twins[0].duration if twins else video_duration(file)
    if before and before.digest == read.digest:
        library.put(before._replace(state=read.state))
        return "changed" if features else "unchanged"
    left = [t for t in twins if roots.is_deleted(t.path) or (roots.is_offline(t.path) and t.path.name == file.name)]
    library.put(Entry(left[0].id if left else before.id if before else 0, file, read.state, read.digest, duration))
    return "moved" if left else "changed" if before else "added"
