"""What encoders make of videos and sentences."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class VideoFeatures:
    """One vector for each step of a video. Step i covers `edges[i]` to `edges[i + 1]` seconds."""

    vectors: np.ndarray
    """[T, D]."""
    edges: np.ndarray
    """[T + 1], rising."""
    encoder: str
    structure: np.ndarray | None = None
    """[T, 2]: whether a cut starts the step, and the share of its picture that moves. Feature files have none."""

    @property
    def duration(self) -> float:
        return float(self.edges[-1])

    @property
    def middles(self) -> np.ndarray:
        """[T], the middle of each step."""
        return (self.edges[:-1] + self.edges[1:]) / 2

    def within(self, start: float, end: float) -> VideoFeatures:
        """The steps from `start` to `end`, which keep their times."""
        first = min(int(np.abs(self.edges - start).argmin()), len(self.vectors) - 1)
        last = max(first + 1, int(np.abs(self.edges - end).argmin()))
        structure = None if self.structure is None else self.structure[first:last]
        edges = np.array([start, *self.edges[first + 1 : last], end])
        return VideoFeatures(self.vectors[first:last], edges, self.encoder, structure)

    def resampled(self, edges: np.ndarray) -> VideoFeatures:
        """Unit vectors on other steps, each the mean of what it overlaps, weighted by time."""
        if np.array_equal(edges, self.edges):
            return self
        vectors = unit(self.vectors)
        total = np.cumsum(vectors * np.diff(self.edges)[:, None], axis=0)
        step = np.searchsorted(self.edges, edges, "left").clip(1, len(vectors)) - 1
        area = total[step] - vectors[step] * (self.edges[step + 1] - edges)[:, None]
        return VideoFeatures(unit(np.diff(area, axis=0)), edges, self.encoder)


@dataclass(frozen=True, eq=False)
class TextFeatures:
    """A sentence as one vector, [D], and as a vector for each of its words, [L, D']."""

    vector: np.ndarray
    words: np.ndarray


def grid(duration: float, seconds_per_step: float) -> np.ndarray:
    """Edges of even steps. The last step takes the remainder, and is half to one and a half steps long."""
    steps = max(1, int(duration / seconds_per_step + 0.5))
    return np.append(np.arange(steps) * seconds_per_step, duration)


def unit(vectors: np.ndarray) -> np.ndarray:
    """[..., D] scaled to length 1, as float32."""
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


def log_sum_exp(values: np.ndarray) -> np.ndarray:
    """Over the first axis. Many times as quick as `np.logaddexp.reduce`."""
    most = values.max(axis=0)
    less = values - most
    return np.asarray(most + np.log(np.exp(less, out=less).sum(axis=0)))


def bank_statistics(vectors: np.ndarray, bank: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For [..., D] unit vectors: (mean + max) / 2 of their similarities to a [K, D] query bank, and the deviation."""
    similarities = vectors @ bank.T
    return (similarities.mean(axis=-1) + similarities.max(axis=-1)) / 2, similarities.std(axis=-1).clip(min=1e-6)
