"""H.264 recovery points, which containers flag as keyframes although they do not decode by themselves."""

import re
from collections.abc import Iterator

import av

_SLICE, _IDR_SLICE = 1, 5


def is_recovery_point(packet: av.Packet) -> bool:
    """Whether a packet flagged as a keyframe starts with a predicted slice, as it does under intra refresh."""
    assert packet.stream
    codec = packet.stream.codec_context
    if codec.name == "h264":
        for header, first_byte in _nal_units(bytes(packet), codec.extradata or b""):
            if header & 31 in (_SLICE, _IDR_SLICE):
                # Exp-Golomb codes of first_mb_in_slice = 0, then slice_type = 2 or 7, which are the I slices.
                return header & 31 == _SLICE and not f"{first_byte:08b}".startswith(("1011", "10001000"))
    return False


def _nal_units(data: bytes, extradata: bytes) -> Iterator[bytes]:
    """The first two bytes of each NAL unit. Units follow a start code (Annex B), or their length (avcC)."""
    if len(extradata) < 5 or extradata[0] != 1:
        yield from (match[1] for match in re.finditer(b"\0\0\1(..)", data, re.DOTALL))
        return
    position, width = 0, extradata[4] % 4 + 1
    while len(start := data[position + width : position + width + 2]) == 2:
        yield start
        position += width + (int.from_bytes(data[position : position + width]) or len(data))
