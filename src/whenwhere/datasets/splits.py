"""The tube paper's two transfers, rebuilt from VidSTG and HC-STVG. Its own splits are unpublished: these are ours."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from whenwhere.core.files import staged, write_lines
from whenwhere.datasets.formats import read_records
from whenwhere.datasets.media import Media

Scene = Literal["indoor", "outdoor"] | None

_INDOOR = "baby_walker electric_fan faucet microwave oven piano refrigerator screen/monitor sink sofa toilet"
_OUTDOOR = (
    "aircraft antelope bear bicycle bus/truck camel car cattle/cow elephant frisbee horse kangaroo motorcycle "
    "sheep/goat ski snowboard stop_sign surfboard traffic_light train watercraft"
)
_LABELS = ("start", "end", "boxes")


def scene_by_objects(objects: Iterable[str]) -> Scene:
    """From annotations alone. This confounds the scene with the vocabulary."""
    indoor, outdoor = (not set(objects).isdisjoint(kinds.split()) for kinds in (_INDOOR, _OUTDOOR))
    return None if indoor == outdoor else "indoor" if indoor else "outdoor"


def located_rows(file: Path, media: Path | None) -> Iterator[dict[str, Any]]:
    """An official file's rows, each with the path of its video."""
    root = Media(media or file.parent)
    for _, row in read_records(file, media, labelled=True)[0]:
        yield row | {"path": root.locate(row["video"])}


def write_split(file: Path, rows: Iterable[dict[str, Any]], labelled: bool) -> int:
    """Write rows, and beside them the list of their videos' ids. Returns how many rows there were."""
    dropped = {"path", "objects", "subject", *(() if labelled else _LABELS)}
    videos = []
    with staged(file) as draft, draft.open("w") as lines:
        for row in rows:
            videos.append(row["video"])
            path = os.path.relpath(row["path"].resolve(), file.parent.resolve())
            print(json.dumps({key: row[key] for key in row if key not in dropped} | {"video": path}), file=lines)
    write_lines(file.with_suffix(".ids.txt"), sorted(set(videos)))
    return len(videos)
