"""Scores of answers against labels, with confidence intervals and baselines."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from whenwhere.core.results import Answer, Moment
from whenwhere.core.sample import Sample
from whenwhere.datasets.labels import RowCounts
from whenwhere.metrics.intervals import bootstrap
from whenwhere.metrics.moments import moment_scores
from whenwhere.metrics.presence import presence_scores
from whenwhere.metrics.tubes import tube_scores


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
    kinds: dict[str, Scores]
    """For tubes: the system's scores on `declarative` and on `interrogative` sentences apart."""
    presence: dict[str, Any]
    """When some rows are absent: the `precision` and `recall` of `found`, overall and under `sentences`."""
    counting: dict[str, dict[str, float]] = field(default_factory=dict)
    """When asked for: the `counting_scores` of the `untrained` model and of any `model`."""

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return super().to_dict() | {
            "baselines": {name: scores.to_dict() for name, scores in self.baselines.items()},
            "gains": {name: scores.to_dict() for name, scores in self.gains.items()},
            "rows": asdict(self.rows),
            **self.presence,
            **({"counting": self.counting} if self.counting else {}),
            **{kind: scores.to_dict() for kind, scores in self.kinds.items()},
        }


Table = dict[str, np.ndarray]
"""For each metric, its value on every row."""


def score_rows(samples: Sequence[Sample], answers: Sequence[Answer]) -> Table:
    """Tube metrics come first, where the labels have boxes. A row that a metric does not apply to has NaN."""
    rows, tubes = [], any(sample.boxes for sample in samples)
    for sample, answer in zip(samples, answers, strict=True):
        spans = [(moment.start, moment.end) for moment in answer.moments]
        best = answer.moments[0] if answer.moments else Moment("", 0, 0, 0)
        row = tube_scores((best.start, best.end), best.boxes, sample.windows[0], sample.boxes) if tubes else {}
        rows.append(row | moment_scores(spans, [moment.score for moment in answer.moments], sample.windows))
    return {metric: np.array([row.get(metric, np.nan) for row in rows]) for metric in max(rows, key=len)}


def summarise(table: Table, samples: Sequence[Sample]) -> Scores:
    percentages = 100 * np.stack(list(table.values()), axis=1)
    intervals = bootstrap(percentages, [sample.video for sample in samples]).round(2).tolist()
    values = np.nanmean(percentages, axis=0).round(2).tolist()
    return Scores(dict(zip(table, values, strict=True)), dict(zip(table, map(tuple, intervals), strict=True)))


def compare(
    samples: Sequence[Sample], system: str, answers: dict[str, Sequence[Answer]], rows: RowCounts
) -> Evaluation:
    """`answers[system]` beside the other entries, which are its baselines. Absent rows count only for `presence`."""
    presence = _presence(samples, answers[system]) if any(sample.absent for sample in samples) else {}
    answers = {
        name: [a for a, s in zip(given, samples, strict=True) if not s.absent] for name, given in answers.items()
    }
    samples = [sample for sample in samples if not sample.absent]
    if not samples:
        return Evaluation({}, {}, system, {}, {}, rows, {}, presence)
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
    scores, kinds = summarise(own, samples), {}
    for kind, is_question in [("declarative", False), ("interrogative", True)] if "m_tIoU" in own else []:
        if picked := [n for n, sample in enumerate(samples) if sample.is_question == is_question]:
            table = {metric: values[picked] for metric, values in own.items() if not np.isnan(values[picked]).all()}
            kinds[kind] = summarise(table, [samples[n] for n in picked])
    return Evaluation(scores.values, scores.intervals, system, baselines, gains, rows, kinds, presence)


def _presence(samples: Sequence[Sample], answers: Sequence[Answer]) -> dict[str, Any]:
    pairs = [(not sample.absent, answer.found) for sample, answer in zip(samples, answers, strict=True)]
    by_sentence: dict[str, list[tuple[bool, bool]]] = {}
    for sample, pair in zip(samples, pairs, strict=True):
        by_sentence.setdefault(sample.query, []).append(pair)
    sentences = {query: presence_scores(*zip(*own, strict=True)) for query, own in by_sentence.items()}
    return presence_scores(*zip(*pairs, strict=True)) | {"sentences": sentences}
