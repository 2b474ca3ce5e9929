"""A trained tube model: either network, saved and loaded, with its outputs as arrays."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from pydantic import ValidationError
from torch import Tensor

from whenwhere.core.boxes import corners
from whenwhere.encoders.hardware import device_name
from whenwhere.models.folder import Card, misfit, pack_text, read_weights, unpack_text
from whenwhere.models.tube.linked import LinkedClip, LinkedNetwork, anchors_of
from whenwhere.models.tube.settings import TubeSettings
from whenwhere.models.tube.window import Window

if TYPE_CHECKING:
    from whenwhere.models.tube.pixels import PixelNetwork


class TubeModel:
    def __init__(self, network: "LinkedNetwork | PixelNetwork") -> None:
        self.network, self.settings = network.eval().to(device_name()), network.settings

    @classmethod
    def load(cls, folder: Path, card: Card, settings: TubeSettings | None = None) -> "TubeModel":
        weights = read_weights(folder, card)
        network: LinkedNetwork | PixelNetwork
        try:
            settings = settings or TubeSettings(**card.network)
            if settings.prior:
                network = LinkedNetwork(settings)
            else:
                from whenwhere.models.tube import pixels

                texts = [unpack_text(weights.pop(f"pretrained.{name}")) for name in pixels.Pretrained._fields]
                network = pixels.PixelNetwork(settings, pixels.Pretrained(*texts))
            network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        except (ValidationError, RuntimeError, KeyError) as error:
            raise misfit(folder) from error
        return cls(network)

    def weights(self) -> dict[str, np.ndarray]:
        weights = {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
        if not isinstance(self.network, LinkedNetwork):
            weights |= {
                f"pretrained.{name}": pack_text(text) for name, text in self.network.pretrained._asdict().items()
            }
        return weights

    @torch.inference_mode()
    def correct(self, window: Window, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With the prior: [T, 4] corners and [T, 3] timing logits."""
        assert isinstance(self.network, LinkedNetwork)
        output, [linked] = self.network.linked([LinkedClip(window, words)])
        # The change, rounded past float error, so that an untrained network gives the linked boxes exactly.
        change = (output.boxes[-1, 0].cpu().numpy() - anchors_of(linked)).round(5)
        return linked + corners(change), output.timing[-1, 0].cpu().numpy()

    @torch.inference_mode()
    def see(self, pictures: Sequence[np.ndarray]) -> Tensor:
        """Without the prior: the backbone's maps of [H, W, 3] pictures, which serve every sentence."""
        assert not isinstance(self.network, LinkedNetwork)
        return torch.cat([self.network.see(as_pixels(pictures[n : n + 8])) for n in range(0, len(pictures), 8)])

    @torch.inference_mode()
    def ground(self, maps: Tensor, sentence: str) -> tuple[np.ndarray, tuple[int, int], float]:
        """STCAT's inference, on the even and the odd frames apart: [T, 4] corners, frames [first, last), a score."""
        assert not isinstance(self.network, LinkedNetwork)
        count = 2 if len(maps) > self.settings.frames else 1
        passes = [np.arange(start, len(maps), count) for start in range(count)]
        words, mask = self.network.read([sentence])
        text = words.expand(len(passes), -1, -1), mask.expand(len(passes), -1)
        output = self.network.ground([maps[start::count] for start in range(len(passes))], text)
        boxes, inside, ends = np.empty((len(maps), 4)), np.empty(len(maps)), []
        for number, (frames, (first, last)) in enumerate(zip(passes, output.spans(), strict=True)):
            real = -1, number, slice(len(frames))
            boxes[frames] = corners(output.boxes[real].cpu().numpy())
            inside[frames] = output.actionness[real].sigmoid().cpu().numpy()
            ends += [frames[first], frames[last - 1]]
        first, last = int(min(ends)), int(max(ends)) + 1
        return boxes, (first, last), float(inside[first:last].mean())


def as_pixels(pictures: Sequence[np.ndarray]) -> Tensor:
    """[H, W, 3] bytes as [T, 3, H, W] from 0 to 1."""
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255
