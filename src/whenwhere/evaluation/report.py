"""Scores of answers against labels, with confidence intervals and baselines."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from whenwhere.core.results import Answer
from whenwhere.core.sample import Sample
from whenwhere.datasets.labels import RowCounts
from whenwhere.metrics.intervals import bootstrap
from whenwhere.metrics.moments import moment_scores


@dataclass(frozen=True)
class Scores:
    """Percentages by metric, each with a 95% interval from resampling videos."""

    values: dict[str, float]
    intervals: dict[str, tuple[float, float]]

    def __getitem__(self, metric: str) -> float:
        return self.values[metric]

    def to_dict(self) -> dict[str, Any]:
        return {**self.values, "intervals": self.intervals}


@dataclass(frozen=True)
class Evaluation(Scores):
    """`evaluation["R1@0.5"]` is the evaluated system's score."""

    system: str
    """`model`, `predictions` or `untrained`."""
    baselines: dict[str, Scores]
    gains: dict[str, Scores]
    """The system less each baseline, row by row: a gain is real when its interval excludes zero."""
    rows: RowCounts

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return super().to_dict() | {
            "baselines": {name: scores.to_dict() for name, scores in self.baselines.items()},
            "gains": {name: scores.to_dict() for name, scores in self.gains.items()},
            "rows": asdict(self.rows),
        }


Table = dict[str, np.ndarray]
"""For each metric, its value on every row."""


def score_rows(samples: Sequence[Sample], answers: Sequence[Answer]) -> Table:
    rows = []
    for sample, answer in zip(samples, answers, strict=True):
        spans = [(moment.start, moment.end) for moment in answer.moments]
        rows.append(moment_scores(spans, [moment.score for moment in answer.moments], sample.windows))
    return {metric: np.array([row[metric] for row in rows]) for metric in rows[0]}


def summarise(table: Table, samples: Sequence[Sample]) -> Scores:
    percentages = 100 * np.stack(list(table.values()), axis=1)
    intervals = bootstrap(percentages, [sample.video for sample in samples]).round(2).tolist()
    values = percentages.mean(axis=0).round(2).tolist()
    return Scores(dict(zip(table, values, strict=True)), dict(zip(table, map(tuple, intervals), strict=True)))


def compare(
    samples: Sequence[Sample], system: str, answers: dict[str, Sequence[Answer]], rows: RowCounts
) -> Evaluation:
    """`answers[system]` beside the other entries, which are its baselines."""
    tables = {name: score_rows(samples, given) for name, given in answers.items()}
    own = tables[system]
    baselines = {
        name: summarise(table, samples) for name, table in tables.items() if name != system or name == "untrained"
    }
    gains = {
        name: summarise({metric: own[metric] - table[metric] for metric in own}, samples)
        for name, table in tables.items()
        if name != system
    }
    scores = summarise(own, samples)
    return Evaluation(scores.values, scores.intervals, system, baselines, gains, rows)
