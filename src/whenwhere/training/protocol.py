"""What the loop asks of a task, and what it offers a technique."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from torch import Tensor, nn

from whenwhere.core.sample import Sample
from whenwhere.core.settings import Settings
from whenwhere.training.settings import TrainingSettings


class Task(ABC):
    """Moments or tubes: a network, and how examples pass through it."""

    network: nn.Module
    settings: Settings
    """The network's."""

    @abstractmethod
    def examples(self, rows: Sequence[Sample]) -> list[Any]:
        """What `forward` takes, for rows with or without labels."""

    @abstractmethod
    def unpaired(self, videos: dict[Path, float | None], sentences: Sequence[str]) -> list[Any]:
        """The same for videos (with their durations) and sentences that nobody has paired."""

    @abstractmethod
    def weights(self) -> dict[str, np.ndarray]:
        """What a saved model holds."""

    @abstractmethod
    def forward(self, examples: Sequence[Any], random: np.random.Generator) -> Any:
        """The network's output for a training batch. `random` drives any augmentation."""

    @abstractmethod
    def supervised(self, examples: Sequence[Any], output: Any) -> dict[str, Tensor]:
        """The loss terms of labelled examples, by name."""

    @abstractmethod
    def validate(self, examples: Sequence[Any]) -> float:
        """A score on labelled examples. Higher is better."""


@dataclass
class Run:
    """Target examples never hold labels. Unless `paired`, their videos and sentences are joined arbitrarily."""

    task: Task
    settings: TrainingSettings
    source: Sequence[Any]
    validation: Sequence[Any] = ()
    target: Sequence[Any] = ()
    paired: bool = True
    techniques: dict[str, "Technique"] = field(default_factory=dict)

    @property
    def epoch_steps(self) -> int:
        per_step = self.settings.batch * self.settings.batches_per_step
        return max(self.settings.min_epoch_steps, -(len(self.source or self.target) // -per_step))

    @property
    def steps(self) -> int:
        return self.settings.epochs * self.epoch_steps


class Batch(NamedTuple):
    examples: Sequence[Any]
    output: Any


@dataclass
class Step:
    """One batch from each domain. Each passes through the network once, however many techniques read it."""

    run: Run
    progress: float
    """From 0 to 1 over the run."""
    random: np.random.Generator
    source_examples: Sequence[Any]
    pseudo_labels: Any = None
    """Set and changed by the techniques' `refine`."""
    notes: dict[str, float] = field(default_factory=dict)
    """Figures to log beside the losses."""

    @property
    def ramp(self) -> float:
        """Rises from 0 to 1 over the first tenth of the run, to ease a loss in."""
        return min(1, 10 * self.progress)

    def draw(self, examples: Sequence[Any]) -> list[Any]:
        """A batch of these examples, at random."""
        size = min(len(examples), self.run.settings.batch)
        return [examples[index] for index in self.random.choice(len(examples), size, replace=False)]

    @cached_property
    def source(self) -> Batch:
        return Batch(self.source_examples, self.run.task.forward(self.source_examples, self.random))

    @cached_property
    def target_examples(self) -> list[Any]:
        return self.draw(self.run.target)

    @cached_property
    def target(self) -> Batch:
        return Batch(self.target_examples, self.run.task.forward(self.target_examples, self.random))


class Technique(nn.Module):
    """A way to adapt: it returns loss terms, refines pseudo-labels, or both.

    Its parameters are trained and its buffers survive a resume. Neither is kept in the finished model.
    """

    name: ClassVar[str]
    """What recipes call it."""
    tasks: ClassVar[tuple[str, ...]] = ("moment", "tube")
    needs: ClassVar[tuple[str, ...]] = ()
    """Other techniques that must run with it, and `source` if it needs labelled rows."""
    Options: ClassVar[type[Settings]] = Settings

    def __init__(self, options: Any, run: Run) -> None:
        super().__init__()
        self.options = options

    def begin_epoch(self, run: Run, progress: float) -> dict[str, float]:
        """Called without gradients or dropout. Returns figures to log."""
        return {}

    def refine(self, step: Step) -> None:
        """Make or change `step.pseudo_labels`. Every `refine` runs before any `loss`."""

    def loss(self, step: Step) -> dict[str, Tensor]:
        return {}

    def end_step(self, run: Run) -> None:
        """Called without gradients, after the optimiser."""

    def kept(self) -> nn.Module | None:
        """A network to keep in place of the trained one, such as a teacher."""
        return None
