"""Tubes, as the training loop sees them. The presets differ only in how a row becomes a clip."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from whenwhere.core.boxes import boxes_at, centred
from whenwhere.core.sample import Sample
from whenwhere.evaluation.report import score_rows
from whenwhere.models.layers import stack
from whenwhere.models.tube.losses import TubeLabels
from whenwhere.models.tube.model import TubeModel
from whenwhere.models.tube.settings import TubeSettings
from whenwhere.models.tube.stcat import TubeOutput
from whenwhere.pipeline.answers import Finder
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


class Predicted(NamedTuple):
    views: Sequence[View]
    output: TubeOutput


class TubeTask(Task):
    settings: TubeSettings

    def __init__(self, model: TubeModel, finder: Finder) -> None:
        self.model, self.network, self.settings, self.finder = model, model.network, model.settings, finder
        self.is_student = False
        """Whether training adds the strong augmentation to each view."""
        self.crops = True
        """Whether labelled rows are cropped in time and space. Unlabelled rows cannot be."""

    @abstractmethod
    def row(self, example: Any) -> Sample: ...

    @abstractmethod
    def view(self, example: Any, random: np.random.Generator | None) -> View:
        """Without `random`, unaugmented."""

    def augment_strongly(self, clip: Any, random: np.random.Generator) -> Any:
        """For a network that does not apply its own strong augmentation when training."""
        return clip

    def group(self, example: Any) -> str:
        row = self.row(example)
        return footage_group(row.path, row.segment[0] if row.segment else 0)

    def embed(self, example: Any) -> tuple[np.ndarray, np.ndarray]:
        output = self.forward([example], None).output
        return output.memory.video[0].cpu().numpy(), output.tokens.words[0].mean(0).cpu().numpy()

    def weights(self) -> dict[str, np.ndarray]:
        return self.model.weights()

    def forward(self, examples: Sequence[Any], random: np.random.Generator | None) -> Predicted:
        views = [self.view(example, random) for example in examples]
        clips = [self.augment_strongly(v.clip, random) if self.is_student and random else v.clip for v in views]
        return Predicted(views, self.model.predict(clips))

    def labels(self, predicted: Predicted) -> TubeLabels:
        real = predicted.output.tokens.frame_mask
        boxes = stack([centred(view.boxes) for view in predicted.views], real.device)
        inside = stack([view.inside for view in predicted.views], real.device)
        return TubeLabels.true(boxes, inside, real, self.settings.boundary_sigma)

    def supervised(self, examples: Sequence[Any], output: Predicted) -> dict[str, Tensor]:
        return self.model.losses(output.output, self.labels(output))

    def validate(self, examples: Sequence[Any]) -> float:
        """Minus the loss, which is steadier than vIoU on a few clips."""
        losses = [self.supervised([example], self.forward([example], None)) for example in examples]
        return -float(np.mean([sum(loss.item() for loss in terms.values()) for terms in losses]))

    def quality(self, examples: Sequence[Any]) -> np.ndarray:
        """The vIoU that `evaluate` gives."""
        rows = list(map(self.row, examples))
        return score_rows(rows, [self.finder.answer(row, 1) for row in rows])["m_vIoU"]


def truth_at(row: Sample, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `boxes` and `inside` of a view whose frames are at these times."""
    if not row.boxes:
        return np.zeros((len(times), 4)), np.zeros(len(times), bool)
    start, end = row.windows[0]
    inside = (times >= start - 1e-3) & (times < end - 1e-3)
    inside[np.abs(times - (start + end) / 2).argmin()] = True
    return (boxes_at(row.boxes, times) / np.tile(open_video(row.path).size, 2)).clip(0, 1), inside
