"""The official files of VidSTG (with VidOR's boxes) and of HC-STVG v1 and v2, turned into rows."""

import logging
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from whenwhere.datasets.text import Record, parse_json, read_text

log = logging.getLogger(__name__)

_HCSTVG_SECONDS = 20


def vidstg_records(records: list[dict[str, Any]], file: Path, vidor: list[Path]) -> Iterator[Record]:
    """A row for each sentence. Boxes come from the `<id>.json` files anywhere under the `vidor` folders."""
    files = {found.stem: found for folder in reversed(vidor) for found in folder.rglob("*.json")}
    if vidor and (absent := {record["vid"] for record in records} - files.keys()):
        log.warning(
            "%s: %d videos, such as %s, have no VidOR file under --media, so no boxes.", file, len(absent), min(absent)
        )

    @lru_cache(maxsize=64)
    def tracks(video: str) -> dict[int, dict[int, list[float]]]:
        by_id: dict[int, dict[int, list[float]]] = {}
        for frame, seen in enumerate(parse_json(read_text(files[video]), files[video])["trajectories"]):
            for entry in seen:
                by_id.setdefault(entry["tid"], {})[frame] = [entry["bbox"][k] for k in ("xmin", "ymin", "xmax", "ymax")]
        return by_id

    for number, record in enumerate(records, 1):
        rate, used, truth = record["fps"], record["used_segment"], record["temporal_gt"]
        first, last = truth["begin_fid"], truth["end_fid"]  # This end is exclusive, but the segment's is not.
        shared = {
            "video": record["vid"],
            "duration": record["frame_count"] / rate,
            "segment": [used["begin_fid"] / rate, (used["end_fid"] + 1) / rate],
            "start": first / rate,
            "end": last / rate,
            "objects": [thing["category"] for thing in record["subject/objects"]],
        }
        for field, kind in [("captions", "declarative"), ("questions", "interrogative")]:
            for sentence in record[field]:
                track = tracks(record["vid"]).get(sentence["target_id"], {}) if record["vid"] in files else {}
                boxes = [[frame / rate, *track[frame]] for frame in range(first, last) if frame in track]
                own = {"query": sentence["description"], "kind": kind, "subject": sentence["type"], "boxes": boxes}
                yield f"record {number}", shared | own


def hcstvg_records(clips: dict[str, Any]) -> Iterator[Record]:
    """Frames count from 1, and boxes are [left, top, width, height]. The test files of v2 have no labels."""
    for name, clip in clips.items():
        row = {"video": name, "query": clip.get("caption") or clip["English"], "duration": _HCSTVG_SECONDS}
        if "bbox" in clip:
            rate, first = clip["img_num"] / _HCSTVG_SECONDS, clip["st_frame"] - 1
            boxes = [[n / rate, x, y, x + w, y + h] for n, (x, y, w, h) in enumerate(clip["bbox"], first)]
            row |= {"start": first / rate, "end": (first + len(boxes)) / rate, "boxes": boxes}
        yield name, row
