"""How many events of 2 s sparse sampling sees on a fixed camera, and from how many frames.

The scenes are the room and the road of `fixed/`, under added grain: as they were filmed, and with their first frame
held, as on a night when nobody comes. A photograph crosses each now and then.
"""

import tempfile
from itertools import product
from pathlib import Path
from unittest.mock import patch

import av
import numpy as np

from benchmarks.evaluation_data import data_folder
from whenwhere.datasets.demo import FOOTAGE
from whenwhere.video.folder import read_picture
from whenwhere.video.keyframes import plan_keyframes
from whenwhere.video.reader import open_video

SIZE, RATE, SHARES, EVENTS = (480, 270), 15, (0.02, 0.05, 0.15, 0.5), 12
KEYFRAMES = f"keyint={4 * RATE}:scenecut=0"
CAMERAS = [
    {"preset": "superfast", "crf": "23", "x264-params": KEYFRAMES},
    {
        "preset": "veryfast",
        "tune": "zerolatency",
        "x264-params": f"{KEYFRAMES}:bitrate=900:vbv-maxrate=900:vbv-bufsize=900",
    },
]


def recording(file, scene, is_busy, grain, camera, random):
    """The [EVENTS] starts. Their shares of the picture take turns."""
    starts, video = 8 + 14 * np.arange(EVENTS) + random.uniform(0, 4, EVENTS), open_video(scene)
    times = np.arange((14 * EVENTS + 8) * RATE) / RATE
    thing = np.asarray(read_picture(FOOTAGE / "astronaut.jpg").resize(SIZE))
    noise = grain * random.standard_normal((40 * SIZE[1], SIZE[0], 1), np.float32)
    with av.open(file, "w") as container:
        stream = container.add_stream("libx264", RATE, camera, width=SIZE[0], height=SIZE[1])
        for seconds, frame in zip(times, video.frames(times * is_busy, SIZE), strict=True):
            picture = frame.pixels.astype(np.float32)
            for number in np.flatnonzero((starts <= seconds) & (seconds < starts + 2)):
                width, height = (np.sqrt(SHARES[number % len(SHARES)]) * np.array(SIZE)).astype(int)
                left = int(40 * (seconds - starts[number]))
                picture[-height:, left : left + width] = thing[:height, :width]
            picture += noise[(top := random.integers(39 * SIZE[1])) : top + SIZE[1]]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture.clip(0, 255).astype(np.uint8), "rgb24")))
        container.mux(stream.encode())
    return starts


def samplings(video):
    with patch("whenwhere.video.steadiness._STEADY", 0):
        plain = plan_keyframes(video.packets, video.duration).times
    return {
        "Keyframes alone": video.packets.seconds[video.packets.is_key],
        "By fixed ratios of packet sizes": plain,
        "Ours, which also compares keyframe intervals": plan_keyframes(video.packets, video.duration).times,
    }


def table(is_busy):
    random, seen, rates = np.random.default_rng(1), {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, grain, camera) in enumerate(product(("room", "road"), (0, 3, 8), CAMERAS)):
            file = Path(folder, f"{number}.mp4")
            starts = recording(file, data_folder() / f"fixed/videos/{name}.mp4", is_busy, grain, camera, random)
            for sampling, times in samplings(video := open_video(file)).items():
                seen.setdefault(sampling, []).extend(((times >= start) & (times < start + 2)).any() for start in starts)
                rates.setdefault(sampling, []).append(60 * np.isfinite(times).sum() / video.duration)
    print(
        f"| {'Busy' if is_busy else 'Empty'} scenes | Frames a minute |",
        " | ".join(f"Seen at {share:.0%}" for share in SHARES),
        "|",
    )
    for sampling, own in seen.items():
        found = [f"{column.sum()} of {len(column)}" for column in np.reshape(own, (-1, len(SHARES))).T]
        print(f"| {sampling} | {np.mean(rates[sampling]):.1f} |", " | ".join(found), "|")


if __name__ == "__main__":
    table(is_busy=True)
    table(is_busy=False)
