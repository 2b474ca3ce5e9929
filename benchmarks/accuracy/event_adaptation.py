"""Adapting the default model to events and to free sentences, and learning from a few labels.

Every run is deterministic.
python -m benchmarks.accuracy.event_adaptation [cctv|dark|free|labels|harm ...]
"""

import json
import sys
import tempfile
from itertools import count
from pathlib import Path

import numpy as np

import whenwhere
from benchmarks.accuracy.untrained import first_spans, percent, rows_of
from benchmarks.evaluation_data import data_folder
from whenwhere.core.spans import span_iou
from whenwhere.evaluation.counting import score_counting
from whenwhere.pipeline.answers import answer_rows, load_finder

DATA, SCRATCH, NUMBERS = data_folder(), tempfile.TemporaryDirectory(), count()
SOURCE = DATA / "actions/day-train-events.jsonl"


def new():
    return Path(SCRATCH.name, str(next(NUMBERS)))


def folder_of(name):
    """A split's videos and nothing else."""
    (folder := new()).mkdir()
    for video in {row.path for row in rows_of(name)}:
        (folder / video.name).symlink_to(video)
    return folder


def file_of(rows):
    lines = (
        json.dumps({"video": str(r.path), "query": r.query, "windows": r.windows, "duration": r.duration}) for r in rows
    )
    (file := new().with_suffix(".jsonl")).write_text("\n".join(lines))
    return file


def finder_of(model):
    return load_finder(model and model.folder, None, [])


def table(title, rows, models):
    """R1@0.5, and its paired gain on the untrained model and on any source-only one."""
    right = {}
    print(f"\n| {title} | R1@0.5 | Gain on untrained | Gain on source only |")
    for name, model in ({"untrained": None} | models).items():
        right[name] = 1.0 * (
            span_iou(first_spans(answer_rows(finder_of(model), rows, 1)), [r.windows[0] for r in rows]) >= 0.5
        )
        gains = [
            percent(right[name] - right[base], rows) if base in right and base != name else ""
            for base in ("untrained", "source only")
        ]
        print(
            "|", " | ".join([name, percent(right[name], rows), *gains]), "|", model.verdict if model else "", flush=True
        )


def transfer(target, events, test):
    footage = folder_of(target)
    models = {
        "source only": whenwhere.train(SOURCE, new()),
        "adapted, no source": whenwhere.adapt(footage, new(), sentences=DATA / events),
        "adapted, with the source": whenwhere.adapt(footage, new(), sentences=DATA / events, source=SOURCE),
    }
    table(test, rows_of(test), models)
    return models


def cctv():
    models = transfer("actions/cctv-target-events", "actions/events.txt", "actions/cctv-test-events")
    table("actions/cctv-test, free sentences", rows_of("actions/cctv-test"), models)


def dark():
    transfer("dark/target", "dark/events.txt", "dark/test")


def free():
    """Rows that pair videos with people's sentences, and no source."""
    for look in ("cctv", "day"):
        model = whenwhere.adapt(DATA / f"actions/{look}-target.jsonl", new())
        table(f"actions/{look}-test", rows_of(f"actions/{look}-test"), {"adapted": model})


def labels():
    rows, test = (
        [*np.random.default_rng(0).permutation(rows_of("actions/day-train-events"))],
        rows_of("actions/day-test-events"),
    )
    events = sorted({row.query for row in rows})
    five = whenwhere.train(file_of(row for event in events for row in [r for r in rows if r.query == event][:5]), new())
    for name, model in [("untrained", None), ("five labels an event", five)]:
        print(name, score_counting(finder_of(model), test))
    some = [row for row in rows if row.query in events[::3] + events[1::3]]
    models = {f"{number} labels": whenwhere.train(file_of(some[:number]), new()) for number in (1, 6, 20, 200)}
    table("the seven events with no labels", [row for row in test if row.query in events[2::3]], models)
    table("the other fourteen", [row for row in test if row.query not in events[2::3]], models)


def harm():
    """Charades and the reels share no events."""
    for target, source in [("charades", "reels"), ("reels", "charades")]:
        given = {"target": DATA / target / "train.jsonl", "source": DATA / source / "train.jsonl"}
        models = {
            "paired": whenwhere.adapt(out=new(), **given),
            "unpaired": whenwhere.adapt(out=new(), unpaired=True, **given),
        }
        table(f"{target}/test", rows_of(f"{target}/test"), models)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["cctv", "dark", "free", "labels", "harm"]:
        globals()[name]()
