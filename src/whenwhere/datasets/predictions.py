"""Predictions, in our format or in Moment-DETR's, matched to the rows of a labels file."""

from pathlib import Path
from typing import Any

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.results import Answer, Moment
from whenwhere.core.sample import Sample
from whenwhere.datasets.text import json_objects, read_text


def read_predictions(file: Path, rows: list[Sample]) -> list[Answer]:
    """One answer for each of a labels file's rows: by `qid` where both files have it, otherwise by order."""
    records = json_objects(read_text(file), file)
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


def _letters(sentence: str) -> str:
    return "".join(filter(str.isalnum, sentence.casefold()))


def read_answers(file: Path) -> list[Answer]:
    """What `find --json`, `search --json` or `predict` wrote."""
    answers = []
    for place, record in json_objects(read_text(file), file):
        try:
            answers.append(_answer(record, None, str(record["query"])))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{file}, {place} is not an answer ({error!r}). Give what --json printed.") from None
    return answers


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
                tuple(map(tuple, np.array(moment.get("boxes") or [], float).reshape(-1, 5).tolist())),
            )
            for moment in record["moments"]
        ]
    if not all(np.isfinite([m.start, m.end, m.score]).all() for m in moments):
        raise ValueError("a number is not finite")
    return Answer(query, bool(record.get("found", bool(moments))), tuple(moments))
