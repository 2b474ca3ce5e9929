"""Timelines for editing programs, which point at the original files by source timecode."""

import json
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from math import ceil
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from whenwhere.core.errors import InputError
from whenwhere.core.files import staged, write_lines
from whenwhere.reports.selects import Select
from whenwhere.video.source import Size
from whenwhere.video.timecode import Timecode

_TITLE = "whenwhere selects"


class Event(NamedTuple):
    """A span of a source file, in seconds. Both ends lie on the source's frame boundaries."""

    path: Path
    note: str
    timecode: Timecode
    size: Size
    channel_count: int
    channels: range
    duration: Fraction
    """Of the whole source."""
    start: Fraction
    end: Fraction

    def frames(self, rate: Fraction) -> tuple[int, int]:
        """[in, out) when the source is counted at `rate`: the frames, at least one, that start within the span."""
        first = ceil(self.start * rate)
        return first, max(first + 1, ceil(self.end * rate))

    def length(self, rate: Fraction) -> int:
        """The frames in the whole source, when it is counted at `rate`."""
        return max(ceil(self.duration * rate), self.frames(rate)[1])


def write_timeline(selects: Sequence[Select], file: Path, pad: float) -> None:
    """The moments end to end. The timeline takes the first video's rate."""
    events = [_event(select, pad) for select in selects]
    with staged(file) as draft:
        WRITERS[file.suffix.lower()](events, draft)


def _event(select: Select, pad: float) -> Event:
    video, moment = select.video, select.moment
    rate = video.timecode.rate
    frames = max(1, round(video.duration * rate))
    first = min(frames - 1, int((max(0, moment.start - pad) + 6e-4) * rate))
    last = max(first + 1, min(frames, int((moment.end + pad - 6e-4) * rate) + 1))
    source = video.timecode, video.size, video.channel_count, video.default_channels
    return Event(select.path.resolve(), _printable(select.query), *source, frames / rate, first / rate, last / rate)


def _placed(events: list[Event], rate: Fraction) -> Iterator[tuple[Event, dict[str, int]]]:
    """Each event with its source `in` and `out` and its record `start` and `end`, all in frames at `rate`."""
    end = 0
    for event in events:
        first, last = event.frames(rate)
        start, end = end, end + last - first
        yield event, {"in": first, "out": last, "start": start, "end": end}


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _otio(schema: str, **fields: object) -> dict[str, object]:
    """An object of OpenTimelineIO's JSON."""
    return {"OTIO_SCHEMA": schema, **fields}


def _otio_time(frame: int, timecode: Timecode) -> dict[str, object]:
    return _otio("RationalTime.1", rate=float(timecode.rate), value=float(frame))


def _otio_item(event: Event, kind: str) -> dict[str, object]:
    def frames(first: int, last: int) -> dict[str, object]:
        start, duration = (_otio_time(n, event.timecode) for n in (event.timecode.start + first, last - first))
        return _otio("TimeRange.1", start_time=start, duration=duration)

    used, available = frames(*event.frames(event.timecode.rate)), frames(0, event.length(event.timecode.rate))
    if kind == "Audio" and not event.channels:
        return _otio("Gap.1", source_range=used)
    media = _otio("ExternalReference.1", target_url=event.path.as_uri(), available_range=available)
    return _otio(
        "Clip.2",
        name=_printable(event.path.name),
        source_range=used,
        media_references={"DEFAULT_MEDIA": media},
        active_media_reference_key="DEFAULT_MEDIA",
        metadata={"whenwhere": {"query": event.note}},
    )


def _write_otio(events: list[Event], file: Path) -> None:
    tracks = [
        _otio("Track.1", name=kind, kind=kind, children=[_otio_item(event, kind) for event in events])
        for kind in ["Video"] + ["Audio"] * any(event.channels for event in events)
    ]
    start, stack = _otio_time(0, events[0].timecode), _otio("Stack.1", name="tracks", children=tracks)
    write_lines(file, [json.dumps(_otio("Timeline.1", name=_TITLE, global_start_time=start, tracks=stack), indent=2)])


