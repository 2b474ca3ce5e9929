"""Small seeded videos of moving shapes, with sentences and exact tubes, in two domains."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from whenwhere.core.files import write_lines
from whenwhere.video.source import Frame
from whenwhere.video.writer import write_video

COLOURS = {"red": (220, 40, 40), "green": (40, 190, 60), "blue": (50, 90, 240)}
SHAPES = ("square", "circle")
_SIDE, _RATE, _FRAMES = 128, 4, 12


def write_shapes(folder: Path, clips: int, seed: int, shifted: bool) -> Path:
    """Write the clips and return their rows file.

    In each, two shapes of different colours are still, but for the span in which the named one moves sideways.
    The `shifted` domain has a bright, blotchy background and smaller, paler shapes.
    """
    random = np.random.default_rng([seed, shifted])
    rows = [_write_clip(folder / f"{number:03}.mp4", random, shifted) for number in range(clips)]
    write_lines(folder / "rows.jsonl", map(json.dumps, rows))
    return folder / "rows.jsonl"


def _write_clip(file: Path, random: np.random.Generator, shifted: bool) -> dict[str, Any]:
    colours, shapes = random.permutation(list(COLOURS))[:2], random.choice(SHAPES, 2)
    first = int(random.integers(1, _FRAMES // 2))
    last = first + int(random.integers(4, _FRAMES // 2 + 1))
    speed, size = random.choice([-4, 4]), random.integers(*((26, 36) if shifted else (32, 44)), size=2)
    places = np.stack([random.integers(26, 58, 2), random.permutation([8, 72]) + random.integers(8, size=2)], axis=1)
    blotches = random.integers(*((130, 220) if shifted else (20, 30)), (8, 8, 3), np.uint8)
    backdrop = Image.fromarray(blotches).resize((_SIDE, _SIDE))
    frames, boxes = [], []
    for number in range(_FRAMES):
        picture = backdrop.copy()
        draw, moving = ImageDraw.Draw(picture), first <= number < last
        places[0, 0] += speed * moving
        corners = np.column_stack([places, places + size[:, None]]).tolist()
        for colour, shape, box in zip(colours, shapes, corners, strict=True):
            fill = tuple((value + 255 * shifted // 3) * 3 // (3 + shifted) for value in COLOURS[colour])
            (draw.rectangle if shape == "square" else draw.ellipse)(box, fill)
        frames.append(Frame(number / _RATE, np.asarray(picture)))
        boxes += [[number / _RATE, *corners[0]]] * moving
    write_video(file, frames, _RATE)
    query = f"the {colours[0]} {shapes[0]} moves {'left' if speed < 0 else 'right'}"
    return {"video": file.name, "query": query, "start": first / _RATE, "end": last / _RATE, "boxes": boxes}
