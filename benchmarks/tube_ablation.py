"""Tubes on basketball: training on court, and adapting to broadcast with the supplement's GBA × TEX ablation.

Models are kept in runs/, so the command resumes where it stopped.
"""

import logging

from evaluation_data import data_folder
from seeds import SEEDS, over_seeds, print_table

import whenwhere

BASE = ["teacher", "adversarial", "threshold"]
VARIANTS = {"AFA + TFT": [], "+ GBA": ["graph"], "+ TEX": ["expansion"], "+ both": ["graph", "expansion"]}
METRICS = ["m_vIoU", "m_tIoU", "vIoU@0.3", "vIoU@0.5"]


def rows(name):
    return data_folder() / "basketball" / f"{name}.jsonl"


def trained(domain):
    return [whenwhere.train(rows(f"{domain}-train"), f"runs/tube-ablation/{domain}-{s}", seed=s) for s in SEEDS]


def adapted(sources, extra):
    for seed, model in zip(SEEDS, sources, strict=True):
        out = f"runs/tube-ablation/adapted-{'-'.join([*extra, str(seed)])}"
        yield whenwhere.adapt(
            rows("broadcast-train"),
            out,
            source=rows("court-train"),
            model=model,
            techniques=BASE + extra,
            fallback=False,
            seed=seed,
        )


def scores(domain, models):
    return {name: over_seeds(rows(f"{domain}-test"), listed, boxes=True) for name, listed in models.items()}


if __name__ == "__main__":
    logging.getLogger("whenwhere").setLevel(logging.ERROR)
    sources = trained("court")
    print_table(
        "court-test", scores("court", {"untrained": [None], "trained on court": sources}), METRICS, ["untrained"]
    )
    models = {"untrained": [None], "source only": sources}
    models |= {name: adapted(sources, extra) for name, extra in VARIANTS.items()}
    models["trained on broadcast's labels"] = trained("broadcast")
    print_table("broadcast-test", scores("broadcast", models), METRICS, ["source only", "untrained"])
