"""The frames that were last decoded, kept because a later stage often asks for some of them at another size."""

from collections.abc import Callable, Iterator
from threading import Lock

import av
import numpy as np

_MOST_PIXELS = 200e6
"""About 300 MB of ordinary video: a hundred frames of 1080p. A larger request is not kept."""


class RecentFrames:
    def __init__(self) -> None:
        self._kept: tuple[object, dict[int, av.VideoFrame]] = (None, {})
        self._lock = Lock()

    def pictures(
        self,
        owner: object,
        indices: list[int],
        decoded: Iterator[av.VideoFrame],
        convert: Callable[[av.VideoFrame], np.ndarray],
    ) -> Iterator[np.ndarray]:
        """The frames of `owner` at these indices, converted. `decoded` is read only if they are not all kept."""
        kept_owner, kept = self._kept
        if kept_owner is owner and all(index in kept for index in indices):
            for index in indices:
                with self._lock:  # Converting changes a frame's colour tags for a moment.
                    picture = convert(kept[index])
                yield picture
            return
        self._kept = _, kept = owner, {}
        for frame, index in zip(decoded, indices, strict=True):
            picture = convert(frame)
            if len(indices) * frame.width * frame.height <= _MOST_PIXELS:
                kept[index] = frame
            yield picture
