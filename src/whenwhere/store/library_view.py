"""A library's videos as they are now. Changed and deleted files are left out; offline ones are not."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from whenwhere.core.features import VideoFeatures
from whenwhere.core.progress import track
from whenwhere.core.results import Region
from whenwhere.encoders.dual import load_encoder
from whenwhere.store.library import FRAMES, DamagedFeatures, Entry, Library
from whenwhere.store.roots import Roots
from whenwhere.store.sparse_features import SparseVideo
from whenwhere.store.video_features import SAMPLING, encode_video

log = logging.getLogger(__name__)

_CURRENT, _OFFLINE, _STALE = range(3)
"""What has become of a video's file, best first."""


class LibraryView:
    def __init__(self, library: Library, region: Region | None = None) -> None:
        self.library, self.region, self._roots = library, region, Roots(library.roots())
        self._stale: dict[int, bool] = {}
        self._damaged: set[str] = set()

    def entries(self, folder: Path | None = None) -> list[Entry]:
        """One entry for each content, in the library or in a folder of it.

        Of identical copies, one that is online and unchanged is preferred, and then one that is offline.
        """
        copies: dict[str, list[Entry]] = {}
        for entry in (listed := self.library.under(folder) if folder else self.library.entries()):
            copies.setdefault(entry.digest, []).append(entry)
        if len(listed) == len(copies):
            return listed
        log.info("Identical copies count once, which leaves out %d of the videos.", len(listed) - len(copies))
        chosen = (min(own, key=self._status) if own[1:] else own[0] for own in copies.values())
        return sorted(chosen, key=lambda entry: bytes(entry.path))

    def _status(self, entry: Entry) -> int:
        if entry.is_current():
            return _CURRENT
        return _STALE if entry.is_reachable() or self._roots.is_deleted(entry.path) else _OFFLINE

    def is_stale(self, entry: Entry) -> bool:
        if entry.id not in self._stale:
            self._stale[entry.id] = self._status(entry) == _STALE
            if self._stale[entry.id]:
                log.warning("%s has changed or gone since it was indexed, so it is left out. Run `index`.", entry.path)
        return self._stale[entry.id]

    def features(self, entry: Entry, thorough: bool = False) -> VideoFeatures | None:
        """The frames. With `thorough`, a video that was sampled sparsely is sampled densely, if it is online."""
        if self.region or (thorough and entry.digest in self.sparse):
            if entry.is_reachable():
                return encode_video(entry.path, load_encoder(self.library.encoder), self.region)
            if self.region:
                log.warning("%s is offline, so a region of it cannot be searched.", entry.path)
                return None
            log.warning("%s is offline, so only the library's sparse sampling of it is used.", entry.path)
        return self.stream(entry, FRAMES)

    def stream(self, entry: Entry, name: str) -> VideoFeatures | None:
        """A stored stream. None if the video has none of that name, or if it is damaged, which is announced."""
        try:
            return self.library.stream(entry, name)
        except DamagedFeatures as error:
            self._announce(entry, error)
            return None

    def each(self, entries: Sequence[Entry], thorough: bool = False) -> Iterator[tuple[Entry, VideoFeatures]]:
        for entry in track(entries, "Reading the library", len(entries)):
            if features := self.features(entry, thorough):
                yield entry, features

    def steps(self, entry: Entry, segments: Sequence[range], width: int) -> np.ndarray | None:
        """The frame embeddings of these steps, end to end."""
        if self.region:
            features = self.features(entry)
            return features.vectors[np.concatenate(segments)] if features else None
        try:
            return self.library.steps(entry, segments, width)
        except DamagedFeatures as error:
            self._announce(entry, error)
            return None

    def _announce(self, entry: Entry, error: DamagedFeatures) -> None:
        if entry.digest not in self._damaged:
            self._damaged.add(entry.digest)
            log.warning("Left out: %s", error)

    def sparse_video(self, entry: Entry) -> SparseVideo | None:
        """The means to sample parts of a video densely, if this release sampled it sparsely and it is online."""
        is_sparse = entry.digest in self.sparse and self.samplings.get(entry.digest) == SAMPLING
        if self.region or not is_sparse or not entry.is_reachable():
            return None
        return SparseVideo.open(entry.path, load_encoder(self.library.encoder))

    @cached_property
    def sparse(self) -> set[str]:
        return self.library.sparse()

    @cached_property
    def samplings(self) -> dict[str, str]:
        return self.library.samplings()
