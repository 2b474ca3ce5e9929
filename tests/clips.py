"""Generated videos whose every frame says when it is shown."""

import subprocess
from fractions import Fraction

import av
import imageio_ffmpeg
import numpy as np


def picture(seconds, size=(96, 64)):
    """The grey level is 20 times the time. A red patch marks the top left corner."""
    pixels = np.full((size[1], size[0], 3), round(20 * seconds) % 256, np.uint8)
    pixels[: size[1] // 4, : size[0] // 4] = (255, 0, 0)
    return pixels


def told_time(pixels):
    return pixels[pixels.shape[0] // 2 :, :, 1].mean() / 20


def is_upright(pixels):
    red, green, _ = pixels[3, 3].astype(int)
    return red - green > 150


def encode(file, times, codec="libx264", rate=10, pictures=None, options=None, offset=0, setup=None, **stream_fields):
    pictures = pictures or [picture(seconds) for seconds in times]
    with av.open(f"file:{file}", "w") as container:
        stream = container.add_stream(codec, rate, options or {})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        for name, value in stream_fields.items():
            setattr(stream.codec_context, name, value)
        if setup:
            setup(container, stream)
        for seconds, pixels in zip(times, pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = round((seconds + offset) * rate), Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file


def ffmpeg(*arguments):
    """Run FFmpeg and return what it writes to standard output. Strings are split at spaces, and paths are not."""
    words = [word for a in arguments for word in (a.split() if isinstance(a, str) else [str(a)])]
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-y", *words]
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True).stdout


def moving(seconds, rate=25, size="96x64"):
    """FFmpeg's arguments for an input in which every frame differs."""
    return f"-f lavfi -i testsrc2=d={seconds}:r={rate}:s={size}"


def ffmpeg_frames(file, size=(96, 64)):
    """[F, H, W, 3], every frame as FFmpeg reads it."""
    pixels = ffmpeg("-i", file, "-fps_mode passthrough -f rawvideo -pix_fmt rgb24 -")
    return np.frombuffer(pixels, np.uint8).reshape(-1, size[1], size[0], 3)


def join(file, *parts):
    """What `cat` makes of recordings that FFmpeg writes from each part's arguments."""
    container = {".ts": "mpegts", ".mpg": "mpeg"}[file.suffix]
    file.write_bytes(b"".join(ffmpeg(part, f"-f {container} -") for part in parts))
    return file
