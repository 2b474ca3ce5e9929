"""What a run saw, beyond its curves, for its report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from whenwhere.adaptation.mining import Mining
from whenwhere.adaptation.teacher import PseudoTube, Teacher
from whenwhere.core.results import Moment
from whenwhere.core.sample import Sample
from whenwhere.training.protocol import Run

_POINTS, _ANSWERS = 50, 8


@dataclass
class Snapshot:
    """The model at one time."""

    points: dict[tuple[str, str], np.ndarray]
    """[N, D] states, by domain and then `video` or `sentence`."""
    answers: list[Moment]


@dataclass
class Findings:
    rows: list[Sample]
    """Those that the snapshots answer."""
    pairs: list[Sample]
    """Mined ones."""
    snapshots: dict[str, Snapshot] = field(default_factory=dict)
    tubes: list[PseudoTube] = field(default_factory=list)

    @classmethod
    def about(cls, rows: Sequence[Sample], mined: Sequence[Sample]) -> "Findings":
        return cls(_spread(rows, _ANSWERS), list(mined))

    @torch.no_grad()
    def look(self, name: str, run: Run) -> None:
        points: dict[tuple[str, str], np.ndarray] = {}
        for domain, examples in [("source", run.source), ("target", run.pairs or run.target)] if run.target else []:
            if states := [run.task.embed(example) for example in _spread(examples, _POINTS)]:
                videos, sentences = zip(*states, strict=True)
                points |= {(domain, "video"): np.stack(videos), (domain, "sentence"): np.stack(sentences)}
        self.snapshots[name] = Snapshot(points, [run.task.finder.answer(row, 1).moments[0] for row in self.rows])

    def collect(self, run: Run) -> None:
        """What the techniques last made."""
        for technique in run.techniques.values():
            if isinstance(technique, Teacher):
                self.tubes = list(technique.recent)
            elif isinstance(technique, Mining) and technique.pairs and not run.paired:
                self.pairs = [
                    Sample(str(e.video), e.phrase.text, e.video, segment=(e.clip.edges[0], e.clip.edges[-1]))
                    for e in technique.pairs
                ]


def _spread(items: Sequence[Any], count: int) -> list[Any]:
    return list(items[:: max(1, len(items) // count)][:count])
