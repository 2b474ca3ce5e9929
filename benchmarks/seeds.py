"""Scores over seeds, and their table."""

from typing import NamedTuple

import numpy as np

import whenwhere
from whenwhere.core.sample import Sample
from whenwhere.datasets.labels import clean_labels
from whenwhere.datasets.rows import read_rows
from whenwhere.evaluation.report import Table, score_rows, summarise

SEEDS = (0, 1, 2)


class Result(NamedTuple):
    samples: list[Sample]
    tables: list[Table]

    def rows(self, metric):
        """Each row's score, averaged over the seeds."""
        return np.mean([table[metric] for table in self.tables], axis=0)


def over_seeds(labels, models, **options):
    samples, _ = clean_labels(read_rows(labels, labelled=True), labels)
    answers = (whenwhere.predict(labels, model=model, **options) for model in models)
    return Result(samples, [score_rows(samples, [given[s.row] for s in samples]) for given in answers])


def print_table(title, results, metrics, baselines):
    """Markdown: mean ± deviation over seeds, then the first metric's gains with paired 95% intervals."""
    header = [title, *metrics, *(f"{metrics[0]} gain on {name}" for name in baselines)]
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for name, result in results.items():
        cells = []
        for metric in metrics:
            seeds = [100 * table[metric].mean() for table in result.tables]
            cells.append(f"{np.mean(seeds):.1f}" + (f" ± {np.std(seeds, ddof=1):.1f}" if len(seeds) > 1 else ""))
        for baseline in baselines:
            gain = summarise({"gain": result.rows(metrics[0]) - results[baseline].rows(metrics[0])}, result.samples)
            low, high = gain.intervals["gain"]
            cells.append("" if name == baseline else f"{gain['gain']:+.1f} ({low:+.1f}, {high:+.1f})")
        print(f"| {' | '.join([name, *cells])} |", flush=True)
