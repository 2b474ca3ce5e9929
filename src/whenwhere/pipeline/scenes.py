"""Whether a video is indoors, judged by the encoder."""

from pathlib import Path

import numpy as np

from whenwhere.datasets.splits import Scene
from whenwhere.encoders.dual import Encoder
from whenwhere.store.video_features import cached_frames, video_duration

_INDOOR = ("indoors", "in a room", "in a home", "in a hall")
_OUTDOOR = ("outdoors", "in a street", "in a park", "in the countryside")


def scene_by_pictures(path: Path, encoder: Encoder) -> Scene:
    """Indoor above a mean probability of 0.7 over eight frames, outdoor below 0.3, and otherwise neither."""
    times = {f"{encoder.identity}/eighths": (np.arange(8) + 0.5) / 8 * video_duration(path)}
    frames = cached_frames(path, times, encoder.size, encoder.encode_images)
    places = np.stack([encoder.encode_text(f"a photo taken {place}").vector for place in _INDOOR + _OUTDOOR])
    odds = np.exp(100 * (frames @ places.T).astype(np.float64))
    indoor = (odds[:, : len(_INDOOR)].sum(axis=1) / odds.sum(axis=1)).mean()
    return "indoor" if indoor > 0.7 else "outdoor" if indoor < 0.3 else None
