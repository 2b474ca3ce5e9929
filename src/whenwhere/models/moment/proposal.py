"""The one type that passes through every stage of the pipeline."""

from dataclasses import dataclass

import numpy as np

from whenwhere.core.results import Moment


@dataclass(frozen=True)
class Proposal:
    """A span in seconds, and the log-odds that it shows what was asked."""

    start: float
    end: float
    odds: float

    @property
    def span(self) -> tuple[float, float]:
        return self.start, self.end

    @property
    def score(self) -> float:
        return round(float(sigmoid(self.odds)), 4)

    def moment(self, video: str) -> Moment:
        return Moment(video, round(self.start, 3), round(self.end, 3), self.score)


def logit(score: float) -> float:
    return float(np.log(score / (1 - score)))


def sigmoid(log_odds: np.ndarray | float) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2)) / 2
