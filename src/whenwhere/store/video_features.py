"""A video's features on the fixed time grid, encoded once and cached in chunks."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.features import VideoFeatures, grid
from whenwhere.core.progress import track
from whenwhere.core.results import Region
from whenwhere.encoders.dual import Encoder
from whenwhere.store.cache import Cache
from whenwhere.video.reader import check_header, file_state, open_video
from whenwhere.video.source import Size, warn_if_cut_short

SECONDS_PER_STEP = 1.0
FRAMING = "stretch"
"""The whole frame is stretched to the encoder's square, so nothing at the edges is lost."""
_CHUNK_STEPS = 64

Encode = Callable[[Iterable[np.ndarray]], Iterator[np.ndarray]]


def video_duration(path: Path) -> float:
    """Says where reading stops, if that is before the end that the file states."""

    def measure() -> np.ndarray:
        video = open_video(path)
        return np.array([video.duration, video.stated_duration])

    cache = Cache()
    duration, stated = cache.remember(f"{cache.fingerprint(path, check_header)}/durations", measure).tolist()
    warn_if_cut_short(path, duration, stated)
    return float(duration)


def encode_video(path: Path, encoder: Encoder, region: Region | None = None) -> VideoFeatures:
    """The frame, or a region of it, at the middle of every step. Only chunks that the cache lacks are decoded."""
    edges = grid(video_duration(path), SECONDS_PER_STEP)
    times = np.split((edges[:-1] + edges[1:]) / 2, range(_CHUNK_STEPS, len(edges) - 1, _CHUNK_STEPS))
    chunks = {f"{SECONDS_PER_STEP}/{number}": chunk for number, chunk in enumerate(times)}
    return VideoFeatures(encode_chunks(path, encoder, region, chunks), edges, encoder.name)


def encode_chunks(
    path: Path, encoder: Encoder, region: Region | None, chunks: dict[str, np.ndarray], encode: Encode | None = None
) -> np.ndarray:
    """The vectors of the frames at each chunk's times, end to end."""

    def framed(pictures: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        return (encode or encoder.encode_images)(_cropped(p, region, encoder.size) if region else p for p in pictures)

    named = {f"{encoder.identity}/{region or FRAMING}/{name}": times for name, times in chunks.items()}
    return cached_frames(path, named, None if region else encoder.size, framed)


def _cropped(picture: np.ndarray, region: Region, size: Size) -> np.ndarray:
    from PIL import Image

    x1, y1, x2, y2 = np.multiply(region, np.tile(picture.shape[1::-1], 2))
    return np.asarray(Image.fromarray(picture).resize(size, box=(x1, y1, x2, y2)))


def cached_frames(
    path: Path,
    chunks: dict[str, np.ndarray],
    size: Size | None,
    encode: Encode,
) -> np.ndarray:
    """What `encode` makes of the frames at each chunk's times, end to end. Each chunk is cached by its name."""
    cache, state = Cache(), path.is_file() and file_state(path)
    digest = cache.fingerprint(path)
    held = zip(chunks, cache.get([f"{digest}/{name}" for name in chunks]), strict=True)
    arrays = {name: array for name, array in held if array is not None}
    if missing := [name for name in chunks if name not in arrays]:
        wanted = np.concatenate([chunks[name] for name in missing])
        pictures = (frame.pixels for frame in open_video(path).frames(wanted, size))
        encoded = track(encode(pictures), f"Reading {path.name}", len(wanted))
        for name in missing:
            arrays[name] = np.stack(list(islice(encoded, len(chunks[name]))))
            if state and state != file_state(path):
                raise InputError(f"{path} changed while it was being read. Try again when it is complete.")
            cache.put(f"{digest}/{name}", arrays[name])
        next(encoded, None)  # Lets the decoder finish, and report any damage.
    return np.concatenate([arrays[name] for name in chunks])
