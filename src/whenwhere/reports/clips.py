"""A moment as a clip of its own. It is encoded afresh, so it starts on the exact frame wherever keyframes are."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from whenwhere.core.boxes import boxes_at, centred
from whenwhere.core.progress import track
from whenwhere.core.results import Moment
from whenwhere.video.source import Frame, Size, Video
from whenwhere.video.writer import write_video

_BOX_COLOUR = (255, 214, 10)
_FOLLOW_MARGIN, _FOLLOW_SECONDS = 1.3, 0.5


def save_clip(
    video: Video, moment: Moment, file: Path, *, pad: float = 0, follow: bool = False, size: Size | None = None
) -> None:
    """Write the moment with its sound. Its box is drawn, or with `follow` the picture is cropped to follow it."""
    start, end = max(0, moment.start - pad), min(video.duration, moment.end + pad)
    shown = video.shown_in(start, end)
    times = video.times[shown]
    frames = _followed(video, moment, times) if follow else _drawn(video, moment, times, size)
    stop = np.append(video.times, video.duration)[shown.stop]
    write_video(file, track(frames, f"Writing {file.name}", len(times)), video.rate, video.sound(times[0], stop))


def draw_box(frame: Frame, moment: Moment, full_size: Size) -> Frame:
    """The frame, at whatever size, with the moment's box on it if it has one then."""
    if not moment.boxes or not moment.boxes[0][0] - 0.05 <= frame.seconds < moment.end - 1e-3:
        return frame
    picture = Image.fromarray(frame.pixels)
    box = boxes_at(moment.boxes, frame.seconds) * np.tile(np.divide(picture.size, full_size), 2)
    ImageDraw.Draw(picture).rectangle(box.tolist(), outline=_BOX_COLOUR, width=max(2, min(picture.size) // 150))
    return Frame(frame.seconds, np.asarray(picture))


def _drawn(video: Video, moment: Moment, times: np.ndarray, size: Size | None) -> Iterator[Frame]:
    return (draw_box(frame, moment, video.size) for frame in video.frames(times, size))


def _followed(video: Video, moment: Moment, times: np.ndarray) -> Iterator[Frame]:
    """Crops of one size, large enough for the subject throughout, around its smoothed centre."""
    boxes = centred(boxes_at(moment.boxes, times))
    extent = np.minimum(video.size, (_FOLLOW_MARGIN * boxes[:, 2:].max(axis=0)).clip(min=32)).astype(int) // 2 * 2
    reach = int(_FOLLOW_SECONDS * video.rate)
    kernel = np.hanning(2 * reach + 3)[1:-1]
    smooth = np.stack(
        [np.convolve(np.pad(axis, reach, "edge"), kernel / kernel.sum(), "valid") for axis in boxes.T[:2]], 1
    )
    slack = ((extent - boxes[:, 2:]) / 2).clip(min=0)
    centres = smooth.clip(boxes[:, :2] - slack, boxes[:, :2] + slack).clip(extent / 2, video.size - extent / 2)
    for frame, (left, top) in zip(video.frames(times), (centres - extent / 2).round().astype(int), strict=True):
        yield Frame(frame.seconds, frame.pixels[top : top + extent[1], left : left + extent[0]])
