"""What the corrected prior and STCAT have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from pydantic import ValidationError
from torch import Tensor, nn

from whenwhere.encoders.hardware import device_name
from whenwhere.models.folder import Card, misfit, read_weights
from whenwhere.models.tube.losses import TubeLabels, tube_losses
from whenwhere.models.tube.settings import TubeSettings
from whenwhere.models.tube.stcat import TubeOutput


class TubeModel(ABC):
    token_kernel: ClassVar[int]
    """The side of a convolution over a frame's visual tokens: 1 if they have no spatial order."""

    def __init__(self, network: nn.Module, settings: TubeSettings) -> None:
        self.network, self.settings = network.eval().to(device_name()), settings

    @classmethod
    def load(cls, folder: Path, card: Card, settings: TubeSettings) -> Self:
        weights = read_weights(folder, card)
        try:
            model = cls.blank(settings, card, weights)
            model.network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        except (ValidationError, RuntimeError, KeyError) as error:
            raise misfit(folder) from error
        return model

    @classmethod
    @abstractmethod
    def blank(cls, settings: TubeSettings, card: Card, weights: dict[str, np.ndarray]) -> Self:
        """A model of the saved one's shape. It removes from `weights` whatever is not the network's."""

    @abstractmethod
    def predict(self, clips: Sequence[Any], residual_scale: float = 1) -> TubeOutput:
        """`residual_scale` multiplies what the network adds to a prior's logits."""

    def losses(self, output: Any, labels: TubeLabels) -> dict[str, Tensor]:
        return tube_losses(output, labels, self.settings)

    def weights(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
