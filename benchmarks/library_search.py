"""Search and `found` on the reels: `python benchmarks/library_search.py [ENCODER] [SPLIT]`."""

import logging
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from evaluation_data import data_folder

import whenwhere
from whenwhere.core.spans import span_iou
from whenwhere.datasets.rows import read_rows
from whenwhere.evaluation.report import summarise
from whenwhere.pipeline.answers import answer_rows
from whenwhere.pipeline.moments import MomentFinder


def is_right(moment, row):
    return Path(moment.video).name == row.path.name and span_iou((moment.start, moment.end), row.windows[0]) >= 0.5


def main(encoder="clip-b32", split="test"):
    logging.getLogger("whenwhere").setLevel(logging.ERROR)
    rows = read_rows(data_folder() / f"reels/{split}.jsonl", labelled=True)
    reels = sorted({row.path for row in rows})
    with tempfile.TemporaryDirectory() as folder:
        for reel in reels:
            shutil.copy(reel, folder)
        whenwhere.index(folder, library := Path(folder) / ".library", encoder=encoder)
        first = [is_right(whenwhere.search(row.query, library).moments[0], row) for row in rows]
    random, finder = np.random.default_rng(0), MomentFinder(encoder)
    others = [replace(r, path=random.choice([reel for reel in reels if reel != r.path]), duration=None) for r in rows]
    own, other = answer_rows(finder, rows, 1), answer_rows(finder, others, 1)
    table = {
        "first result of the library right": np.array(first),
        "first result of its own reel right": np.array(
            [is_right(a.moments[0], r) for a, r in zip(own, rows, strict=True)]
        ),
        "found in its own reel": np.array([answer.found for answer in own]),
        "not found in another": np.array([not answer.found for answer in other]),
    }
    table["mean of those two"] = np.mean(list(table.values())[-2:], axis=0)
    scores = summarise(table, rows)
    for name, (low, high) in scores.intervals.items():
        print(f"{encoder}, {split}, {name}: {scores[name]:.1f} ({low:.1f}, {high:.1f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
