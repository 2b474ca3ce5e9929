"""Which frames the `paper` networks see, and at what size."""

import numpy as np

from whenwhere.core.spans import Span
from whenwhere.video.source import Size, Video

_LONG_SIDE = 720 / 448  # STCAT's limit on the long side, for its short side.


def even_frames(video: Video, segment: Span | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The times at which up to `count` evenly spaced frames of the segment start and end."""
    start, end = segment or (0, video.duration)
    first, last = np.searchsorted(video.times, [start - 1e-3, end - 1e-3]).clip(0, len(video.times))
    first = min(first, len(video.times) - 1)
    chosen = np.unique(np.linspace(first, max(first, last - 1), count).round().astype(int))
    return video.times[chosen], np.append(video.times, video.duration)[chosen + 1]


def inference_frames(video: Video, segment: Span | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`even_frames` for two passes of `count` frames, or for one if there are too few."""
    starts, ends = even_frames(video, segment, 2 * count)
    return (starts, ends) if len(starts) == 2 * count else even_frames(video, segment, count)


def fitted(size: Size, short_side: float, full_short_side: int) -> Size:
    """`size` with this short side, unless the long one would pass 720 for every 448 of the full short side."""
    scale = min(short_side / min(size), _LONG_SIDE * full_short_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
