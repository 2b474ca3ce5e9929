"""The rows of a run: labelled source rows, split for validation, and an unlabelled target."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from whenwhere.core.cache import Cache
from whenwhere.core.errors import InputError
from whenwhere.core.paths import LABELS, VIDEO_SUFFIXES, hdf5_file
from whenwhere.core.sample import Sample
from whenwhere.datasets.labels import clean_labels, with_footage
from whenwhere.datasets.media import list_media
from whenwhere.datasets.rows import read_rows, read_sentences
from whenwhere.models.moment.bank import bank_sentences
from whenwhere.pipeline.footage import footage_duration
from whenwhere.store.library import Library, is_library


@dataclass(frozen=True)
class Target:
    """Footage and sentences with no labels. `rows` pairs them, when that is known."""

    videos: dict[Path, float | None] = field(default_factory=dict)
    """Each with its duration, if a row gave one."""
    sentences: list[str] = field(default_factory=list)
    rows: list[Sample] = field(default_factory=list)
    names: dict[Path, str] = field(default_factory=dict)
    """Of the videos that a library's arrays stand for."""
    originals: dict[Path, Path] = field(default_factory=dict)
    """Those videos."""
    is_described: bool = False
    """The sentences are the user's, and not the query bank's."""


@dataclass(frozen=True)
class Data:
    source: list[Sample]
    validation: list[Sample]
    target: Target
    labelled: list[Sample] = field(default_factory=list)
    """The few target rows that the user has labelled, and given apart from the target."""

    @property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys([*(row.path for row in self.source + self.validation), *self.target_paths]))

    @property
    def target_paths(self) -> list[Path]:
        return [*self.target.videos, *(row.path for row in self.labelled)]

    @property
    def sentences(self) -> list[str]:
        return [row.query for row in self.source + self.validation + self.labelled] + self.target.sentences

    def summary(self) -> dict[str, Any]:
        """What a model records of its data: counts, and a hash of the footage, the sentences and the labels."""
        fingerprint = cache(Cache().fingerprint)

        def footage(path: Path) -> str:
            return fingerprint(hdf5_file(path) or path) + path.name

        def listed(rows: list[Sample]) -> list[Any]:
            return [
                (footage(row.path), row.query, row.windows, hash(row.boxes), row.duration, row.segment, row.absent)
                for row in rows
            ]

        target = self.target
        everything = [
            *map(listed, (self.source, self.validation, target.rows, self.labelled)),
            *map(footage, target.videos),
            target.sentences,
        ]
        return {
            "source_rows": len(self.source),
            "validation_rows": len(self.validation),
            "target_videos": len(target.videos),
            "target_sentences": len(target.sentences),
            "target_paired": bool(target.rows),
            "target_labels": len(self.labelled),
            "sha256": hashlib.sha256(json.dumps(everything).encode()).hexdigest(),
        }


def read_labels(file: Path | None, media: Path | None, library: Library | None) -> list[Sample]:
    """Labelled rows, or a library's. Rows without boxes use `library`'s features, unless they were sampled sparsely."""
    if file is None:
        return []
    file = file / LABELS if is_library(file) else file
    library = library or (Library(file.parent) if is_library(file.parent) else None)
    return _in_order(
        clean_labels(_borrowing(read_rows(file, media, labelled=True), library), file, footage_duration)[0]
    )


def _borrowing(rows: list[Sample], library: Library | None) -> list[Sample]:
    if library is None or any(row.boxes for row in rows):
        return rows
    named = {path for row in rows for path in (row.path.absolute(), row.path.resolve())}
    sparse, listed = library.sparse(), [entry for entry in library.entries() if entry.path in named]
    held = {e.path: e for e in listed if (e.digest not in sparse and e.is_current()) or not e.path.exists()}
    entries = [held.get(row.path.absolute()) or held.get(row.path.resolve()) for row in rows]
    return [
        replace(row, path=library.array_file(e.digest), duration=e.duration) if e else row
        for row, e in zip(rows, entries, strict=True)
    ]


def read_target(
    target: Path, sentences: Path | None, media: Path | None, unpaired: bool, library: Library | None
) -> Target:
    """A file of rows, whose times and boxes are never read, or a folder or library and a file of sentences.

    For footage alone, the bank of everyday sentences stands in.
    """
    extra = read_sentences(sentences) if sentences else []
    described = sorted(set(extra or bank_sentences()))
    if is_library(target):
        library = Library(target)
        entries = {library.array_file(entry.digest): entry for entry in library.entries()}
        names = {array: entry.path.name for array, entry in entries.items()}
        durations, originals = (
            {array: getattr(e, name) for array, e in entries.items()} for name in ("duration", "path")
        )
        return Target(durations, described, [], names, originals, bool(extra))
    if (single := target.is_file() and target.suffix.lower() in VIDEO_SUFFIXES) or target.is_dir() or hdf5_file(target):
        videos = _borrowing(
            [Sample(str(path), "", path) for path in ([target] if single else list_media(target))], library
        )
        names = {video.path: Path(video.video).name for video in videos}
        originals = {video.path: Path(video.video) for video in videos if video.path != Path(video.video)}
        return Target({video.path: video.duration for video in videos}, described, [], names, originals, bool(extra))
    if extra and not unpaired:
        raise InputError(f"{target} already pairs videos with sentences. Leave out --sentences, or add --unpaired.")
    rows = _in_order(with_footage(_borrowing(read_rows(target, media, labelled=False), library), target))
    queries = sorted({row.query for row in rows}.union(extra))
    return Target({row.path: row.duration for row in rows}, queries, [] if unpaired else rows, is_described=True)


def hold_out(rows: list[Sample], share: float) -> tuple[list[Sample], list[Sample]]:
    """Training and validation rows, split by video. With too few videos for the share, none are held out."""
    videos = sorted({row.path for row in rows}, key=lambda path: (hashlib.sha256(path.name.encode()).digest(), path))
    held = set(videos[: min(int(share * len(videos)), len(videos) - 1)])
    return [row for row in rows if row.path not in held], [row for row in rows if row.path in held]


def _in_order(rows: list[Sample]) -> list[Sample]:
    """A file's order of rows often follows the order of events, so it must not reach training."""
    return sorted(rows, key=lambda row: (row.path, row.duration or 0, row.segment or (), row.query, row.windows))
