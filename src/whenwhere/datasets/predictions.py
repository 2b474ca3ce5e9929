"""Answers read back from JSON, a table or Moment-DETR's format, and matched to the rows of a labels file."""

import logging
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.results import Answer, Box, Moment
from whenwhere.core.sample import Sample
from whenwhere.datasets.formats import is_json, named_fields
from whenwhere.datasets.table import read_table
from whenwhere.datasets.text import Record, json_objects, read_text
from whenwhere.datasets.times import parse_time

log = logging.getLogger(__name__)

_FOUND = 0.5
"""A table does not say whether its moments were found, but their scores do."""


def read_predictions(file: Path, rows: list[Sample]) -> list[Answer]:
    """One answer for each of a labels file's rows: by `qid` where both files have it, otherwise by order.

    A table of moments is matched by video and sentence.
    """
    records, listed = _read(file)
    if listed is not None:
        return _matched(listed, rows, file)
    if records and all(row.qid for row in rows) and all("qid" in record for _, record in records):
        by_id = {str(record["qid"]): (place, record) for place, record in records}
        if len(by_id) < len(records):
            raise InputError(f"{file} has two predictions for one qid. Keep one line for each.")
        if absent := [row.qid for row in rows if row.qid not in by_id]:
            raise InputError(f"{file} has no prediction for {len(absent)} rows, such as qid {absent[0]}. Add them.")
        records = [by_id[str(row.qid)] for row in rows]
    elif len(records) != len(rows):
        raise InputError(f"{file} has {len(records)} predictions for {len(rows)} rows. Give one a row, in order.")
    answers = []
    for row, (place, record) in zip(rows, records, strict=True):
        if _letters(str(record.get("query", row.query))) != _letters(row.query):
            raise InputError(f"{file}, {place} answers {record['query']!r}, not {row.query!r}. Keep the rows' order.")
        try:
            answers.append(_answer(record, row.video, row.query))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{file}, {place}: give `moments` with a start and an end each, "
                f"or `pred_relevant_windows` as [start, end, score] ({error!r})."
            ) from None
    return answers


def _read(file: Path) -> tuple[list[Record], list[tuple[str, Moment]] | None]:
    """The file's records and, if each is one moment, those moments with their sentences."""
    text, separator = read_text(file), ","
    if is_json(file, text):
        records = json_objects(text, file)
        if not any("start" in named_fields(record) for _, record in records[:1]):
            return records, None
    else:
        records, separator = read_table(text, file, {"video", "start", "end"})
    listed = []
    for place, record in records:
        row = named_fields(record)
        try:
            start, end = (parse_time(row[name], separator == ";") for name in ("start", "end"))
            if not (start < end and np.isfinite(score := float(str(row.get("score", 1)).replace(",", ".")))):
                raise ValueError("the start must come before the end, and the score be a number")
            boxes = _boxes(row) if is_json(file, text) else ()
            listed.append(
                (str(row.get("query", "")), Moment(str(row["video"]), start, end, score, boxes, **_notes(row)))
            )
        except KeyError as error:
            raise InputError(f"{file}, {place}: the row has no {error.args[0]}. Add it, or delete the row.") from None
        except (TypeError, ValueError) as error:
            raise InputError(f"{file}, {place}: {error}.") from None
    return records, listed


def _matched(listed: list[tuple[str, Moment]], rows: list[Sample], file: Path) -> list[Answer]:
    """Each row's moments, best first. A row with none has an answer that found nothing."""
    videos = {row.path.resolve() for row in rows}
    meant = {name: _video_meant(name, videos, file) for name in {moment.video for _, moment in listed}}
    moments: dict[tuple[Path | None, str], list[Moment]] = {}
    for query, moment in sorted(listed, key=lambda both: -both[1].score):
        moments.setdefault((meant[moment.video], _letters(query)), []).append(moment)
    keys = [(row.path.resolve(), _letters(row.query)) for row in rows]
    if unasked := sum(len(moments[key]) for key in moments.keys() - set(keys)):
        if unasked == len(listed):
            raise InputError(f"No row of {file} has the video and the sentence of any label. Check both columns.")
        log.warning("%s: %d moments are not scored, since no label has their video and sentence.", file, unasked)
    answers = []
    for row, key in zip(rows, keys, strict=True):
        start, end = row.segment or (-np.inf, np.inf)
        own = tuple(replace(m, video=row.video) for m in moments.get(key, []) if m.start < end and m.end > start)
        answers.append(Answer(row.query, bool(own) and own[0].score >= _FOUND, own))
    return answers


def _video_meant(name: str, videos: set[Path], file: Path) -> Path | None:
    """The video at that path or, if the table was written elsewhere, the one whose path ends most like it."""
    if there := [path.resolve() for path in (Path(name), file.parent / name) if path.exists()]:
        return next((path for path in there if path in videos), None)
    parts = Path(name.replace("\\", "/")).parts
    alike = list(videos)
    for count in range(1, len(parts) + 1):
        if len(alike := [video for video in alike if video.parts[-count:] == parts[-count:]]) < 2:
            if alike or count == 1:
                return alike[0] if alike else None
            break
    raise InputError(f"{file} names {name}, which may be any of several labelled videos. Give its full path.")


def _letters(sentence: str) -> str:
    return "".join(filter(str.isalnum, sentence.casefold()))


def read_answers(file: Path) -> list[Answer]:
    """What `find --json`, `search --json` or `predict` wrote, or a table of moments, which keep their order."""
    records, listed = _read(file)
    if listed is not None:
        runs = groupby(listed, lambda both: both[0])
        return [Answer(query, True, tuple(moment for _, moment in run)) for query, run in runs]
    answers = []
    for place, record in records:
        try:
            answers.append(_answer(record, None, str(record["query"])))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{file}, {place} is not an answer ({error!r}). Give what --json printed.") from None
    return answers


def _boxes(moment: dict[str, Any]) -> tuple[Box, ...]:
    return tuple(map(tuple, np.array(moment.get("boxes") or [], float).reshape(-1, 5).tolist()))


def _notes(row: dict[str, Any]) -> dict[str, Any]:
    """A moment's words and clock time, from fields with the names that `named_fields` gives them."""
    return {name.replace(" ", "_"): str(row[name]) for name in ("text", "clock", "clock source") if row.get(name)}


def _answer(record: dict[str, Any], video: str | None, query: str) -> Answer:
    if "pred_relevant_windows" in record:
        spans = record["pred_relevant_windows"]
        moments = [Moment(video or record["vid"], float(a), float(b), float(score)) for a, b, score in spans]
    else:
        moments = [
            Moment(
                video or str(moment["video"]),
                float(moment["start"]),
                float(moment["end"]),
                float(moment.get("score", 0)),
                _boxes(moment),
                subject_found=None if moment.get("subject_found") is None else bool(moment["subject_found"]),
                track=None if moment.get("track") is None else int(moment["track"]),
                **_notes(named_fields(moment | {"query": query})),
            )
            for moment in record["moments"]
        ]
    if not all(np.isfinite([m.start, m.end, m.score]).all() for m in moments):
        raise ValueError("a number is not finite")
    return Answer(query, bool(record.get("found", bool(moments))), tuple(moments))
