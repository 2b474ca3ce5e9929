"""Short films with exact labels, spliced from the openly licensed footage in `demo_footage`."""

import csv
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from whenwhere.video.folder import read_picture
from whenwhere.video.reader import open_video
from whenwhere.video.source import Frame
from whenwhere.video.writer import write_video

FOOTAGE = Path(__file__).with_name("demo_footage")
SENTENCES = {
    "rabbit": "a cartoon rabbit climbs out of its burrow",
    "astronaut": "an astronaut in an orange suit",
    "cat": "a cat looks at the camera",
    "coffee": "a cup of coffee on a saucer",
    "rocket": "a rocket on its launch pad",
    "galaxies": "galaxies in deep space",
    "photographer": "a man films with a camera on a tripod",
    "bricks": "a brick wall",
    "grass": "blades of grass",
}
_SIZE, _RATE = (480, 270), 12

Shot = tuple[str, int]
"""A key of `SENTENCES`, and its length in seconds."""
Look = Callable[[np.ndarray], np.ndarray]


def write_film(file: Path, shots: Sequence[Shot], rate: int = _RATE, look: Look = np.asarray) -> list[list[object]]:
    """Write the shots end to end. Returns a row of labels for each."""
    pictures = (look(picture) for name, seconds in shots for picture in shot_pictures(name, seconds * rate))
    write_video(file, (Frame(number / rate, picture) for number, picture in enumerate(pictures)), rate)
    ends = np.cumsum([seconds for _, seconds in shots]).tolist()
    return [[file.name, SENTENCES[name], end - seconds, end] for (name, seconds), end in zip(shots, ends, strict=True)]


def write_domain(folder: Path, films: int, seed: int, night: bool) -> Path:
    """Write films of four random shots, and return their CSV. `night` makes them like a poor night camera's."""
    random = np.random.default_rng(seed)

    def at_night(picture: np.ndarray) -> np.ndarray:
        grey = Image.fromarray(picture).convert("L").reduce(8).resize(_SIZE)
        noisy = 0.4 * np.asarray(grey) + random.normal(0, 8, picture.shape[:2])
        return (noisy.clip(0, 255)[..., None] * [0.5, 1, 0.5]).astype(np.uint8)

    rows = []
    for number in range(films):
        shots = [(str(name), int(random.integers(3, 8))) for name in random.choice(list(SENTENCES), 4, replace=False)]
        rows += write_film(folder / f"{number:02}.mp4", shots, 2, at_night if night else np.asarray)
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["video", "query", "start", "end"], *rows])
    return folder / "labels.csv"


def shot_pictures(name: str, frames: int) -> Iterator[np.ndarray]:
    """The clip, or a pan across the photograph."""
    if name == "rabbit":
        clip = open_video(FOOTAGE / "rabbit.mp4")
        yield from (frame.pixels for frame in clip.frames(np.linspace(0, clip.duration, frames), _SIZE))
        return
    photograph = read_picture(FOOTAGE / f"{name}.jpg")
    width = 0.9 * photograph.width
    height = width * _SIZE[1] / _SIZE[0]
    for along in np.linspace(0, 1, frames):
        left, top = along * (photograph.width - width), (0.1 + 0.3 * along) * (photograph.height - height)
        yield np.asarray(photograph.resize(_SIZE, box=(left, top, left + width, top + height)))
