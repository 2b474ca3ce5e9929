"""What ten clicks in the page teach: `python -m benchmarks.accuracy.page_clicks [--fast] [FOLDER]`.

For each event of `actions/`, a simulated user labels the first unlabelled result in the training videos, ten times,
from the true labels. The event's average precision is measured on the test videos, which are from other films and get
no labels. Each event starts from no labels. FOLDER keeps the library and the finished events, so that a run can resume.
"""

import json
import logging
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient

import whenwhere
from benchmarks.evaluation_data import data_folder
from whenwhere.api.workspace import Workspace
from whenwhere.core.spans import span_iou
from whenwhere.datasets.rows import read_rows
from whenwhere.web.app import make_app
from whenwhere.web.guard import Guard

CLICKS, DEPTH, ORDERS = 10, 48, ("best", "unsure")


def average_precision(moments, truths):
    """At IoU 0.5. Each true span counts once, and one that is not among the moments counts as zero."""
    left, precisions = list(truths), []
    for rank, moment in enumerate(moments, 1):
        if matched := [t for t in left if t[0] == name(moment) and span_iou(span(moment), t[1]) >= 0.5]:
            left.remove(matched[0])
            precisions.append((len(precisions) + 1) / rank)
    return 100 * sum(precisions) / len(truths)


def name(moment):
    return Path(moment["video"]).name


def span(moment):
    return moment["start"], moment["end"]


def verdict(moment, truths):
    """Right, with the handles on the event, if the moment shows half of one or is half filled by one."""
    for video, (start, end) in truths:
        shared = min(end, moment["end"]) - max(start, moment["start"])
        if video == name(moment) and 2 * shared >= min(end - start, moment["end"] - moment["start"]):
            return {"verdict": "right", "start": start, "end": end}
    return {"verdict": "wrong"}


def one_event(page, library, event, truths, fast):
    def search(folder, top, order="best"):
        asked = {"query": event, "folder": folder, "top": top, "order": order, "fast": fast}
        return page.post("/api/search", json=asked).raise_for_status().json()["moments"]

    def forget():
        whenwhere.labels(library, remove=[label.id for label in whenwhere.labels(library)])

    forget()
    scores = {"no clicks": average_precision(search("test", DEPTH), truths["test"]), "seconds": []}
    for order in ORDERS:
        confirmed, moments = 0, search("train", 24, order)
        for _ in range(CLICKS):
            chosen = moments[confirmed if order == "best" else 0]  # In that order, those marked right come first.
            label, began = chosen | verdict(chosen, truths["train"]), time.perf_counter()
            page.post("/api/labels", json=label).raise_for_status()
            moments = search("train", 24, order)
            scores["seconds"].append(time.perf_counter() - began)
            confirmed = sum(not given.absent for given in whenwhere.labels(library))
        scores[order] = average_precision(search("test", DEPTH), truths["test"])
        forget()
    return scores


def main(folder, fast):
    rows = {s: read_rows(data_folder() / f"actions/day-{s}-events.jsonl", labelled=True) for s in ("train", "test")}
    for split, own in rows.items():
        (videos := folder / "footage" / split).mkdir(parents=True, exist_ok=True)
        for video in {row.path for row in own if not (videos / row.path.name).exists()}:
            (videos / video.name).symlink_to(video)
    whenwhere.index(folder / "footage", library := folder / "library")
    page = TestClient(make_app(Workspace(library=library), Guard(None)), "http://127.0.0.1")
    record = folder / ("events-fast.json" if fast else "events.json")
    done = json.loads(record.read_text()) if record.exists() else {}
    for event in sorted({row.query for row in rows["test"]} - set(done)):
        truths = {s: [(r.path.name, w) for r in own if r.query == event for w in r.windows] for s, own in rows.items()}
        done[event] = one_event(page, library, event, truths, fast)
        record.write_text(json.dumps(done))

    before = np.array([scores["no clicks"] for scores in done.values()])
    print(f"Mean average precision of {len(done)} events. No clicks: {before.mean():.1f}")
    for order in ORDERS:
        gains = np.array([scores[order] for scores in done.values()]) - before
        low, high = np.percentile(np.random.default_rng(0).choice(gains, (10_000, len(gains))).mean(1), [2.5, 97.5])
        gain = f"{gains.mean():+.1f} ({low:+.1f}, {high:+.1f})"
        print(f"{CLICKS} clicks, {order} first: {(before + gains).mean():.1f}, a gain of {gain}")
    seconds = np.concatenate([scores["seconds"] for scores in done.values()])
    print(f"From a click to new results: median {np.median(seconds):.2f} s, 95% {np.percentile(seconds, 95):.2f} s")


if __name__ == "__main__":
    logging.getLogger("whenwhere").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        named = [argument for argument in sys.argv[1:] if argument != "--fast"]
        main(Path(named[0] if named else scratch), "--fast" in sys.argv)
