"""Bringing a library up to date with a folder tree."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from whenwhere.core.errors import InputError
from whenwhere.core.paths import VIDEO_SUFFIXES, files_under
from whenwhere.core.progress import track
from whenwhere.encoders.dual import load_encoder
from whenwhere.store.cache import Cache, settled_state
from whenwhere.store.library import Entry, Library, writing
from whenwhere.store.library_labels import write_labels
from whenwhere.store.roots import Roots
from whenwhere.store.video_features import encode_video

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


def index_folders(library: Library, folders: list[Path]) -> Indexed:
    """Each video is committed as it is finished, so a kill loses nothing and a search sees all done so far."""
    report = Indexed()
    with writing(library.folder):
        files = sorted({file for folder in folders for file in files_under(folder, VIDEO_SUFFIXES)})
        for folder in folders:
            mounts = {above for file in files for above in file.parents if above.is_relative_to(folder)}
            for root in [folder] * (Roots(library.roots()).of(folder) is None) + [m for m in mounts if m.is_mount()]:
                library.add_root(root)
        roots, known = Roots(library.roots()), {entry.path: entry for entry in library.entries()}
        for file in track(files, "Indexing", len(files)):
            try:
                _index_file(library, file, known.get(file), roots, report)
            except (InputError, PermissionError, FileNotFoundError) as error:
                log.warning("Skipped: %s", error)
                report.unreadable[str(file)] = str(error)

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
    return report


def _index_file(library: Library, file: Path, before: Entry | None, roots: Roots, report: Indexed) -> None:
    state = settled_state(file)
    digest = before.digest if before and state and before.state == state else Cache().fingerprint(file)
    stored = library.array_file(digest).exists()
    if before and before.digest == digest and stored:
        if before.state != state:
            library.put(before._replace(state=state))
        report.unchanged += 1
        return
    twins = library.entries("digest = ?", digest) if stored else []
    left = [t for t in twins if roots.is_deleted(t.path) or (roots.is_offline(t.path) and t.path.name == file.name)]
    if twins:
        library.put(Entry(left[0].id if left else before.id if before else 0, file, state, digest, twins[0].duration))
    else:
        features = encode_video(file, load_encoder(library.encoder))
        library.put(Entry(before.id if before else 0, file, state, digest, features.duration), features.vectors)
    outcome = "moved" if left else "changed" if before else "added"
    setattr(report, outcome, getattr(report, outcome) + 1)
