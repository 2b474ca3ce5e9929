"""What the loop asks of a task, and what it offers a technique."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from accelerate.utils import gather_object
from torch import Tensor, nn

from whenwhere.core.sample import Sample
from whenwhere.core.settings import Settings
from whenwhere.pipeline.answers import Finder
from whenwhere.training.data import Target
from whenwhere.training.settings import TrainingSettings

if TYPE_CHECKING:
    from whenwhere.training.findings import Findings
    from whenwhere.training.selection import Candidate


class Task(ABC):
    """Moments or tubes: a network, and how examples pass through it."""

    network: nn.Module
    settings: Settings
    """The network's."""
    finder: Finder
    """Answers rows with the network as it is now."""

    @abstractmethod
    def examples(self, rows: Sequence[Sample]) -> list[Any]:
        """What `forward` takes, for rows with or without labels."""

    @abstractmethod
    def weights(self) -> dict[str, np.ndarray]:
        """What a saved model holds."""

    def prior(self) -> dict[str, Any] | None:
        """The prior that the network corrects, as JSON for the model's card. None if it has none."""
        return None

    def augment(self, batch: list[Any], source: Sequence[Any], random: np.random.Generator) -> list[Any]:
        """A batch of the source as it is trained on, for augmentation that changes the labels too."""
        return batch

    @abstractmethod
    def forward(self, examples: Sequence[Any], random: np.random.Generator) -> Any:
        """The network's output for a training batch. `random` drives any augmentation."""

    @abstractmethod
    def supervised(self, examples: Sequence[Any], output: Any) -> dict[str, Tensor]:
        """The loss terms of labelled examples, by name."""

    @abstractmethod
    def validate(self, examples: Sequence[Any]) -> float:
        """A score on labelled examples. Higher is better."""

    @abstractmethod
    def quality(self, examples: Sequence[Any]) -> np.ndarray:
        """The overlap of each labelled example's answer with its label."""

    @abstractmethod
    def embed(self, example: Any) -> tuple[np.ndarray, np.ndarray]:
        """The network's mean states for the video and for the sentence."""

    @abstractmethod
    def group(self, example: Any) -> str:
        """A name shared by the examples that are too alike to lie on both sides of a split."""


def footage_group(path: Path, seconds: float) -> str:
    """A video, or ten minutes of a long one."""
    return f"{path.name}/{int(seconds // 600)}"


@dataclass(frozen=True)
class Run[AnyTask: Task]:
    """Target examples never hold labels. Unless `paired`, their videos and sentences are joined arbitrarily."""

    task: AnyTask
    settings: TrainingSettings
    source: Sequence[Any]
    validation: Sequence[Any] = ()
    target: Sequence[Any] = ()
    paired: bool = True
    techniques: dict[str, Technique] = field(default_factory=dict)
    pairs: Sequence[Any] = ()
    """The whole target, held-out part included, if it is paired. Otherwise the pairs that the prior mined."""
    labelled: Sequence[Any] = ()
    """Target examples from `--labels`."""
    footage: Target = field(default_factory=Target)
    """The target's files and sentences, for a technique that reads them itself."""
    trains_network: bool = True

    @property
    def adapts(self) -> bool:
        return bool(self.target) or not self.paired

    @property
    def epoch_steps(self) -> int:
        per_step = self.settings.batch * self.settings.batches_per_step
        return max(self.settings.min_epoch_steps, -(len(self.source or self.target) // -per_step))

    @property
    def steps(self) -> int:
        return self.settings.epochs * self.epoch_steps

    def gather(self, own: list[Tensor]) -> list[Tensor]:
        """From a tensor for each batch of the step that this process ran, those of all its batches, in order."""
        processes = gather_object([[tensor.cpu() for tensor in own]])
        return [tensor.to(own[0].device) for turn in zip(*processes, strict=True) for tensor in turn]


class Batch(NamedTuple):
    examples: Sequence[Any]
    output: Any


@dataclass
class Step[AnyTask: Task]:
    """One batch from each domain. Each passes through the network once, however many techniques read it."""

    run: Run[AnyTask]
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
    """Other techniques that must run with it, `source` or `labels` for those rows, and `prior` for a prior."""
    trains: ClassVar[bool] = True
    """False if it adds no loss and refines no label, so that it alone needs no training."""
    mines: ClassVar[bool] = False
    """It mines an unpaired target itself, so that it alone needs no `Run.pairs`."""
    starts_trained: ClassVar[bool] = False
    """With source rows and no starting model, one is first trained on those."""
    adapts_moments: ClassVar[bool] = False
    """In a tube run, the model that finds the moments is adapted first, by the default moment preset."""
    automatic: ClassVar[bool] = False
    """It is in no recipe, and runs last in every `train` and `adapt` of a model with a prior."""
    Options: ClassVar[type[Settings]] = Settings
    idle_epochs = 0
    """The epochs that pass before it acts. Source validation keeps none of them, and they use up no patience."""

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

    def end_run(self, run: Run) -> Candidate | None:
        """Called without gradients, once the network has been chosen. Returns any change that it tried."""
        return None

    def report(self, run: Run, findings: Findings) -> None:
        """Add to what the run's report shows."""

    def kept(self) -> nn.Module | None:
        """A network to keep in place of the trained one, such as a teacher."""
        return None
