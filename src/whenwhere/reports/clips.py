"""A moment as a clip of its own. It is encoded afresh, so it starts on the exact frame wherever keyframes are."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from whenwhere.core.boxes import boxes_at, centred
from whenwhere.core.progress import track
from whenwhere.core.results import Moment
from whenwhere.video.source import Frame, Size, Video
from whenwhere.video.writer import write_video

_COLOURS = ("#ffd60a", "#00d5ff", "#ff5ca8", "#5cff5c", "#ff8c1a", "#b98cff")
"""Bright, so that black digits can be read on them. A tube with no track id takes the first."""
_FOLLOW_MARGIN, _FOLLOW_SECONDS = 1.3, 0.5
_GAP_STEPS = 2.5  # Between boxes this many usual steps apart, the subject was out of view.


def save_clip(
    video: Video,
    moment: Moment,
    file: Path,
    *,
    pad: float = 0,
    follow: bool = False,
    size: Size | None = None,
    others: Sequence[Moment] = (),
) -> None:
    """Write the moment with its sound. Its box is drawn, or with `follow` the picture is cropped to follow it.

    A drawn clip also covers `others`, and draws theirs.
    """
    moments = [moment] if follow else [moment, *others]
    start, end = max(0, min(m.start for m in moments) - pad), min(video.duration, max(m.end for m in moments) + pad)
    shown = video.shown_in(start, end)
    times = video.times[shown]
    drawn = (reduce(partial(draw_box, full_size=video.size), moments, frame) for frame in video.frames(times, size))
    frames = _followed(video, moment, times) if follow else drawn
    stop = np.append(video.times, video.duration)[shown.stop]
    write_video(file, track(frames, f"Writing {file.name}", len(times)), video.rate, video.sound(times[0], stop))


def draw_box(frame: Frame, moment: Moment, full_size: Size) -> Frame:
    """The frame, at whatever size, with the moment's box and track id on it if it has a box then."""
    if not moment.boxes or not moment.boxes[0][0] - 0.05 <= frame.seconds < moment.end - 1e-3:
        return frame
    tube = np.array(moment.boxes)
    before = tube[max(0, int(np.searchsorted(tube[:, 0], frame.seconds + 1e-3)) - 1), 0]
    if moment.subject_found and len(tube) > 1 and frame.seconds - before > _GAP_STEPS * np.median(np.diff(tube[:, 0])):
        return frame
    picture = Image.fromarray(frame.pixels)
    box = boxes_at(tube, frame.seconds) * np.tile(np.divide(picture.size, full_size), 2)
    draw, width = ImageDraw.Draw(picture), max(2, min(picture.size) // 150)
    colour = _COLOURS[((moment.track or 1) - 1) % len(_COLOURS)]
    draw.rectangle(box.tolist(), outline=colour, width=width)
    if moment.track:
        label, font, top = str(moment.track), ImageFont.load_default(7 * width), max(0, box[1] - 8 * width)
        draw.rectangle([box[0], top, box[0] + font.getlength(label) + 2 * width, top + 8 * width], colour)
        draw.text((box[0] + width, top), label, "black", font)
    return Frame(frame.seconds, np.asarray(picture))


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
