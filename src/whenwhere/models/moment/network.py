"""The moment paper's architecture, which both the paper's model and the correction to the prior are built on."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from whenwhere.encoders.hardware import device_name
from whenwhere.models.moment.encoders import SentenceEncoder, Sequences, VideoEncoder
from whenwhere.models.moment.interaction import Interaction
from whenwhere.models.moment.settings import MomentSettings

_KEY_STEPS = 16
"""Videos are pooled to this many steps for `rough_scores`, which mining takes for every pair."""


class MomentNetwork(nn.Module, ABC):
    def __init__(
        self, settings: MomentSettings, video: VideoEncoder, sentence: SentenceEncoder, interaction: Interaction
    ) -> None:
        super().__init__()
        self.settings, self.video, self.sentence, self.interaction = settings, video, sentence, interaction

    @abstractmethod
    def keys(self, videos: Sequences) -> Tensor:
        """[videos, T, D]."""

    @abstractmethod
    def probes(self, sentences: Sequences) -> Tensor:
        """[sentences, D]."""

    def rough_scores(self, videos: Sequences, probes: Tensor) -> Tensor:
        """[videos, sentences]: max over steps of key · probe, a cheap stand-in for r by which mining shortlists."""
        videos = videos.pooled(_KEY_STEPS)
        return (self.keys(videos) @ probes.T).float().masked_fill(~videos.mask[..., None], -1e4).amax(1)

    def place(self) -> None:
        self.eval().to(device_name())

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}

    def restore(self, arrays: dict[str, np.ndarray]) -> Self:
        self.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return self
