"""A library's videos as they are now. Changed and deleted files are left out; offline ones are not."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from whenwhere.core.features import VideoFeatures
from whenwhere.core.progress import track
from whenwhere.core.results import Region
from whenwhere.encoders.dual import load_encoder
from whenwhere.store.library import Entry, Library
from whenwhere.store.roots import Roots
from whenwhere.store.sparse_features import SparseVideo
from whenwhere.store.video_features import encode_video

log = logging.getLogger(__name__)


class LibraryView:
    def __init__(self, library: Library, region: Region | None = None) -> None:
        self.library, self.region, self._roots = library, region, Roots(library.roots())
        self._stale: dict[int, bool] = {}

    def is_stale(self, entry: Entry) -> bool:
        if entry.id not in self._stale:
            self._stale[entry.id] = not entry.is_current() and not self._roots.is_offline(entry.path)
            if self._stale[entry.id]:
                log.warning("%s has changed or gone since it was indexed, so it is left out. Run `index`.", entry.path)
        return self._stale[entry.id]

    def features(self, entry: Entry, thorough: bool = False) -> VideoFeatures | None:
        """With `thorough`, a video that the library has only glanced at is read at every step, if it is online."""
        if self.region or (thorough and entry.digest in self.coarse_digests):
            if entry.path.is_file():
                return encode_video(entry.path, load_encoder(self.library.encoder), self.region)
            if self.region:
                log.warning("%s is offline, so a region of it cannot be searched.", entry.path)
                return None
            log.warning("%s is offline, so only the library's coarse look at it is used.", entry.path)
        try:
            return self.library.features(entry)
        except FileNotFoundError:
            log.warning("%s has left the library, or lost its features. Run `index`.", entry.path)
            return None

    def each(self, entries: Sequence[Entry], thorough: bool = False) -> Iterator[tuple[Entry, VideoFeatures]]:
        for entry in track(entries, "Reading the library", len(entries)):
            if features := self.features(entry, thorough):
                yield entry, features

    def steps(self, entry: Entry, stretches: Sequence[range], width: int) -> np.ndarray | None:
        if not self.region:
            return self.library.steps(entry, stretches, width)
        features = self.features(entry)
        return features.vectors[np.concatenate(stretches)] if features else None

    def coarse(self, entry: Entry) -> SparseVideo | None:
        """The way to a closer look, if the video needs one and is at hand."""
        if self.region or entry.digest not in self.coarse_digests or not entry.path.is_file():
            return None
        return SparseVideo.open(entry.path, load_encoder(self.library.encoder))

    @cached_property
    def coarse_digests(self) -> set[str]:
        return self.library.coarse()
