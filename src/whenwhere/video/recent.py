"""The frames that were last decoded, kept because a later stage often asks for some of them at another size."""

from collections.abc import Callable, Container, Iterator
from threading import Lock

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from whenwhere.video.decoder import Finish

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
        decode: Callable[[np.ndarray, Finish], Iterator[np.ndarray]],
        convert: Callable[[av.VideoFrame, VideoReformatter], np.ndarray],
        worth_keeping: Container[int],
    ) -> Iterator[np.ndarray]:
        """The frames of `owner` at these indices, converted. Only those that are not kept are decoded."""

        def finish(index: int, frame: av.VideoFrame, scaler: VideoReformatter) -> np.ndarray:
            picture = convert(frame, scaler)
            if index in worth_keeping:
                with self._lock:
                    kept[index] = frame
                    if len(kept) * frame.width * frame.height > MOST_PIXELS:
                        del kept[next(iter(kept))]
            return picture

        with self._lock:
            self._kept = _, kept = self._kept if self._kept[0] is owner else (owner, {})
            held = {index: kept[index] for index in indices if index in kept}
        missing, scaler = np.array([index for index in indices if index not in held]), VideoReformatter()
        decoded = decode(missing, finish) if len(missing) else iter([])
        for index in indices:
            if index in held:
                with self._lock:  # Converting changes a frame's colour tags for a moment.
                    picture = convert(held.pop(index), scaler)
                yield picture
            else:
                yield next(decoded)
        next(decoded, None)  # Lets the decoder finish, and report any damage.
