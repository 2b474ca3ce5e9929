"""The moment paper's ablation, for reels → charades and charades → reels, over three seeds.

The target is its training split, unpaired and unlabelled, as in the paper. Scores are on its test split.
Models are kept in runs/, so the command resumes where it stopped.
"""

import logging

from evaluation_data import data_folder
from seeds import SEEDS, over_seeds, print_table

import whenwhere

VARIANTS = {"source only": [], "+ domain loss": ["domain"], "+ mining": ["mining"], "both": ["domain", "mining"]}


def models(source, target, techniques):
    for seed in SEEDS:
        yield whenwhere.adapt(
            data_folder() / target / "train.jsonl",
            f"runs/moment-ablation/{source}-{target}-{'-'.join(techniques) or 'source'}-{seed}",
            source=data_folder() / source / "train.jsonl",
            unpaired=True,
            techniques=techniques,
            fallback=False,
            seed=seed,
        )


if __name__ == "__main__":
    logging.getLogger("whenwhere").setLevel(logging.ERROR)
    for source, target in [("reels", "charades"), ("charades", "reels")]:
        test = data_folder() / target / "test.jsonl"
        results = {"untrained": over_seeds(test, [None])}
        results |= {name: over_seeds(test, models(source, target, listed)) for name, listed in VARIANTS.items()}
        print_table(
            f"{source} → {target}", results, ["R1@0.5", "R1@0.7", "R5@0.5", "mIoU"], ["source only", "untrained"]
        )
