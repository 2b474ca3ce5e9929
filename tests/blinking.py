"""Clips in which one square shows for a while, in clear air or in haze. A tiny network learns them in seconds."""

import numpy as np
from planted_features import write_rows

from whenwhere.video.source import Frame
from whenwhere.video.writer import write_video

_SIDE, _FRAMES, _SQUARE = 32, 6, 14


def write_blinking(folder, clips, seed, haze):
    """`haze` is the share of each pixel that is replaced by light grey. All clips are segments of one video."""
    random, rows = np.random.default_rng(seed), []
    pictures = random.integers(20, size=(clips * _FRAMES, _SIDE, _SIDE, 3))
    for start in range(0, len(pictures), _FRAMES):
        first = start + int(random.integers(4))
        last, (x, y) = first + int(random.integers(2, 4)), random.integers(_SIDE - _SQUARE, size=2).tolist()
        pictures[first:last, y : y + _SQUARE, x : x + _SQUARE] = (240, 40, 40)
        boxes = [[n, x, y, x + _SQUARE, y + _SQUARE] for n in range(first, last)]
        label = {"start": first, "end": last, "boxes": boxes, "segment": [start, start + _FRAMES]}
        rows.append({"video": "a.mp4", "query": "a red square"} | label)
    hazy = ((1 - haze) * pictures + haze * 200).astype(np.uint8)
    write_video(folder / "a.mp4", map(Frame, range(len(hazy)), hazy, strict=True), 1)
    return write_rows(folder / "rows.jsonl", rows)
