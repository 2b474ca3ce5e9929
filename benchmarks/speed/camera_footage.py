"""Footage for timing, as a camera writes it: H.264 at 30 frames a second, with grain, B-frames and even keyframes.

Files are kept in runs/footage. Longer ones repeat 150 seconds of packets.
"""

from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np

from benchmarks.evaluation_data import data_folder
from whenwhere.datasets.demo import FOOTAGE
from whenwhere.video.folder import read_picture
from whenwhere.video.reader import open_video

FOLDER, RATE, SIZE = Path("runs/footage"), 30, (1280, 720)
SHOTS = [("bricks", 22), ("coffee", 13), ("grass", 19), ("astronaut", 17), ("galaxies", 26), ("cat", 8)]
SHOTS += [("photographer", 23), ("rocket", 22)]
FILMED = {
    "home": (["charades/videos/*"], 0),
    "outdoors": (["davis/videos/sequence*", "swings/videos/*"], 0),
    "room": (["fixed/videos/room.mp4"], 20),
}
"""Files of the evaluation data, and the second to start at. The room's first 30 s then hold one visit of 22 s."""


def generated(size, still):
    """Pans over photographs, or with `still` one fixed view that a cat crosses for 8 s. As YUV planes."""
    width, height = size
    grain = np.random.default_rng(0).normal(0, 2.5, (7, height, width)).round().astype(np.int16)

    def planes(name):
        picture = av.VideoFrame.from_image(read_picture(FOOTAGE / f"{name}.jpg").resize((width + 400, height + 200)))
        return picture.reformat(format="yuv444p").to_ndarray()

    scene = planes("bricks")
    for name, seconds in SHOTS:
        own = planes(name)
        for number in range(seconds * RATE):
            left, top = (0, 0) if still else (400 * number // (seconds * RATE), 200 * number // (seconds * RATE))
            view = (scene if still else own)[:, top : top + height, left : left + width].copy()
            if still and name == "cat":
                view[:, height // 2 :, 2 * number : 2 * number + width // 2] = own[:, :height:2, :width:2]
            luma = (view[0] + grain[number % 7]).clip(0, 255).astype(np.uint8)
            yield np.concatenate([luma.ravel(), view[1:, ::2, ::2].ravel()]).reshape(-1, width)


def filmed(size, kind):
    """Real videos end to end, and round again if they are too short."""
    patterns, start = FILMED[kind]
    files = [file for pattern in patterns for file in sorted(data_folder().glob(pattern))]
    frames = (
        frame
        for video in map(open_video, cycle(files))
        for frame in video.frames(np.arange(0, video.duration, 1 / RATE), size)
    )
    for frame in islice(frames, start * RATE, (start + 150) * RATE):
        yield av.VideoFrame.from_ndarray(frame.pixels, "rgb24").to_ndarray(format="yuv420p")


def footage(seconds=150, kind="pans", keyframe_seconds=3):
    """`kind` is `pans` or `still`, which are generated, or one of `FILMED`."""
    file = FOLDER / f"{kind}-{seconds}s-key{keyframe_seconds}" / "video.mp4"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(".draft.mp4")
        if seconds == 150:
            _encode(draft, keyframe_seconds, filmed(SIZE, kind) if kind in FILMED else generated(SIZE, kind == "still"))
        else:
            _repeat(footage(150, kind, keyframe_seconds), draft, seconds)
        draft.rename(file)
    return file


def _encode(file, keyframe_seconds, planes):
    settings = f"keyint={keyframe_seconds * RATE}:scenecut=0"
    with av.open(file, "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "superfast", "crf": "23", "x264-params": settings})
        stream.cctx.width, stream.cctx.height = SIZE
        stream.thread_type = "FRAME"
        for picture in planes:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "yuv420p")))
        container.mux(stream.encode())


def _repeat(source, file, seconds):
    with av.open(file, "w") as out:
        for start in range(0, seconds, 150):
            with av.open(source) as container:
                if not start:
                    stream = out.add_stream_from_template(container.streams.video[0])
                for packet in container.demux():
                    if packet.size and packet.dts * packet.time_base < seconds - start - Fraction(2, RATE):
                        shift = int(start / packet.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        out.mux(packet)
