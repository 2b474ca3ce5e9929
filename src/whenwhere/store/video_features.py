"""A video's structure, and its features on every step. Each is computed once and cached."""

from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, islice
from pathlib import Path

import numpy as np

from whenwhere.core.cache import Cache
from whenwhere.core.errors import InputError
from whenwhere.core.features import VideoFeatures
from whenwhere.core.files import file_state
from whenwhere.core.progress import track
from whenwhere.core.results import Region
from whenwhere.encoders.dual import Encoder
from whenwhere.video.reader import check_header, open_video
from whenwhere.video.source import Size, warn_if_cut_short
from whenwhere.video.structure import THUMBNAIL, Structure, dense_structure, frame_changes

FRAMING = "stretch"
"""The whole frame is stretched to the encoder's square, so nothing at the edges is lost."""
SAMPLING = "structure-3"
"""Change it when the reader, the structure or the sampling gives other values. It is part of every cache key, and
`index` reads again each online video that was read by another."""
_CHUNK_FRAMES = 256
_SAME_LEVELS = 4
"""A picture is unchanged if no thumbnail pixel differs by more: grain cancels there, and a small animal does not."""

Encode = Callable[[Iterable[np.ndarray]], Iterator[np.ndarray]]


def remember(path: Path, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """A value that depends on the file's contents alone."""
    cache = Cache()
    return cache.remember(f"{cache.fingerprint(path, check_header)}/{SAMPLING}/{name}", compute)


def video_duration(path: Path) -> float:
    """Says where reading stops, if that is before the end that the file states."""

    def measure() -> np.ndarray:
        video = open_video(path)
        return np.array([video.duration, video.stated_duration])

    duration, stated = remember(path, "durations", measure).tolist()
    warn_if_cut_short(path, duration, stated)
    return float(duration)


def changes_of(path: Path, frames: slice) -> np.ndarray:
    """`frame_changes` for a run of the video's frames."""
    video = open_video(path)
    times = video.times[frames]
    thumbnails = (frame.pixels for frame in video.frames(times, THUMBNAIL))
    return frame_changes(track(thumbnails, f"Finding the cuts of {path.name}", len(times)), video.rate)


def video_structure(path: Path) -> Structure:
    """From every frame."""

    def find() -> np.ndarray:
        edges, cuts, motion = dense_structure(open_video(path).times, duration, changes_of(path, slice(None)))
        return np.column_stack([edges[:-1], cuts, motion])

    duration = video_duration(path)
    starts, cuts, motion = remember(path, "structure", find).T
    return Structure(np.append(starts, duration), cuts > 0, motion)


def step_times(path: Path, edges: np.ndarray) -> np.ndarray:
    """[T], when each step is sampled: at its middle or, to save decoding a large video twice, at a handy time in it."""
    middles, handy = (edges[:-1] + edges[1:]) / 2, remember(path, "handy times", lambda: open_video(path).handy_times)
    if not len(handy):
        return middles
    nearest = handy[np.searchsorted((handy[:-1] + handy[1:]) / 2, middles)]
    return np.where((nearest >= edges[:-1]) & (nearest < edges[1:]), nearest, middles)


def encode_video(path: Path, encoder: Encoder, region: Region | None = None) -> VideoFeatures:
    """Dense sampling: a frame, or a region of it, for every step."""
    edges, cuts, motion = video_structure(path)
    vectors, _ = encode_series(path, encoder, region, "steps", step_times(path, edges))
    return VideoFeatures(vectors, edges, encoder.name, np.column_stack([cuts, motion]).astype(np.float32))


def encode_series(
    path: Path, encoder: Encoder, region: Region | None, name: str, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """[T, D] embeddings of a series of frames that `name` identifies, and their [T, 2] `frame_changes`.

    A picture that has not changed is encoded once.
    """

    def encode(pictures: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        source = iter(pictures)
        while True:  # Each chunk starts afresh, so that it does not depend on which others the cache lacks.
            seen: list[tuple[np.ndarray, bool]] = []
            if not (vectors := list(encoder.encode_images(_changed(islice(source, _CHUNK_FRAMES), seen)))):
                return
            thumbnails, is_new = zip(*seen, strict=True)
            for count, changes in zip(accumulate(is_new), frame_changes(thumbnails, 1), strict=True):
                yield np.concatenate([vectors[count - 1], changes], dtype=np.float16)

    parts = np.split(times, range(_CHUNK_FRAMES, len(times), _CHUNK_FRAMES))
    rows = _encode_chunks(path, encoder, region, {f"{name}/{n}": part for n, part in enumerate(parts)}, encode)
    return rows[:, :-2], rows[:, -2:]


def encode_frames(path: Path, encoder: Encoder, region: Region | None, times: np.ndarray) -> np.ndarray:
    """[T, ...], for the frames at these rising times. Each is cached by itself."""
    chunks = {f"{time:.6f}": np.array([time]) for time in times}
    return _encode_chunks(path, encoder, region, chunks, encoder.encode_images)


def _encode_chunks(
    path: Path, encoder: Encoder, region: Region | None, chunks: dict[str, np.ndarray], encode: Encode
) -> np.ndarray:
    def framed(pictures: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        return encode(cropped(p, region, encoder.size) if region else p for p in pictures)

    named = {f"{encoder.identity}/{region or FRAMING}/{name}": times for name, times in chunks.items()}
    return cached_frames(path, named, None if region else encoder.size, framed)


def cropped(picture: np.ndarray, region: Region, size: Size) -> np.ndarray:
    from PIL import Image

    x1, y1, x2, y2 = np.multiply(region, np.tile(picture.shape[1::-1], 2))
    return np.asarray(Image.fromarray(picture).resize(size, box=(x1, y1, x2, y2)))


def _changed(pictures: Iterable[np.ndarray], seen: list[tuple[np.ndarray, bool]]) -> Iterator[np.ndarray]:
    """Those that differ from the last one given. `seen` gets each picture's thumbnail, and whether it was given."""
    from PIL import Image

    last = None
    for picture in pictures:
        blocks = np.asarray(Image.fromarray(picture).resize(THUMBNAIL, Image.Resampling.BOX), np.int16)
        seen.append((blocks, last is None or int(np.abs(blocks - last).max()) > _SAME_LEVELS))
        if seen[-1][1]:
            last = blocks
            yield picture


def cached_frames(path: Path, chunks: dict[str, np.ndarray], size: Size | None, encode: Encode) -> np.ndarray:
    """What `encode` makes of the frames at each chunk's times, end to end. Each chunk is cached by its name."""
    cache, state = Cache(), path.is_file() and file_state(path)
    prefix = f"{cache.fingerprint(path)}/{SAMPLING}"
    held = zip(chunks, cache.get([f"{prefix}/{name}" for name in chunks]), strict=True)
    arrays = {name: array for name, array in held if array is not None}
    if missing := [name for name in chunks if name not in arrays]:
        wanted = np.concatenate([chunks[name] for name in missing])
        pictures = (frame.pixels for frame in open_video(path).frames(wanted, size))
        encoded = track(encode(pictures), f"Reading {path.name}", len(wanted))
        for name in missing:
            arrays[name] = np.stack(list(islice(encoded, len(chunks[name]))))
            if state and state != file_state(path):
                raise InputError(f"{path} changed while it was being read. Try again when it is complete.")
            cache.put(f"{prefix}/{name}", arrays[name])
        next(encoded, None)  # Lets the decoder finish, and report any damage.
    return np.concatenate([arrays[name] for name in chunks])
