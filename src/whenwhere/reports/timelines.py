"""Timelines for editing programs, which point at the original files by source timecode."""

import json
from collections.abc import Callable, Sequence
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
    """Frames [first, last) of a source, at its own rate, placed at [start, end) at the timeline's rate."""

    path: Path
    note: str
    timecode: Timecode
    size: Size
    frames: int
    has_sound: bool
    first: int
    last: int
    start: int
    end: int


def write_timeline(selects: Sequence[Select], file: Path, pad: float) -> None:
    """The moments end to end. The timeline takes the first video's rate."""
    events: list[Event] = []
    for select in selects:
        video, moment = select.video, select.moment
        timecode, start = video.timecode, events[-1].end if events else 0
        frames = max(1, round(video.duration * timecode.rate))
        first = min(frames - 1, int((max(0, moment.start - pad) + 6e-4) * timecode.rate))
        last = max(first + 1, min(frames, int((moment.end + pad - 6e-4) * timecode.rate) + 1))
        length = max(1, round((last - first) * (events[0].timecode if events else timecode).rate / timecode.rate))
        source = (
            select.path.resolve(),
            _printable(select.query),
            timecode,
            video.size,
            frames,
            video.sound(0, 0) is not None,
        )
        events.append(Event(*source, first, last, start, start + length))
    with staged(file) as draft:
        WRITERS[file.suffix.lower()](events, draft)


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

    if kind == "Audio" and not event.has_sound:
        return _otio("Gap.1", source_range=frames(event.first, event.last))
    media = _otio("ExternalReference.1", target_url=event.path.as_uri(), available_range=frames(0, event.frames))
    return _otio(
        "Clip.2",
        name=_printable(event.path.name),
        source_range=frames(event.first, event.last),
        media_references={"DEFAULT_MEDIA": media},
        active_media_reference_key="DEFAULT_MEDIA",
        metadata={"whenwhere": {"query": event.note}},
    )


def _write_otio(events: list[Event], file: Path) -> None:
    tracks = [
        _otio("Track.1", name=kind, kind=kind, children=[_otio_item(event, kind) for event in events])
        for kind in ["Video"] + ["Audio"] * any(event.has_sound for event in events)
    ]
    start, stack = _otio_time(0, events[0].timecode), _otio("Stack.1", name="tracks", children=tracks)
    write_lines(file, [json.dumps(_otio("Timeline.1", name=_TITLE, global_start_time=start, tracks=stack), indent=2)])


def _write_edl(events: list[Event], file: Path) -> None:
    """CMX 3600."""
    record = events[0].timecode._replace(start=0)
    if len(events) > 999 or any(event.timecode.rate != record.rate for event in events):
        raise InputError("An EDL holds up to 999 events, all of one frame rate. Export these as .xml or .otio.")
    lines, mode = [f"TITLE: {_TITLE}"], None
    for number, event in enumerate(events, 1):
        if mode != (mode := event.timecode.drop_frame):
            lines.append(f"FCM: {'DROP' if mode else 'NON-DROP'} FRAME")
        times = [*map(event.timecode.label, (event.first, event.last)), *map(record.label, (event.start, event.end))]
        lines += [
            "",
            f"{number:03}  AX       {'AA/V' if event.has_sound else 'V':<5} C        {' '.join(times)}",
            f"* FROM CLIP NAME: {_printable(event.path.name)}",
            f"* FROM CLIP: {_printable(str(event.path))}",
            f"* COMMENT: {event.note}",
        ]
    write_lines(file, lines)


def _add(parent: Element, tag: str, attributes: dict[str, str] | None = None, **children: object) -> Element:
    element = SubElement(parent, tag, attributes or {})
    for name, text in children.items():
        SubElement(element, name).text = str(text)
    return element


def _add_rate(parent: Element, timecode: Timecode) -> Element:
    _add(parent, "rate", timebase=timecode.base, ntsc=str(timecode.rate.denominator == 1001).upper())
    return parent


def _add_timecode(parent: Element, timecode: Timecode) -> None:
    shown = "DF" if timecode.drop_frame else "NDF"
    _add_rate(_add(parent, "timecode", string=timecode.label(0), frame=timecode.start, displayformat=shown), timecode)


def _write_xml(events: list[Event], file: Path) -> None:
    """Final Cut Pro 7 XML, which Premiere Pro and DaVinci Resolve import."""
    root, record = Element("xmeml", version="4"), events[0].timecode._replace(start=0)
    sequence = _add_rate(_add(root, "sequence", name=_TITLE, duration=events[-1].end), record)
    _add_timecode(sequence, record)
    media, files = _add(sequence, "media"), dict[Path, str]()
    for kind in ("video", "audio"):
        section = _add(media, kind)
        if kind == "video":
            width, height = events[0].size
            _add_rate(_add(_add(section, "format"), "samplecharacteristics", width=width, height=height), record)
        track = _add(section, "track")
        for number, event in enumerate(events):
            if kind == "audio" and not event.has_sound:
                continue
            name, times = (
                _printable(event.path.name),
                {"in": event.first, "out": event.last, "start": event.start, "end": event.end},
            )
            item = _add(track, "clipitem", {"id": f"{kind}-{number}"}, name=name, duration=event.frames, **times)
            _add(_add_rate(item, event.timecode), "comments", mastercomment1=event.note)
            if event.path in files:
                _add(item, "file", {"id": files[event.path]})
                continue
            files[event.path] = f"file-{number}"
            source = _add(
                item, "file", {"id": files[event.path]}, name=name, pathurl=event.path.as_uri(), duration=event.frames
            )
            _add_timecode(_add_rate(source, event.timecode), event.timecode)
            streams = _add(source, "media")
            _add(_add(streams, "video"), "samplecharacteristics", width=event.size[0], height=event.size[1])
            if event.has_sound:
                _add(streams, "audio")
    indent(root)
    ElementTree(root).write(file, "utf-8", xml_declaration=True)


WRITERS: dict[str, Callable[[list[Event], Path], None]] = {".otio": _write_otio, ".edl": _write_edl, ".xml": _write_xml}
