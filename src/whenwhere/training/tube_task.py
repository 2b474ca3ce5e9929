"""Tubes, as the training loop sees them. The two presets differ only in how a row becomes a clip."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from whenwhere.core.boxes import box_iou, boxes_at, centred, corners
from whenwhere.core.sample import Sample
from whenwhere.models.layers import stack
from whenwhere.models.tube.losses import TubeLabels, tube_losses
from whenwhere.models.tube.model import TubeModel
from whenwhere.models.tube.settings import TubeSettings
from whenwhere.models.tube.stcat import TubeOutput
from whenwhere.training.protocol import Task, footage_group
from whenwhere.video.reader import open_video


class Origin(NamedTuple):
    """Where a view's frames are from."""

    row: Sample
    times: np.ndarray
    mirrored: bool = False


class View(NamedTuple):
    """One row as the network takes it, weakly augmented. For an unlabelled row no frame is `inside`."""

    clip: Any
    boxes: np.ndarray
    """[T, 4], fractional corners."""
    inside: np.ndarray
    origin: Origin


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

    def group(self, example: View | Sample) -> str:
        row = example if isinstance(example, Sample) else example.origin.row
        return footage_group(row.path, row.segment[0] if row.segment else 0)

    def embed(self, example: Any) -> tuple[np.ndarray, np.ndarray]:
        output = self.forward([example], None).output
        return output.memory.video[0].cpu().numpy(), output.tokens.words[0].mean(0).cpu().numpy()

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

    @torch.no_grad()
    def tubes(self, examples: Sequence[Any]) -> Iterator[tuple[View, np.ndarray, np.ndarray]]:
        """Each example's view, the [T, 4] corners that the network gives, and the [T] frames of its span."""
        for example in examples:
            [view], output = self.forward([example], None)
            inside = np.zeros(len(view.inside), bool)
            inside[slice(*output.spans()[0])] = True
            yield view, corners(output.boxes[-1, 0].cpu().numpy()), inside

    def quality(self, examples: Sequence[Any]) -> np.ndarray:
        return np.array(
            [
                box_iou(boxes, view.boxes)[inside & view.inside].sum() / (inside | view.inside).sum()
                for view, boxes, inside in self.tubes(examples)
            ]
        )


def truth_at(row: Sample, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `boxes` and `inside` of a view whose frames are at these times."""
    if not row.boxes:
        return np.zeros((len(times), 4)), np.zeros(len(times), bool)
    start, end = row.windows[0]
    inside = (times >= start - 1e-3) & (times < end - 1e-3)
    inside[np.abs(times - (start + end) / 2).argmin()] = True
    return (boxes_at(row.boxes, times) / np.tile(open_video(row.path).size, 2)).clip(0, 1), inside
