"""The official files of Charades-STA, ActivityNet Captions, TACoS and QVHighlights, turned into rows."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from whenwhere.core.errors import InputError
from whenwhere.datasets.table import read_table
from whenwhere.datasets.text import Record, parse_json, read_text

CHARADES_LINE = re.compile(r"\s*(\S+)\s+(\S+)\s+([^\s#]+)\s*##(.*)")


def charades_records(text: str, file: Path) -> Iterator[Record]:
    """Lines of `VIDEO START END##sentence`. Durations come from the Charades files beside it."""
    durations: dict[str, Any] = {}
    if (index := file.with_name("charades.json")).exists():
        durations |= {video: facts["duration"] for video, facts in parse_json(read_text(index), index).items()}
    for table in sorted(file.parent.glob("Charades_v1_*.csv")):
        durations |= {row["id"]: row["length"] for _, row in read_table(read_text(table), table, {"id", "length"})[0]}
    for number, line in enumerate(text.split("\n"), 1):
        if parts := CHARADES_LINE.fullmatch(line):
            row = dict(zip(("video", "start", "end", "query"), parts.groups(), strict=True))
            yield f"line {number}", row | {"duration": durations.get(row["video"])}
        elif line.strip():
            raise InputError(f"{file}, line {number}: write it as VIDEO START END##sentence.")


def captioned_records(videos: dict[str, Any]) -> Iterator[Record]:
    """ActivityNet Captions, or TACoS, whose timestamps are frame numbers."""
    for video, facts in videos.items():
        rate = facts["fps"] if "num_frames" in facts else 1
        duration = facts.get("num_frames", facts.get("duration")) / rate
        for number, (span, sentence) in enumerate(zip(facts["timestamps"], facts["sentences"], strict=True), 1):
            row = {"video": video, "query": sentence, "start": span[0] / rate, "end": span[1] / rate}
            yield f"{video} sentence {number}", row | {"duration": duration}


def qvhighlights_row(row: dict[str, Any]) -> dict[str, Any]:
    return row | {"video": row["vid"], "windows": row.get("relevant_windows")}
