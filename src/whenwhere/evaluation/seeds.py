"""Scores over several seeds, and their table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whenwhere.core.sample import Sample
from whenwhere.evaluation.report import Table, summarise


class Result(NamedTuple):
    samples: Sequence[Sample]
    tables: list[Table]
    """One for each seed."""

    def rows(self, metric: str) -> np.ndarray:
        """[seeds, rows]. A metric such as `interrogative m_vIoU` is NaN on the other kind's rows."""
        kind, _, name = metric.rpartition(" ")
        counted = [not kind or sample.is_question == (kind == "interrogative") for sample in self.samples]
        return np.where(counted, [table[name] for table in self.tables], np.nan)

    def seeds(self, metric: str) -> list[float]:
        """Each seed's percentage, or none if the metric applies to no row."""
        rows = self.rows(metric)
        return [] if np.isnan(rows).all() else (100 * np.nanmean(rows, axis=1)).tolist()


def seed_table(title: str, results: dict[str, Result], metrics: Sequence[str], baselines: Sequence[str]) -> str:
    """Markdown: mean ± deviation over seeds, then the first metric's gains with paired 95% intervals."""
    header = [title, *metrics, *(f"{metrics[0]} gain on {name}" for name in baselines)]
    lines = [f"| {' | '.join(header)} |", f"|{'---|' * len(header)}"]
    for name, result in results.items():
        cells = [
            (f"{np.mean(seeds):.1f}" if seeds else "") + (f" ± {np.std(seeds, ddof=1):.1f}" if len(seeds) > 1 else "")
            for seeds in map(result.seeds, metrics)
        ]
        for baseline in baselines:
            gains = result.rows(metrics[0]).mean(axis=0) - results[baseline].rows(metrics[0]).mean(axis=0)
            gain = summarise({"gain": gains}, result.samples)
            low, high = gain.intervals["gain"]
            cells.append("" if name == baseline else f"{gain['gain']:+.1f} ({low:+.1f}, {high:+.1f})")
        lines.append(f"| {' | '.join([name, *cells])} |")
    return "\n".join(lines)
