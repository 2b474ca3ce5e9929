"""What is found in a fixed camera's footage that fades, darkens, glares or blurs, with and without the rule for it."""

import tempfile
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageFilter

import whenwhere
from benchmarks.accuracy.untrained import ABSENT
from benchmarks.evaluation_data import data_folder
from whenwhere.pipeline import fixed_camera
from whenwhere.video.reader import open_video
from whenwhere.video.source import Frame
from whenwhere.video.writer import write_video

PRESENT = {"room": "a person", "road": "a car", "walkway1": "a cyclist", "walkway4": "a small truck"}
RATE, MOST_SECONDS = 10, 30


def washed_out(pixels, kind, share):
    """A picture that is this share of the way through the video. All but a fade set in during the last two fifths."""
    late = float(np.interp(share, (0.6, 0.9), (0, 1)))
    match kind:
        case "fade":
            return pixels * np.interp(share, (0, 0.1, 0.9, 1), (0, 1, 1, 0)) ** 2
        case "dusk":
            return pixels * 0.02**late
        case "glare":
            return pixels + (255 - pixels) * 0.97 * late
    return np.asarray(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(14 * late)))


def spoil(name, kind, file):
    video = open_video(data_folder() / f"fixed/videos/{name}.mp4")
    times = np.arange(0, min(video.duration, MOST_SECONDS), 1 / RATE)
    pictures = (
        Frame(time, washed_out(frame.pixels, kind, time / times[-1]).round().astype(np.uint8))
        for time, frame in zip(times, video.frames(times, (480, 270)), strict=True)
    )
    write_video(file, pictures, RATE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        videos = {}
        for name, kind in product(PRESENT, ("fade", "dusk", "glare", "blur")):
            spoil(name, kind, file := Path(folder, f"{name}-{kind}.mp4"))
            videos[file] = PRESENT[name]
        print("| | Absent things found | Present ones found |")
        for rule, limits in [("Every step is lifted", (99, 100)), ("Ours", fixed_camera._WASHED_OUT)]:
            with patch.object(fixed_camera, "_WASHED_OUT", limits):
                absent = [whenwhere.find(*pair).found for pair in product(videos, ABSENT["train"].split(", ")[:12])]
                present = [whenwhere.find(*pair).found for pair in videos.items()]
            print(f"| {rule} | {sum(absent)} of {len(absent)} | {sum(present)} of {len(present)} |", flush=True)
