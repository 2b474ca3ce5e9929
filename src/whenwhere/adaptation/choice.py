"""Weighing a candidate model against the starting one, on the same held-out rows."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from whenwhere.training.protocol import Task, Trial

FOLDS = 4
LABEL_FREE_BAR = 2.5
"""The standard errors by which a gain must clear zero. It is high because a run tries a dozen candidates."""


class Judge:
    """`measure` scores each row for the model as it is now. It is first called here, on the starting model.

    Rows of one of the `groups` are not independent. A candidate passes if it gains `least` and `bar` standard errors,
    and loses no more than the `guard`'s own bar by that.
    """

    def __init__(
        self,
        measure: Callable[[], np.ndarray],
        groups: Iterable[Hashable],
        bar: float,
        labelled: bool,
        guard: "Judge | None" = None,
        least: float = 1e-6,
    ) -> None:
        numbers: dict[Hashable, int] = {}
        self.groups = np.array([numbers.setdefault(group, len(numbers)) for group in groups], int)
        self.measure, self.bar, self.labelled, self.guard = measure, bar, labelled, guard
        self.before, self.least = measure(), least

    def trial(self, name: str) -> Trial:
        gains, count = self.measure() - self.before, self.groups.max() + 1
        sums = np.bincount(self.groups, gains - gains.mean())
        error = float(np.sqrt(np.square(sums).sum() * count / max(1, count - 1)) / len(gains))
        bar = self.bar + (self.bar**3 + self.bar) / (4 * max(1, count - 1))  # Student's t, to first order.
        passed = bool(count > 1 and gains.mean() > max(bar * error, self.least))
        if passed and self.guard:
            guarded = self.guard.trial(name)
            passed = guarded.gain >= -self.guard.bar * guarded.error
        return Trial(name, float(gains.mean()), error, len(gains), self.labelled, passed)


def folds_of(task: Task, examples: Sequence[Any]) -> np.ndarray:
    """[N]. The task's groups are dealt out evenly, in an order that depends on nothing but their names."""
    groups = [task.group(example) for example in examples]
    order = sorted(set(groups), key=lambda group: hashlib.sha256(group.encode()).digest())
    fold = {group: place % FOLDS for place, group in enumerate(order)}
    return np.array([fold[group] for group in groups], int)
