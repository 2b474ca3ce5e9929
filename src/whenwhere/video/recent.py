"""The frames that were last decoded, kept because a later stage often asks for some of them at another size."""

from collections.abc import Callable, Container, Iterator
from threading import Lock

import av
import numpy as np

MOST_PIXELS = 200e6
"""About 300 MB of ordinary video: a hundred frames of 1080p."""


class RecentFrames:
    """Of one video at a time. The oldest make room."""

    def __init__(self) -> None:
        self._kept: tuple[object, dict[int, av.VideoFrame]] = (None, {})
        self._lock = Lock()

    def pictures(
        self,
        owner: object,
        indices: list[int],
        decode: Callable[[np.ndarray], Iterator[av.VideoFrame]],
        convert: Callable[[av.VideoFrame], np.ndarray],
        worth_keeping: Container[int],
    ) -> Iterator[np.ndarray]:
        """The frames of `owner` at these indices, converted. Only those that are not kept are decoded."""
        with self._lock:
            self._kept = _, kept = self._kept if self._kept[0] is owner else (owner, {})
            held = {index: kept[index] for index in indices if index in kept}
        missing = np.array([index for index in indices if index not in held])
        decoded = decode(missing) if len(missing) else iter([])
        for index in indices:
            frame = held.pop(index, None) or next(decoded)
            with self._lock:  # Converting changes a frame's colour tags for a moment.
                picture = convert(frame)
                if index in worth_keeping:
                    kept[index] = frame
                    if len(kept) * frame.width * frame.height > MOST_PIXELS:
                        del kept[next(iter(kept))]
            yield picture
        next(decoded, None)  # Lets the decoder finish, and report any damage.
