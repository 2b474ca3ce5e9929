"""Tubes, as the training loop sees them. The two presets differ only in how a row becomes a clip."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from whenwhere.core.boxes import boxes_at, centred
from whenwhere.core.errors import InputError
from whenwhere.core.sample import Sample
from whenwhere.models.layers import stack
from whenwhere.models.tube.losses import TubeLabels, tube_losses
from whenwhere.models.tube.model import TubeModel
from whenwhere.models.tube.settings import TubeSettings
from whenwhere.models.tube.stcat import TubeOutput
from whenwhere.training.protocol import Task
from whenwhere.video.reader import open_video


class View(NamedTuple):
    """One row as the network takes it, weakly augmented. For an unlabelled row no frame is `inside`."""

    clip: Any
    boxes: np.ndarray
    """[T, 4], fractional corners."""
    inside: np.ndarray


class Seen(NamedTuple):
    views: Sequence[View]
    output: TubeOutput


class TubeTask(Task):
    settings: TubeSettings

    def __init__(self, model: TubeModel) -> None:
        self.model, self.network, self.settings = model, model.network, model.settings
        self.strong = False
        """Whether the network sees a harder copy of each view, as a student does."""

    @abstractmethod
    def view(self, example: Any, random: np.random.Generator | None) -> View:
        """Without `random`, unaugmented."""

    def harder(self, clip: Any, random: np.random.Generator) -> Any:
        """The strong augmentation, for a network that does not apply its own when training."""
        return clip

    def unpaired(self, videos: dict[Path, float | None], sentences: Sequence[str]) -> list[Any]:
        raise InputError("Adapting tubes needs to know which sentence goes with which video. Give rows as --target.")

    def weights(self) -> dict[str, np.ndarray]:
        return self.model.weights()

    def forward(self, examples: Sequence[Any], random: np.random.Generator | None) -> Seen:
        views = [self.view(example, random) for example in examples]
        return Seen(
            views, self.network([self.harder(v.clip, random) if self.strong and random else v.clip for v in views])
        )

    def labels(self, seen: Seen) -> TubeLabels:
        real = seen.output.tokens.frame_mask
        boxes = stack([centred(view.boxes) for view in seen.views], real.device)
        return TubeLabels.true(
            boxes, stack([v.inside for v in seen.views], real.device), real, self.settings.boundary_sigma
        )

    def supervised(self, examples: Sequence[Any], output: Seen) -> dict[str, Tensor]:
        return tube_losses(output.output, self.labels(output), self.settings)

    def validate(self, examples: Sequence[Any]) -> float:
        """Minus the loss, which is steadier than vIoU on a few clips."""
        losses = [self.supervised([example], self.forward([example], None)) for example in examples]
        return -float(np.mean([sum(loss.item() for loss in terms.values()) for terms in losses]))


def truth_at(row: Sample, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `boxes` and `inside` of a view whose frames are at these times."""
    if not row.boxes:
        return np.zeros((len(times), 4)), np.zeros(len(times), bool)
    start, end = row.windows[0]
    inside = (times >= start - 1e-3) & (times < end - 1e-3)
    inside[np.abs(times - (start + end) / 2).argmin()] = True
    return (boxes_at(row.boxes, times) / np.tile(open_video(row.path).size, 2)).clip(0, 1), inside
