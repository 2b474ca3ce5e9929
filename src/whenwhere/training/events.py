"""Cutting unlabelled footage into events, and splicing labelled moments into new videos. Both are ours."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from whenwhere.core.spans import coverage
from whenwhere.models.moment.inputs import Clip
from whenwhere.training.moment_examples import MomentExample


def events_of(clip: Clip, seconds: float) -> list[Clip]:
    """Runs of alike steps that tile the clip, and last about `seconds` on average.

    Ward's agglomerative clustering, in which only neighbours may merge.
    """
    count = max(1, round(float(np.ptp(clip.edges)) / seconds))
    starts, sums = list(range(len(clip.vectors) + 1)), list(clip.vectors.astype(np.float32))

    def cost(n: int) -> float:
        left, right = starts[n + 1] - starts[n], starts[n + 2] - starts[n + 1]
        return left * right / (left + right) * float(np.square(sums[n] / left - sums[n + 1] / right).sum())

    costs = [cost(n) for n in range(len(sums) - 1)]
    while len(sums) > count:
        merged = costs.index(min(costs))
        sums[merged] = sums[merged] + sums.pop(merged + 1)
        del starts[merged + 1], costs[merged]
        for n in range(max(0, merged - 1), min(merged + 1, len(costs))):
            costs[n] = cost(n)
    return [_steps(clip, first, last) for first, last in pairwise(starts)]


def spliced(example: MomentExample, others: Sequence[MomentExample], random: np.random.Generator) -> MomentExample:
    """The example's moment at a random place among moments of `others`, in as many steps as its own video has.

    The new video's times are in steps.
    """
    own, length = _moment(example), len(example.clip.vectors)
    pieces: list[np.ndarray] = []
    while sum(map(len, pieces)) < length - len(own):
        pieces.append(_moment(others[int(random.integers(len(others)))]))
    place = int(random.integers(len(pieces) + 1))
    first = min(sum(map(len, pieces[:place])), length - len(own))
    rest = np.concatenate([own[:0], *pieces])[: length - len(own)]
    clip = replace(example.clip, vectors=np.concatenate([rest[:first], own, rest[first:]]), edges=np.arange(length + 1))
    return replace(example, clip=clip, windows=((first, first + len(own)),))


def _moment(example: MomentExample) -> np.ndarray:
    """[T, D], the steps that lie mostly inside the example's first window."""
    covered = coverage(example.clip.edges, example.windows[:1])
    return example.clip.vectors[covered >= covered.max() / 2]


def _steps(clip: Clip, first: int, last: int) -> Clip:
    """Every array of a clip has a row for each step, and `edges` has one more."""
    arrays = {name: value for name, value in vars(clip).items() if isinstance(value, np.ndarray)}
    parts: dict[str, Any] = {name: array[first : last + (name == "edges")] for name, array in arrays.items()}
    return replace(clip, **parts)
