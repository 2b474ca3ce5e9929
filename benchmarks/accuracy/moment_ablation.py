"""The moment paper's Tables 2 and 3 with preset `paper-small`, for day → CCTV and day → dark, over three seeds.

The target is unpaired and unlabelled, as in the paper; its labels only score the mined pairs. Every variant starts
from its seed's source model and trains for as many steps. Models are kept in runs/, so the command resumes.
"""

import argparse
import logging
from functools import cache
from pathlib import Path

import numpy as np

import whenwhere
import whenwhere.api.train
from benchmarks.accuracy.seeds import SEEDS, over_seeds, print_table
from benchmarks.evaluation_data import data_folder

RUNS = Path("runs/moment-ablation")
SOURCE = "actions/day-train-events.jsonl"
TARGETS = {
    "cctv": ("actions/cctv-target-events.jsonl", "actions/cctv-test-events.jsonl"),
    "dark": ("dark/target.jsonl", "dark/test.jsonl"),
}
VARIANTS = {
    "source only": {},
    "domain loss": {"domain": {}},
    "mining": {"mining": {}},
    "both": {"domain": {}, "mining": {}},
    "direct matching": {"domain": {"mode": "direct"}, "mining": {}},
    "mining by text": {"domain": {}, "mining": {"rule": "text"}},
    "mining by video": {"domain": {}, "mining": {"rule": "video"}},
}
TABLES = {
    2: ["source only", "domain loss", "mining", "both"],
    3: ["both", "mining", "direct matching", "domain loss", "mining by text", "mining by video"],
}
METRICS = ["R1@0.5", "R1@0.7", "R5@0.5", "mIoU"]


@cache
def source_model(seed):
    return whenwhere.train(data_folder() / SOURCE, RUNS / f"source-{seed}", preset="paper-small", seed=seed)


@cache
def adapted(target, variant, seed):
    rows, techniques = data_folder() / TARGETS[target][0], VARIANTS[variant]
    return whenwhere.adapt(
        rows,
        RUNS / f"{target}-{variant.replace(' ', '-')}-{seed}",
        source=data_folder() / SOURCE,
        model=source_model(seed),
        unpaired=True,
        recipe={"techniques": techniques | ({"pair_quality": {"truth": str(rows)}} if "mining" in techniques else {})},
        plugin=Path(__file__).with_name("pair_quality.py"),
        seed=seed,
    )


@cache
def scored(target, variant, seeds):
    # With no technique the target is never read, so one model serves every target.
    models = [adapted(target if VARIANTS[variant] else "cctv", variant, seed) for seed in seeds]
    return over_seeds(data_folder() / TARGETS[target][1], models)


def print_pairs(target, variants, seeds):
    print("\n| Mined in the last epoch | Pairs | Precision | Of random pairs |\n|---|---|---|---|")
    for variant in (name for name in variants if "mining" in VARIANTS[name]):
        curves = [adapted(target, variant, seed).card.outcome["curves"] for seed in seeds]
        means = [
            np.mean([own[name][-1][1] for own in curves]) for name in ("mining/pairs", "truth/mined", "truth/random")
        ]
        print("| {} | {:.0f} | {:.1f} | {:.1f} |".format(variant, *means), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--tables", type=int, nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    arguments = parser.parse_args()
    logging.getLogger("whenwhere").setLevel(logging.ERROR)
    whenwhere.api.train.write_report = lambda *_: None  # Its plots take as long as a run.
    for table in arguments.tables:
        for target in arguments.targets:
            results = {name: scored(target, name, tuple(arguments.seeds)) for name in TABLES[table]}
            print_table(f"Table {table}: day → {target}", results, METRICS, TABLES[table][:1])
            print_pairs(target, TABLES[table], arguments.seeds)
