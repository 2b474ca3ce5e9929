"""A video's features from a coarse look, which depends on the file alone, and from closer looks at parts of it."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from pathlib import Path

import numpy as np

from whenwhere.core.features import VideoFeatures, grid, unit
from whenwhere.core.results import Region
from whenwhere.encoders.dual import Encoder
from whenwhere.store.cache import Cache
from whenwhere.store.video_features import SECONDS_PER_STEP, encode_chunks, video_duration
from whenwhere.video.keyframes import KeyframePlan, plan_keyframes
from whenwhere.video.reader import open_video

_SHORTEST_SECONDS = 60
"""A shorter video is read at every step."""
_CHUNK_FRAMES, _SAME_LEVELS = 256, 4


class SparseVideo:
    """Steps that are not looked at are filled in from their neighbours in the same shot."""

    def __init__(
        self, path: Path, encoder: Encoder, region: Region | None, glance: KeyframePlan, edges: np.ndarray
    ) -> None:
        self.path, self.encoder, self.region, self.glance, self.edges = path, encoder, region, glance, edges
        self.seen = np.flatnonzero(np.isfinite(glance.times))

    @classmethod
    def open(cls, path: Path, encoder: Encoder, region: Region | None = None) -> "SparseVideo | None":
        """None if the video has to be read at every step."""
        if (duration := video_duration(path)) <= _SHORTEST_SECONDS:
            return None
        cache, edges = Cache(), grid(duration, SECONDS_PER_STEP)

        def plan() -> np.ndarray:
            packets = open_video(path).packets
            return np.array((packets and plan_keyframes(packets, edges)) or [], np.float64)

        planned = cache.remember(f"{cache.fingerprint(path)}/glance", plan)
        return cls(path, encoder, region, KeyframePlan(planned[0], *planned[1:] > 0), edges) if planned.size else None

    def features(self) -> VideoFeatures:
        seen, shot = self.seen, self.glance.after_cut.cumsum()
        times = np.split(self.glance.times[seen], range(_CHUNK_FRAMES, len(seen), _CHUNK_FRAMES))
        chunks = {f"glance/{number}": chunk for number, chunk in enumerate(times)}
        vectors = encode_chunks(self.path, self.encoder, self.region, chunks, self._changed_only)
        filled = np.empty((len(shot), vectors.shape[1]), np.float16)
        for steps in np.array_split(np.arange(len(shot)), 1 + len(shot) // 1024):
            after = np.searchsorted(seen, steps).clip(max=len(seen) - 1)
            before = (np.searchsorted(seen, steps, "right") - 1).clip(min=0)
            share = (steps - seen[before]) / (seen[after] - seen[before]).clip(min=1)
            share = np.where(shot[seen[after]] != shot[steps], 0, np.where(shot[seen[before]] != shot[steps], 1, share))
            filled[steps] = unit(vectors[before] * (1 - share[:, None]) + vectors[after] * share[:, None])
        return VideoFeatures(filled, self.edges, self.encoder.name)

    def gaps_at(self, seconds: Iterable[float]) -> set[tuple[int, int]]:
        """The stretches of steps, from one look to the next, in which these ends of moments are still uncertain."""
        bounds, steps = np.union1d(self.seen, [0, len(self.edges) - 1]), set()
        for edge in (int(np.abs(self.edges - time).argmin()) for time in seconds):
            if 0 < edge < len(self.edges) - 1 and not self.glance.is_exact[edge]:
                steps |= {edge - 1, edge}
        return {(int(bounds[n - 1]), int(bounds[n])) for n in np.searchsorted(bounds, list(steps), "right")}

    def closer(self, features: VideoFeatures, gaps: Iterable[tuple[int, int]]) -> VideoFeatures:
        """The features, which may be of part of the video, with every step of these gaps looked at."""
        middles, offset = (self.edges[:-1] + self.edges[1:]) / 2, np.searchsorted(self.edges, features.edges[0])
        chunks = {f"steps/{first}-{last}": middles[first:last] for first, last in sorted(gaps)}
        steps = np.searchsorted(middles, np.concatenate(list(chunks.values()))) - offset
        vectors, inside = np.array(features.vectors), (steps >= 0) & (steps < len(features.vectors))
        vectors[steps[inside]] = encode_chunks(self.path, self.encoder, self.region, chunks)[inside]
        return VideoFeatures(vectors, features.edges, features.encoder)

    def _changed_only(self, pictures: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Encode, but give a picture that is the same as the last one encoded that one's vector."""
        source = iter(pictures)
        while True:  # Each chunk starts afresh, so that it does not depend on which others the cache lacks.
            is_new: list[bool] = []
            vectors = list(self.encoder.encode_images(_changed(islice(source, _CHUNK_FRAMES), is_new)))
            if not vectors:
                return
            yield from (vectors[count - 1] for count in accumulate(is_new))


def _changed(pictures: Iterable[np.ndarray], is_new: list[bool]) -> Iterator[np.ndarray]:
    """Those that differ from the last one given. `is_new` is told which they were."""
    from PIL import Image

    last = None
    for picture in pictures:
        blocks = np.asarray(Image.fromarray(picture).reduce(4), np.int16)  # Grain cancels; a small animal does not.
        is_new.append(last is None or int(np.abs(blocks - last).max()) > _SAME_LEVELS)
        if is_new[-1]:
            last = blocks
            yield picture
