"""`adapt` from court to broadcast with default settings, and with a few labels. Models are kept in runs/."""

import logging
import sys
from pathlib import Path

import numpy as np
from seeds import SEEDS, print_table
from tube_ablation import METRICS, rows, scores, trained

import whenwhere

RUNS = Path("runs/tube-adaptation")


def adapted(sources, labels):
    target = rows("broadcast-train")
    for seed, model in zip(SEEDS, sources, strict=True):
        RUNS.mkdir(parents=True, exist_ok=True)
        few = RUNS / f"{labels}-{seed}.jsonl"
        few.write_text("\n".join(np.random.default_rng(seed).permutation(target.read_text().splitlines())[:labels]))
        options = {"labels": few, "target_media": target.parent} if labels else {}
        result = whenwhere.adapt(
            target, few.with_suffix(""), source=rows("court-train"), model=model, seed=seed, **options
        )
        print(labels, seed, result.verdict[:120], file=sys.stderr)
        yield result


if __name__ == "__main__":
    logging.getLogger("whenwhere").setLevel(logging.ERROR)
    sources = trained("court")
    models = {"untrained": [None], "source only": sources, "adapted": adapted(sources, 0)}
    results = scores("broadcast", models | {"adapted, with 20 labels": adapted(sources, 20)})
    print_table("broadcast-test", results, METRICS, ["source only", "untrained"])
