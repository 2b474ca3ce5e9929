"""Scoring models of several seeds."""

import whenwhere
from whenwhere.datasets.labels import clean_labels
from whenwhere.datasets.rows import read_rows
from whenwhere.evaluation.report import score_rows
from whenwhere.evaluation.seeds import Result, seed_table

SEEDS = (0, 1, 2)


def over_seeds(labels, models, **options):
    samples, _ = clean_labels(read_rows(labels, labelled=True), labels)
    answers = (whenwhere.predict(labels, model=model, **options) for model in models)
    return Result(samples, [score_rows(samples, [given[s.row] for s in samples]) for given in answers])


def print_table(title, results, metrics, baselines):
    print(f"\n{seed_table(title, results, metrics, baselines)}", flush=True)
