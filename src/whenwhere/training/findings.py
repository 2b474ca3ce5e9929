"""What a run saw, beyond its curves, for its report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from whenwhere.core.results import Moment
from whenwhere.core.sample import Sample
from whenwhere.training.protocol import Run
from whenwhere.training.tube_task import Origin

_POINTS, _ANSWERS = 50, 8


class PseudoTube(NamedTuple):
    """A label of the teacher's, once refined, as in `TubeLabels`."""

    origin: Origin
    boxes: np.ndarray
    inside: np.ndarray
    boxed: np.ndarray
    kept: np.ndarray


@dataclass
class Findings:
    rows: list[Sample]
    """Those that are answered."""
    pairs: list[Sample]
    """Mined ones."""
    names: dict[Path, str]
    """Of the videos that a library's arrays stand for."""
    answers: dict[str, list[Moment]] = field(default_factory=dict)
    points: dict[str, dict[tuple[str, str], np.ndarray]] = field(default_factory=dict)
    """Before and after training: [N, D] states, by domain and then `video` or `sentence`."""
    tubes: dict[str, list[PseudoTube]] = field(default_factory=dict)
    """The latest that were `dropped` and `extended`."""

    @classmethod
    def about(cls, rows: Sequence[Sample], mined: Sequence[Sample], names: dict[Path, str]) -> Findings:
        return cls(evenly(rows, _ANSWERS), list(mined), names)

    def name(self, row: Sample) -> str:
        return self.names.get(row.path) or Path(row.video).name

    def ask(self, model: str, run: Run) -> None:
        self.answers[model] = [run.task.finder.answer(row, 1).moments[0] for row in self.rows]

    @torch.no_grad()
    def embed(self, time: str, run: Run) -> None:
        domains = {"source": run.source, "target": run.target or run.pairs}
        for domain, examples in domains.items() if all(domains.values()) else []:
            states = zip(*(run.task.embed(example) for example in evenly(examples, _POINTS)), strict=True)
            for kind, own in zip(("video", "sentence"), states, strict=True):
                self.points.setdefault(time, {})[domain, kind] = np.stack(own)


def evenly(items: Sequence[Any], count: int) -> list[Any]:
    """Up to `count` of them, at even intervals."""
    return [items[n] for n in np.linspace(0, len(items), min(count, len(items)), endpoint=False, dtype=int)]