def _write_edl(events: list[Event], file: Path) -> None:
    """CMX 3600."""
    record = events[0].timecode.standard()._replace(start=0)
    if len(events) > 999 or any(event.timecode.standard().rate != record.rate for event in events):
        raise InputError("An EDL holds up to 999 events, all of one frame rate. Export these as .xml or .otio.")
    lines, mode = [f"TITLE: {_TITLE}"], None
    for number, (event, at) in enumerate(_placed(events, record.rate), 1):
        if mode != (mode := event.timecode.drop_frame):
            lines.append(f"FCM: {'DROP' if mode else 'NON-DROP'} FRAME")
        times = [*map(event.timecode.label, (at["in"], at["out"])), *map(record.label, (at["start"], at["end"]))]
        lines += [
            "",
            f"{number:03}  AX       {'AA/V' if event.channels else 'V':<5} C        {' '.join(times)}",
            f"* FROM CLIP NAME: {_printable(event.path.name)}",
            f"* FROM CLIP: {_printable(str(event.path))}",
            f"* COMMENT: {event.note}",
        ]
    write_lines(file, lines)


def _add(parent: Element, tag: str, attributes: dict[str, str] | None = None, **children: object) -> Element:
    return _fill(SubElement(parent, tag, attributes or {}), **children)


def _fill(element: Element, **children: object) -> Element:
    for name, text in children.items():
        SubElement(element, name).text = str(text)
    return element


def _add_rate(parent: Element, timecode: Timecode) -> Element:
    _add(parent, "rate", timebase=timecode.base, ntsc=str(timecode.is_ntsc).upper())
    return parent


def _add_timecode(parent: Element, timecode: Timecode) -> None:
    shown = "DF" if timecode.drop_frame else "NDF"
    _add_rate(_add(parent, "timecode", string=timecode.label(0), frame=timecode.start, displayformat=shown), timecode)


def _describe_file(file: Element, event: Event) -> None:
    timecode = event.timecode.standard()
    _fill(file, name=_printable(event.path.name), pathurl=event.path.as_uri(), duration=event.length(timecode.rate))
    _add_timecode(_add_rate(file, timecode), timecode)
    media = _add(file, "media")
    _add_rate(_add(_add(media, "video"), "samplecharacteristics", width=event.size[0], height=event.size[1]), timecode)
    if event.channels:
        _add(media, "audio", channelcount=event.channel_count)


def _write_xml(events: list[Event], file: Path) -> None:
    """Final Cut Pro 7 XML, with one audio track for each channel.

    Premiere Pro and DaVinci Resolve read a clip's `in` and `out` at the sequence's rate, whatever rate the clip
    states. So every clip is counted at that rate, and only its file states its own.
    """
    root, record = Element("xmeml", version="4"), events[0].timecode.standard()._replace(start=0)
    placed = list(_placed(events, record.rate))
    sequence = _add_rate(_add(root, "sequence", name=_TITLE, duration=placed[-1][1]["end"]), record)
    _add_timecode(sequence, record)
    media, (width, height) = _add(sequence, "media"), events[0].size
    video, audio = _add(media, "video"), _add(media, "audio")
    _add_rate(_add(_add(video, "format"), "samplecharacteristics", width=width, height=height), record)
    tracks = [_add(video, "track"), *(_add(audio, "track") for _ in range(max(len(e.channels) for e in events)))]
    files: dict[Path, str] = {}
    for number, (event, at) in enumerate(placed, 1):
        used = tracks[: 1 + len(event.channels)]
        links = [
            {"linkclipref": f"clip-{number}-{n}", "mediatype": "audio" if n else "video"}
            | {"trackindex": str(n or 1), "clipindex": str(len(track) + 1)}
            for n, track in enumerate(used)
        ]
        for track, link, channel in zip(used, links, [None, *event.channels], strict=True):
            name, duration = _printable(event.path.name), event.length(record.rate)
            item = _add(track, "clipitem", {"id": link["linkclipref"]}, name=name, duration=duration, **at)
            _add(_add_rate(item, record), "comments", mastercomment1=event.note)
            is_new = event.path not in files
            source = _add(item, "file", {"id": files.setdefault(event.path, f"file-{number}")})
            if is_new:
                _describe_file(source, event)
            if channel:
                _add(item, "sourcetrack", mediatype="audio", trackindex=channel)
            for other in links if event.channels else []:
                _add(item, "link", None, **other)
    indent(root)
    ElementTree(root).write(file, "utf-8", xml_declaration=True)


WRITERS: dict[str, Callable[[list[Event], Path], None]] = {".otio": _write_otio, ".edl": _write_edl, ".xml": _write_xml}
