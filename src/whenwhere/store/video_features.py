"""A video's features on the fixed time grid, encoded once and cached in chunks."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from whenwhere.core.features import VideoFeatures, grid
from whenwhere.core.progress import track
from whenwhere.encoders.dual import Encoder
from whenwhere.store.cache import Cache
from whenwhere.video.reader import open_video
from whenwhere.video.source import Size

SECONDS_PER_STEP = 1.0
FRAMING = "stretch"
"""The whole frame is stretched to the encoder's square, so nothing at the edges is lost."""
_CHUNK_STEPS = 64


def video_duration(path: Path) -> float:
    cache = Cache()
    return float(cache.remember(f"{cache.fingerprint(path)}/duration", lambda: np.array(open_video(path).duration)))


def encode_video(path: Path, encoder: Encoder) -> VideoFeatures:
    """The frame at the middle of every step, encoded. Only chunks that the cache lacks are decoded."""
    edges = grid(video_duration(path), SECONDS_PER_STEP)
    times = np.split((edges[:-1] + edges[1:]) / 2, range(_CHUNK_STEPS, len(edges) - 1, _CHUNK_STEPS))
    chunks = {f"{encoder.identity}/{FRAMING}/{SECONDS_PER_STEP}/{n}": chunk for n, chunk in enumerate(times)}
    return VideoFeatures(cached_frames(path, chunks, encoder.size, encoder.encode_images), edges, encoder.name)


def cached_frames(
    path: Path,
    chunks: dict[str, np.ndarray],
    size: Size,
    encode: Callable[[Iterable[np.ndarray]], Iterator[np.ndarray]],
) -> np.ndarray:
    """What `encode` makes of the frames at each chunk's times, end to end. Each chunk is cached by its name."""
    cache = Cache()
    digest = cache.fingerprint(path)
    held = zip(chunks, cache.get([f"{digest}/{name}" for name in chunks]), strict=True)
    arrays = {name: array for name, array in held if array is not None}
    if missing := [name for name in chunks if name not in arrays]:
        wanted = np.concatenate([chunks[name] for name in missing])
        pictures = (frame.pixels for frame in open_video(path).frames(wanted, size))
        encoded = track(encode(pictures), f"Reading {path.name}", len(wanted))
        for name in missing:
            arrays[name] = np.stack(list(islice(encoded, len(chunks[name]))))
            cache.put(f"{digest}/{name}", arrays[name])
        next(encoded, None)  # Lets the decoder finish, and report any damage.
    return np.concatenate([arrays[name] for name in chunks])
