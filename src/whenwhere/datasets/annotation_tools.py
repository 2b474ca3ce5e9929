"""Labels as BORIS and Label Studio export them. All of a label's spans in one video make one row."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from whenwhere.core.errors import InputError
from whenwhere.core.spans import Span
from whenwhere.datasets.media import Media
from whenwhere.datasets.text import Record, read_text
from whenwhere.datasets.times import parse_time

log = logging.getLogger(__name__)

_POINT_SECONDS = 1.0
"""A point event becomes a span this long, around it: about the reaction time of whoever pressed the key."""
_LABEL_STUDIO_RATE = 24
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")

_Event = tuple[str, str, str, Span | None]
"""Its place in the file, its video, its label and its span."""


def _rows(events: Iterable[_Event]) -> list[Record]:
    rows: dict[tuple[str, str], Record] = {}
    for place, video, query, span in events:
        _, row = rows.setdefault((video, query), (place, {"video": video, "query": query, "windows": []}))
        row["windows"] += [list(span)] if span else []
    return list(rows.values())


def _local_name(video: str, media: Media) -> str:
    """The path if it is there. Otherwise it is another machine's, and the file is looked for by name."""
    return video if (media.root / video).exists() else re.split(r"[\\/]", video)[-1]


def is_boris(records: list[Record]) -> bool:
    return any("observation id" in row and "behavior type" in row for _, row in records[:1])


def boris_records(records: list[Record], file: Path, media: Media, decimal_comma: bool, labelled: bool) -> list[Record]:
    """From a table of aggregated events, whose times run on through all the files of an observation."""
    videos: dict[str, set[str]] = {}
    for _, row in records:
        videos.setdefault(row.get("observation id", ""), set()).add(row.get("video", ""))
    events: list[_Event] = []
    for place, row in records:
        try:
            if "end" not in row:
                raise ValueError("the event has no stop. In BORIS, export aggregated events, not tabular ones")
            if row.get("video", "NA") in ("NA", "Not found"):
                raise ValueError("the event is in no media file. Export only observations of videos")
            span = _boris_span(row, len(videos[row["observation id"]]) > 1, decimal_comma) if labelled else None
            events.append((place, _local_name(row["video"], media), row["query"], span))
        except KeyError as error:
            raise InputError(f"{file}, {place}: the event has no {error.args[0]}. Add it.") from None
        except ValueError as error:
            raise InputError(f"{file}, {place}: {error}.") from None
    return _rows(events)


def _boris_span(row: dict[str, Any], has_several_files: bool, decimal_comma: bool) -> Span:
    files = row.get("source", "").partition("|")[0].removeprefix("player #1:").split(";")
    lengths = row.get("media duration", "").partition("|")[0].split(";")
    offset = parse_time(row.get("time offset", 0), decimal_comma)
    if row["video"] in files and len(lengths) == len(files):
        offset += sum(parse_time(length, True) for length in lengths[: files.index(row["video"])])
    elif has_several_files:
        raise ValueError("the observation has several videos, but not their lengths. Export it with a newer BORIS")
    start, end = (parse_time(row[name], decimal_comma) - offset for name in ("start", "end"))
    margin = _POINT_SECONDS / 2 * (row["behavior type"].upper() == "POINT")
    return round(start - margin, 3), round(end + margin, 3)


def is_label_studio(task: dict[str, Any]) -> bool:
    return ("annotations" in task and "data" in task) or ("annotation_id" in task and "query" not in task)


def label_studio_records(tasks: list[Record], file: Path, media: Media, labelled: bool) -> list[Record]:
    """From an export as JSON or JSON-MIN: `TimelineLabels` in frames, or `Labels` on the sound track in seconds."""
    config = file.with_suffix(".xml")
    stated = None
    if config.exists():
        setting = re.search(r"""<Video\b[^>]*\bframeRate=["']([^"']*)""", read_text(config), re.IGNORECASE)
        stated = setting[1] if setting else str(_LABEL_STUDIO_RATE)
    events: list[_Event] = []
    unlabelled, guessed = 0, set()
    for place, task in tasks:
        data, regions = task.get("data", task), list(_regions(task))
        video = _task_video(data, media)
        rate = data.get(stated[1:]) if stated and stated[0] == "$" else stated or data.get("fps")
        if not rate and labelled and any("ranges" in region for region in regions):
            guessed.add(round(rate := _frame_rate(media.locate(video), file, config), 3))
        unlabelled += not regions
        for region in regions:
            spans: list[Span | None] = [None]
            if labelled and "ranges" in region:  # Frames count from 1, and the last is included.
                spans = [((r["start"] - 1) / float(rate), r["end"] / float(rate)) for r in region["ranges"]]
            elif labelled:
                spans = [(region["start"], region["end"])]
            events += [(place, video, label, span) for label in _labels(region) for span in spans]
    if not events:
        raise InputError(f"{file} has no labelled spans. Label them with TimelineLabels, and export as JSON.")
    if unlabelled:
        log.warning("%s: %d tasks have no labelled spans, and are left out.", file, unlabelled)
    if guessed:
        log.warning(
            "%s counts frames, which are taken to be the videos' own (%s a second). If the project's frameRate "
            "was another, or was not set, save its labeling configuration as %s.",
            *(file, ", ".join(f"{rate:g}" for rate in sorted(guessed)), config.name),
        )
    return _rows(events)


def _labels(region: dict[str, Any]) -> list[str]:
    return region.get("timelinelabels") or ("start" in region and region.get("labels")) or []


def _regions(task: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Those of the task's ground truth if it has one, and otherwise of all its annotations."""
    if "annotations" in task:
        done = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
        done = [annotation for annotation in done if annotation.get("ground_truth")] or done
        values = [result.get("value", {}) for annotation in done for result in annotation["result"]]
    else:
        values = [item for field in task.values() if isinstance(field, list) for item in field]
    return (value for value in values if isinstance(value, dict) and _labels(value))


def _task_video(data: dict[str, Any], media: Media) -> str:
    """The local name of a task's video. Its address is never fetched."""
    given = data.get("video") or data.get("video_url") or next((v for v in data.values() if isinstance(v, str)), "")
    address = urlsplit(given)
    name = _local_name(parse_qs(address.query).get("d", [unquote(address.path)])[0], media)
    return name if media.locate(name).exists() or "/upload/" not in given else _UPLOAD_PREFIX.sub("", name)


def _frame_rate(video: Path, file: Path, config: Path) -> float:
    from whenwhere.video.reader import open_video

    if not video.is_file():
        raise InputError(
            f"{file} counts frames, but does not say how many make a second, and {video} is not there to ask. "
            f"Give --media, or save the project's labeling configuration as {config.name}."
        )
    return open_video(video).rate
