"""The supplement's GBA × TEX table, from day to CCTV, with the true vIoU of the pseudo-labels by epoch.

In preset `default`, every adapted row has its moments adapted first.
Models are kept in runs/, so the command resumes where it stopped.
"""

import argparse
import logging
from pathlib import Path

import numpy as np

import whenwhere
from benchmarks.accuracy.seeds import SEEDS, over_seeds, print_table
from benchmarks.evaluation_data import data_folder

BASE = ["teacher", "adversarial", "threshold"]
VARIANTS = {"AFA + TFT": [], "+ GBA": ["graph"], "+ TEX": ["expansion"], "+ both": ["graph", "expansion"]}
METRICS = ["m_vIoU", "m_tIoU", "vIoU@0.3", "vIoU@0.5"]


def ablate(preset, seeds, source, target, test):
    runs = Path("runs/tube-ablation", preset)
    sources = [whenwhere.train(source, runs / f"source-{seed}", preset=preset, seed=seed) for seed in seeds]
    models = {"untrained": [None]} if preset == "default" else {}
    baselines = ["source only", *models]
    models["source only"] = sources
    options = {"source": source, "fallback": False, "plugin": Path(__file__).with_name("tube_label_quality.py")}
    first, quality = {"moments": {}} if preset == "default" else {}, {"label_quality": {"truth": str(target)}}
    recipes = {"moments alone": first} if first else {}
    recipes |= {name: first | {own: {} for own in BASE + extra} | quality for name, extra in VARIANTS.items()}
    for name, techniques in recipes.items():
        models[name] = [
            whenwhere.adapt(
                target,
                runs / "-".join([*techniques, str(seed)]),
                model=start,
                recipe={"techniques": techniques},
                seed=seed,
                **options,
            )
            for seed, start in zip(seeds, sources, strict=True)
        ]
    print_table(preset, {name: over_seeds(test, own, boxes=True) for name, own in models.items()}, METRICS, baselines)
    print("\n| Pseudo-labels' m_vIoU, by epoch | All | Kept by TFT |\n|---|---|---|")
    for name in VARIANTS:
        print(f"| {name} | {by_epoch(models[name], 'truth/all')} | {by_epoch(models[name], 'truth/kept')} |")


def by_epoch(models, curve):
    points = np.reshape([point for model in models for point in model.card.outcome["curves"].get(curve, [])], (-1, 2))
    return ", ".join(f"{points[points[:, 0] == epoch, 1].mean():.1f}" for epoch in np.unique(points[:, 0]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", default=["paper-small", "default"])
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    arguments = parser.parse_args()
    logging.getLogger("whenwhere").setLevel(logging.ERROR)
    files = [data_folder() / "actions" / f"{name}.jsonl" for name in ("day-train", "cctv-target", "cctv-test")]
    for preset in arguments.presets:
        ablate(preset, arguments.seeds, *files)
