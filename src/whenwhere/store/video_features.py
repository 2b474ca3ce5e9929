"""A video's features on the fixed time grid, encoded once and cached in chunks."""

from itertools import islice
from pathlib import Path

import numpy as np

from whenwhere.core.features import VideoFeatures, grid
from whenwhere.core.progress import track
from whenwhere.encoders.dual import Encoder
from whenwhere.store.cache import Cache
from whenwhere.video.reader import open_video

SECONDS_PER_STEP = 1.0
FRAMING = "stretch"
"""The whole frame is stretched to the encoder's square, so nothing at the edges is lost."""
_CHUNK_STEPS = 64


def video_duration(path: Path) -> float:
    cache = Cache()
    return float(cache.remember(f"{cache.fingerprint(path)}/duration", lambda: np.array(open_video(path).duration)))


def encode_video(path: Path, encoder: Encoder) -> VideoFeatures:
    """The frame at the middle of every step, encoded. Only chunks that the cache lacks are decoded."""
    cache = Cache()
    digest = cache.fingerprint(path)
    edges = grid(video_duration(path), SECONDS_PER_STEP)
    times = np.split((edges[:-1] + edges[1:]) / 2, range(_CHUNK_STEPS, len(edges) - 1, _CHUNK_STEPS))
    keys = [f"{digest}/{encoder.identity}/{FRAMING}/{SECONDS_PER_STEP}/{n}" for n in range(len(times))]
    chunks = {n: chunk for n, chunk in enumerate(cache.get(keys)) if chunk is not None}
    if missing := [n for n in range(len(times)) if n not in chunks]:
        wanted = np.concatenate([times[n] for n in missing])
        frames = open_video(path).frames(wanted, encoder.size)
        vectors = track(encoder.encode_images(f.pixels for f in frames), f"Reading {path.name}", len(wanted))
        for n in missing:
            chunks[n] = np.stack(list(islice(vectors, len(times[n]))))
            cache.put(keys[n], chunks[n])
        next(vectors, None)  # Lets the decoder finish, and report any damage.
    return VideoFeatures(np.concatenate([chunks[n] for n in range(len(times))]), edges, encoder.name)
