"""Opening a media file, with FFmpeg barred from any other file or address that it names."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition, Stream
from av.video.stream import VideoStream

from whenwhere.core.errors import InputError
from whenwhere.video.source import MAX_PIXELS, check_duration, check_size

# Self-contained formats only: playlists (hls, concat, dash) name other files and addresses.
_FORMATS = (
    "mov,matroska,avi,mxf,mpegts,mpeg,flv,asf,ogg,gif,apng,dv,ivf,nut,rm,yuv4mpegpipe,"
    "h264,hevc,mpegvideo,m4v,mjpeg,jpeg_pipe,mpjpeg"
)


@contextmanager
def input_errors(path: Path) -> Iterator[None]:
    """Raise FFmpeg's errors as an InputError that names the file."""
    try:
        yield
    except av.FFmpegError as error:
        raise InputError(f"{path} cannot be decoded: {error.strerror}. Convert it to H.264, or remove it.") from error


@contextmanager
def open_container(path: Path, position: int = 0) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The file's container and its main picture stream, which is never cover art.

    With a byte `position`, the file is taken to start there, and its streams are detected afresh.
    """
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file", "skip_initial_bytes": str(position)}
    try:
        container = av.open(f"file:{path}", "r", container_options=options)
        if container.format.name == "mpegts":
            # Joined recordings may number their streams differently. Other demuxers warn of this option.
            container.close()
            options["merge_pmt_versions"] = "1"
            container = av.open(f"file:{path}", "r", container_options=options)
    except av.FFmpegError as error:
        reason = error.strerror if isinstance(error, OSError) else "it is empty, damaged or not a video"
        raise InputError(f"{path} cannot be read: {reason}. Name a file that a player can show.") from error
    with input_errors(path), container:
        streams = [s for s in container.streams.video if Disposition.attached_pic not in s.disposition]
        streams = [s for s in streams if s.codec_context is not None]
        if not streams:
            raise InputError(f"{path} has no moving picture that can be decoded. Name a video file.")
        stream = max(
            streams,
            key=lambda s: (Disposition.default in s.disposition, s.codec_context.width * s.codec_context.height),
        )
        check_size(path, stream.codec_context.width, stream.codec_context.height)
        if container.format.name.startswith("mov"):  # Other formats may only guess their duration.
            check_duration(path, stated_duration(container, stream))
        stream.codec_context.options = {"max_pixels": str(2 * MAX_PIXELS)}  # The size can change later.
        yield container, stream


def stated_duration(container: InputContainer, stream: Stream) -> float:
    """What the header says of the stream, in seconds, or 0."""
    tick = float(stream.time_base or 0)
    if tag := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        return 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3]) - (stream.start_time or 0) * tick
    return (stream.frames if container.format.name == "avi" else stream.duration or 0) * tick


def packets(container: InputContainer, stream: Stream) -> Iterator[av.Packet]:
    """The stream's packets from the current position, up to the end or to damage that stops reading."""
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except av.FFmpegError:
        return
