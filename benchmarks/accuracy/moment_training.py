"""Moments trained on each set's own labels, over three seeds. Models are kept in runs/."""

import logging

import whenwhere
from benchmarks.accuracy.seeds import SEEDS, over_seeds, print_table
from benchmarks.evaluation_data import data_folder

if __name__ == "__main__":
    logging.getLogger("whenwhere").setLevel(logging.ERROR)
    for name in ("charades", "reels"):
        train, test = (data_folder() / name / f"{part}.jsonl" for part in ("train", "test"))
        models = (whenwhere.train(train, f"runs/moment-training/{name}-{seed}", seed=seed) for seed in SEEDS)
        results = {"untrained": over_seeds(test, [None]), "trained": over_seeds(test, models)}
        print_table(f"{name}/test", results, ["R1@0.5", "R1@0.7", "R5@0.5", "mIoU"], ["untrained"])
