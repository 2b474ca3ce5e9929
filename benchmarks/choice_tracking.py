"""How well the label-free choice tracks the truth, on training splits only.

Every candidate that `adapt` tries is also scored against the labels of target videos that the run never saw.
"""

import json
import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
from evaluation_data import data_folder

import whenwhere
import whenwhere.training.run
from whenwhere.training.data import read_labels
from whenwhere.training.selection import hold_out_target

RUNS = {
    "moment": [("reels/train", "charades/train"), ("charades/train", "reels/train"), ("charades/train",) * 2],
    "tube": [
        ("basketball/court-train", "basketball/broadcast-train"),
        ("basketball/broadcast-train", "basketball/court-train"),
        ("basketball/court-train",) * 2,
    ],
}


def part(name, thirds, file):
    """Some thirds of a split's videos, in runs of file names, since neighbours can share a scene."""
    source = data_folder() / f"{name}.jsonl"
    rows = [json.loads(line) for line in source.read_text().splitlines()]
    videos = sorted({row["video"] for row in rows})
    kept = {video for number, video in enumerate(videos) if 3 * number // len(videos) in thirds}
    rows = [row | {"video": str(source.parent / row["video"])} for row in rows if row["video"] in kept]
    file.write_text("\n".join(map(json.dumps, rows)))
    return file


def tried(source, target, folder):
    """(label-free gain, true gain in overlap, passed) for each candidate, and the true gain kept."""
    same = source == target
    truth, found = part(target, [2], folder / "truth.jsonl"), []

    def watched(*arguments, **options):
        run, criterion = hold_out_target(*arguments, **options)
        examples, compare = run.task.examples(read_labels(truth, None, None)), criterion.compare
        before = run.task.quality(examples).mean()

        def both(name):
            candidate = compare(name)
            found.append((candidate.gain, 100 * (run.task.quality(examples).mean() - before), candidate.passed))
            return candidate

        criterion.compare = both
        return run, criterion

    whenwhere.training.run.hold_out_target = watched
    rows = part(source, [0] if same else [0, 1, 2], folder / "source.jsonl")
    whenwhere.adapt(part(target, [1] if same else [0, 1], folder / "target.jsonl"), folder / "model", source=rows)
    return np.array(found)


if __name__ == "__main__":
    logging.getLogger("whenwhere").setLevel(logging.ERROR)
    print(
        "| Source → target | Candidates | Correlation | Passed | True gain: chosen | last | best |\n" + "|---" * 7 + "|"
    )
    for source, target in (pair for task in sys.argv[1:] or RUNS for pair in RUNS[task]):
        with tempfile.TemporaryDirectory() as folder:
            guessed, true, passed = tried(source, target, Path(folder)).T
        chosen = true[(guessed * passed).argmax()] * passed.any()
        figures = f"{np.corrcoef(guessed, true)[0, 1]:+.2f} | {passed.sum():.0f} | {chosen:+.1f} | {true[-1]:+.1f}"
        print(f"| {source} → {target} | {len(true)} | {figures} | {max(0, true.max()):+.1f} |", flush=True)
        print(guessed.round(2), true.round(1), file=sys.stderr)
