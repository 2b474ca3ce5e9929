"""Opening a media file so that it can lead the decoder nowhere else."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition, Stream
from av.video.stream import VideoStream

from whenwhere.core.errors import InputError

# Self-contained formats only: playlists (hls, concat, dash) name other files and addresses.
_FORMATS = "mov,matroska,avi,mxf,mpegts,mpeg,mpegvideo,flv,asf,ogg,gif,apng,dv,ivf,nut,rm,yuv4mpegpipe,h264,hevc"


@contextmanager
def open_container(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The file's container and its main picture stream, which is never cover art."""
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
    try:
        container = av.open(f"file:{path}", "r", container_options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        reason = error.strerror if isinstance(error, OSError) else "it is empty, damaged or not a video"
        raise InputError(f"{path} cannot be read: {reason}. Name a file that a player can show.") from error
    with container:
        streams = [s for s in container.streams.video if Disposition.attached_pic not in s.disposition]
        streams = [s for s in streams if s.codec_context is not None]
        if not streams:
            raise InputError(f"{path} has no moving picture that can be decoded. Name a video file.")
        yield container, max(streams, key=lambda s: (Disposition.default in s.disposition, s.width * s.height))


def packets(container: InputContainer, stream: Stream) -> Iterator[av.Packet]:
    """The stream's packets from the current position, up to the end or to damage that stops reading."""
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except av.FFmpegError:
        return
