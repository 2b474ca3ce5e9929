"""`adapt` with default settings, for each kind of target. Models are kept in runs/, so the command resumes.

`python benchmarks/moment_adaptation.py [charades] [reels]`
"""

import logging
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from evaluation_data import data_folder
from seeds import SEEDS, over_seeds, print_table

import whenwhere
from whenwhere.datasets.rows import read_rows
from whenwhere.pipeline.footage import footage_features

RUNS = Path("runs/moment-adaptation")
OTHER = {"charades": "reels", "reels": "charades"}


def recordings(name, rows):
    """The training videos joined into hours, and a file of the dozen commonest sentences."""
    (folder := RUNS / f"{name}-recordings").mkdir(parents=True, exist_ok=True)
    videos = sorted({row.path: row.duration for row in rows}.items())
    joined = np.concatenate([footage_features(path, duration, "clip-b32").vectors for path, duration in videos])
    for start in range(0, len(joined), 3600):
        np.save(folder / f"{start}.npy", joined[start : start + 3600])
    (folder / "features.json").write_text('{"encoder": "clip-b32", "seconds_per_step": 1}')
    (folder / "sentences.txt").write_text("\n".join(q for q, _ in Counter(row.query for row in rows).most_common(12)))
    return folder


def few(train, count, seed):
    file, lines = RUNS / f"{train.parent.name}-{count}-{seed}.jsonl", train.read_text().splitlines()
    file.write_text("\n".join(np.random.default_rng(seed).permutation(lines)[:count]))
    return {"labels": file, "target_media": train.parent}


def variants(name):
    """The arguments of each variant's runs. Without a source or labels, nothing depends on the seed."""
    train, source = (data_folder() / part / "train.jsonl" for part in (name, OTHER[name]))
    long = recordings(name, read_rows(train, labelled=False))
    paired = {"target": train}
    return {
        f"paired, from {OTHER[name]}": [paired | {"source": source, "seed": seed} for seed in SEEDS],
        "paired, no source": [paired],
        f"unpaired, from {OTHER[name]}": [paired | {"source": source, "seed": s, "unpaired": True} for s in SEEDS],
        "long recordings and 12 sentences": [{"target": long, "sentences": long / "sentences.txt"}],
        "footage alone": [{"target": long}],
        "paired, with 50 labels": [paired | few(train, 50, seed) for seed in SEEDS],
        "paired, with 200 labels": [paired | few(train, 200, seed) for seed in SEEDS],
    }


if __name__ == "__main__":
    logging.getLogger("whenwhere").setLevel(logging.ERROR)
    for name in sys.argv[1:] or OTHER:
        test = data_folder() / name / "test.jsonl"
        results = {"untrained": over_seeds(test, [None])}
        for number, (variant, runs) in enumerate(variants(name).items()):
            models = [whenwhere.adapt(out=RUNS / f"{name}-{number}-{n}", **run) for n, run in enumerate(runs)]
            print(variant, *(model.verdict.partition(":")[0][:40] for model in models), sep="; ", file=sys.stderr)
            results[variant] = over_seeds(test, models)
        print_table(f"{name}/test", results, ["R1@0.5", "R1@0.7", "mIoU"], ["untrained"])
