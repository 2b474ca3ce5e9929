"""Stills of moments: thumbnails, and a contact sheet."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from whenwhere.core.clock import clock
from whenwhere.core.errors import InputError
from whenwhere.core.files import staged
from whenwhere.core.results import Moment
from whenwhere.core.threads import side_by_side
from whenwhere.reports.clips import draw_box
from whenwhere.reports.selects import Select
from whenwhere.video.source import Size, Video

MAX_ROWS = 250
_TILE, _COLUMNS, _CAPTION, _GAP = (320, 180), 4, 30, 6


def within(size: Size, bounds: Size) -> Size:
    """`size`, scaled down if need be to fit the bounds."""
    scale = min(1, bounds[0] / size[0], bounds[1] / size[1])
    return max(2, round(size[0] * scale)), max(2, round(size[1] * scale))


def stills(video: Video, moment: Moment, count: int) -> list[Image.Image]:
    """Small frames spread through the moment, with its box. Of several, the outer two are its first and last."""
    shown = video.times[video.shown_in(moment.start, moment.end)]
    times = np.linspace(shown[0], shown[-1], count) if count > 1 else np.array([(moment.start + moment.end) / 2])
    if video.packets:  # A keyframe nearby is far quicker to decode.
        keys = video.packets.seconds[video.packets.is_key]
        nearest = keys[np.abs(keys - times[:, None]).argmin(axis=1)]
        is_near = np.abs(nearest - times) < 0.45 * (moment.end - moment.start) / count
        times = np.where(is_near & ((count == 1) | ((times > shown[0]) & (times < shown[-1]))), nearest, times)
    frames = video.frames(times, within(video.size, _TILE))
    return [Image.fromarray(draw_box(frame, moment, video.size).pixels) for frame in frames]


def write_sheet(selects: Sequence[Select], file: Path) -> None:
    """A captioned row of stills for each moment."""
    from matplotlib.font_manager import findfont

    if len(selects) > MAX_ROWS:
        raise InputError(f"A contact sheet holds {MAX_ROWS} moments, not {len(selects)}. Lower --top.")
    across, down = _TILE[0] + _GAP, _TILE[1] + _CAPTION + _GAP
    sheet = Image.new("RGB", (_COLUMNS * across + _GAP, len(selects) * down), "#16181d")
    draw, font = ImageDraw.Draw(sheet), ImageFont.truetype(findfont("DejaVu Sans"), 15)
    rows = side_by_side(lambda select: stills(select.video, select.moment, _COLUMNS), selects, "Taking stills")
    for row, select in enumerate(selects):
        moment = select.moment
        caption = f"{row + 1}.  {select.path.name}   {clock(moment.start)}–{clock(moment.end)}   {moment.score:.2f}"
        draw.text((_GAP, row * down + 7), f"{caption}   {select.query}", "white", font)
        for column, still in enumerate(rows[row]):
            sheet.paste(ImageOps.pad(still, _TILE), (_GAP + column * across, row * down + _CAPTION))
    with staged(file) as draft:
        sheet.save(draft, quality=88)
