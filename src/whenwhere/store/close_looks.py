"""Detections, crops and shot boundaries inside a proposal, all cached."""

from functools import partial
from pathlib import Path

import numpy as np

from whenwhere.core.cache import Cache
from whenwhere.core.progress import track
from whenwhere.encoders.detector import Detector
from whenwhere.encoders.dual import Encoder
from whenwhere.store.video_features import FRAMING, cached_frames, cropped, video_structure
from whenwhere.video import structure
from whenwhere.video.reader import open_video
from whenwhere.video.source import Size

_THUMBNAIL, _CHUNK_FRAMES = (16, 16), 128


def detect(path: Path, detector: Detector, seconds: np.ndarray) -> np.ndarray:
    """[T, N, D + 6], the packed `Regions` of the frame at each time."""
    framing = "pad" if detector.pads else FRAMING
    chunks = {f"{detector.identity}/{framing}/{time:.3f}": np.array([time]) for time in seconds}
    if not detector.pads:
        return cached_frames(path, chunks, detector.size, detector.encode_images)
    shown = open_video(path).size
    width, height = (max(1, round(side * detector.size[0] / max(shown))) for side in shown)
    return cached_frames(path, chunks, (width, height), partial(detector.encode_padded, size=(width, height)))


def cuts_between(path: Path, start: float, end: float) -> np.ndarray:
    """The times of the cuts from `start` to `end`, by the test on which moments end."""
    if (video := open_video(path)).is_costly:
        times, thumbnails = _thumbnails(path, start, end, structure.THUMBNAIL)
        cuts = times[structure.find_cuts(structure.frame_changes(thumbnails, video.rate)[:, 0], video.rate)]
    else:
        cuts = video_structure(path).cut_times
    return cuts[(cuts >= start) & (cuts <= end)]


def _thumbnails(path: Path, start: float, end: float, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """The times and small pictures of every frame from a little before `start` to a little after `end`."""
    times = open_video(path).times
    first, last = (np.searchsorted(times, [start, end]) + np.array([-3, 3])).clip(0, len(times) - 1) // _CHUNK_FRAMES
    chunks = {
        f"thumbnails/{size}/{n}": times[n * _CHUNK_FRAMES : (n + 1) * _CHUNK_FRAMES] for n in range(first, last + 1)
    }
    return np.concatenate(list(chunks.values())), cached_frames(path, chunks, size, iter)


def find_cuts(path: Path, start: float, end: float) -> np.ndarray:
    """The same by the test of version 1 of the tube prior: a change far greater than its neighbours'."""
    times, thumbnails = _thumbnails(path, start, end, _THUMBNAIL)
    change = np.abs(np.diff(thumbnails.astype(np.int16), axis=0)).mean(axis=(1, 2, 3))
    padded = np.pad(change, 2)
    around = np.max([padded[offset : offset + len(change)] for offset in (0, 1, 3, 4)], axis=0)
    cuts = times[1:][(change > 12) & (change > 2 * around)]
    return cuts[(cuts >= start) & (cuts <= end)]


def encode_windows(path: Path, encoder: Encoder, seconds: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """The features of [N, 4] parts of the frames at N times, which may be in any order. Each is cached."""
    cache, regions = Cache(), [(a, b, c, d) for a, b, c, d in windows.round(4).tolist()]
    start = f"{cache.fingerprint(path)}/{encoder.identity}"
    keys = [f"{start}/{region}/at/{time:.3f}" for region, time in zip(regions, seconds, strict=True)]
    held = cache.get(keys)
    if missing := [n for n in np.argsort(seconds, kind="stable") if held[n] is None]:
        frames = zip(open_video(path).frames(seconds[missing]), missing, strict=True)
        encoded = encoder.encode_images(cropped(frame.pixels, regions[n], encoder.size) for frame, n in frames)
        for features, n in zip(track(encoded, f"Looking closer at {path.name}", len(missing)), missing, strict=True):
            cache.put(keys[n], features)
            held[n] = features
    return np.array(held)
