"""The `paper` tube model: a ResNet and RoBERTa in front of STCAT, trained end to end."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint

from whenwhere.core.boxes import corners
from whenwhere.core.errors import InputError
from whenwhere.core.spans import Span
from whenwhere.encoders.hub import model_files
from whenwhere.models.folder import Card, pack_text, unpack_text
from whenwhere.models.layers import mask_of, stack
from whenwhere.models.tube.blocks import box_code
from whenwhere.models.tube.encoder import Tokens
from whenwhere.models.tube.model import TubeModel
from whenwhere.models.tube.sampling import fitted, inference_frames
from whenwhere.models.tube.settings import TubeSettings
from whenwhere.models.tube.stcat import Stcat, TubeOutput
from whenwhere.video.source import Video

_FRAMES_AT_ONCE = 8  # Bounds the backbone's activations.
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's.


class PixelClip(NamedTuple):
    pixels: Tensor
    """[T, 3, H, W], from 0 to 1."""
    sentence: str


class Pretrained(NamedTuple):
    """As JSON, all that is needed to build the two pretrained models again without their downloads."""

    backbone: str
    text_model: str
    tokenizer: str


class MapNetwork(nn.Module, ABC):
    """STCAT on a backbone's maps."""

    settings: TubeSettings
    stcat: Stcat

    @abstractmethod
    def encode_text(self, sentences: Sequence[str]) -> tuple[Tensor, Tensor]:
        """[B, L, D] words, and their mask."""

    def ground(self, maps: Sequence[Tensor], text: tuple[Tensor, Tensor]) -> TubeOutput:
        device, map_sizes = maps[0].device, [(m.shape[2], m.shape[3]) for m in maps]
        cells = [_cells(*size) for size in map_sizes]
        count = max(map(len, cells))
        visual = pad_sequence([nn.functional.pad(m.flatten(2), (0, count - m[0, 0].numel())).mT for m in maps], True)
        boxes = stack(cells, device)[:, None]
        frame_mask = mask_of([np.empty(len(m)) for m in maps], device)
        tokens = Tokens(
            visual, box_code(boxes[..., 2:], self.settings.width), mask_of(cells, device), frame_mask, *text
        )
        return self.stcat(tokens, boxes.expand(-1, visual.shape[1], -1, -1), map_sizes)


class PixelNetwork(MapNetwork):
    def __init__(self, settings: TubeSettings, pretrained: Pretrained) -> None:
        super().__init__()
        self.settings, self.pretrained = settings, pretrained
        self.backbone = transformers.ResNetModel(transformers.ResNetConfig(**_sizes(pretrained.backbone)))
        text = transformers.RobertaConfig(**_sizes(pretrained.text_model))
        self.text_model = transformers.RobertaModel(text, add_pooling_layer=False)
        self.tokenizer = Tokenizer.from_str(pretrained.tokenizer)
        self.tokenizer.encode_special_tokens = True
        self.input_proj = nn.Conv2d(self.backbone.config.hidden_sizes[-1], settings.width, 1)
        resizer = {"fc": nn.Linear(text.hidden_size, settings.width), "layer_norm": nn.LayerNorm(settings.width, 1e-12)}
        self.resizer = nn.ModuleDict(resizer | {"drop": nn.Dropout(settings.dropout)})
        self.stcat = Stcat(settings)
        norms = [module for module in self.backbone.modules() if isinstance(module, nn.BatchNorm2d)]
        for frozen in [self.backbone.embedder, self.backbone.encoder.stages[0], *norms]:
            frozen.requires_grad_(False)

    @classmethod
    def from_hub(cls, settings: TubeSettings, weights: bool) -> PixelNetwork:
        """A new network around the settings' pretrained models. Without `weights` only their shapes are fetched."""
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        backbone, text = (model_files(name, weights) for name in (settings.backbone, settings.text_model))
        try:
            configs = [(folder / "config.json").read_text("utf-8") for folder in (backbone, text)]
            if [json.loads(config)["model_type"] for config in configs] != ["resnet", "roberta"]:
                raise ValueError("they are of other types")
            network = cls(settings, Pretrained(configs[0], configs[1], (text / "tokenizer.json").read_text("utf-8")))
            for part, folder in [(network.backbone, backbone), (network.text_model, text)] if weights else []:
                part.load_state_dict(type(part).from_pretrained(folder, config=part.config).state_dict(), strict=False)
        except (OSError, KeyError, ValueError) as error:
            raise InputError(
                f"{backbone} and {text} must be a ResNet and a RoBERTa from transformers: {error}."
            ) from error
        return network

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.backbone.eval()  # Batch norm is frozen.
        return self

    def forward(self, clips: Sequence[PixelClip]) -> TubeOutput:
        maps = [self.encode_video(clip.pixels) for clip in clips]
        return self.ground(maps, self.encode_text([clip.sentence for clip in clips]))

    def encode_video(self, pixels: Tensor) -> Tensor:
        """[T, D, rows, columns]. This does not depend on the sentence.

        The backbone's activations would be most of training's memory, so they are made again for the backward pass,
        a few frames at a time. Batch norm is frozen, so that changes nothing.
        """
        parts = pixels.to(self.input_proj.weight.device).split(_FRAMES_AT_ONCE)
        return torch.cat([checkpoint(self._encode_frames, part, use_reentrant=False) for part in parts])

    def _encode_frames(self, pixels: Tensor) -> Tensor:
        return self.input_proj(resnet_maps(self.backbone, pixels))

    def encode_text(self, sentences: Sequence[str]) -> tuple[Tensor, Tensor]:
        config, device = self.text_model.config, self.input_proj.weight.device
        ids = [np.array(self.tokenizer.encode(sentence.lower()).ids) for sentence in sentences]
        if max(map(len, ids)) > (limit := config.max_position_embeddings - 2):
            raise InputError(f"This model reads {limit} tokens. Shorten the sentence {max(sentences, key=len)[:60]!r}.")
        mask = mask_of(ids, device)
        words = self.text_model(stack(ids, device, config.pad_token_id), attention_mask=mask).last_hidden_state
        return nn.Sequential(*self.resizer.values())(words), mask


class MapModel(TubeModel):
    network: MapNetwork
    token_kernel = 3

    @abstractmethod
    def encode_segment(self, video: Video, segment: Span | None) -> Tensor:
        """[T, D, rows, columns] at the segment's `inference_frames`."""

    def predict(self, clips: Sequence[Any], residual_scale: float = 1) -> TubeOutput:
        return self.network(clips)

    @torch.inference_mode()
    def ground(self, maps: Tensor, sentence: str) -> tuple[np.ndarray, tuple[int, int], float]:
        """STCAT's inference, on the even and the odd frames apart: [T, 4] corners, frames [first, last), a score."""
        count = 2 if len(maps) > self.settings.frames else 1
        words, mask = self.network.encode_text([sentence])
        text = words.expand(count, -1, -1), mask.expand(count, -1)
        output = self.network.ground([maps[start::count] for start in range(count)], text)
        boxes, inside, ends = np.empty((len(maps), 4)), np.empty(len(maps)), []
        for start, (first, last) in enumerate(output.spans()):
            frames = np.arange(start, len(maps), count)
            boxes[frames] = corners(output.boxes[-1, start, : len(frames)].cpu().numpy())
            inside[frames] = output.actionness[-1, start, : len(frames)].sigmoid().cpu().numpy()
            ends += [frames[first], frames[last - 1]]
        first, last = int(min(ends)), int(max(ends)) + 1
        return boxes, (first, last), float(inside[first:last].mean())


class PixelModel(MapModel):
    network: PixelNetwork

    @classmethod
    def blank(cls, settings: TubeSettings, card: Card, weights: dict[str, np.ndarray]) -> Self:
        texts = [unpack_text(weights.pop(f"pretrained.{name}")) for name in Pretrained._fields]
        return cls(PixelNetwork(settings, Pretrained(*texts)), settings)

    def weights(self) -> dict[str, np.ndarray]:
        texts = self.network.pretrained._asdict().items()
        return super().weights() | {f"pretrained.{name}": pack_text(text) for name, text in texts}

    @torch.inference_mode()
    def encode_video(self, pictures: Sequence[np.ndarray]) -> Tensor:
        """The backbone's maps of [H, W, 3] pictures, which serve every sentence."""
        parts = (pictures[start : start + _FRAMES_AT_ONCE] for start in range(0, len(pictures), _FRAMES_AT_ONCE))
        return torch.cat([self.network.encode_video(as_pixels(part)) for part in parts])

    def encode_segment(self, video: Video, segment: Span | None) -> Tensor:
        times, side = inference_frames(video, segment, self.settings.frames)[0], self.settings.short_side
        return self.encode_video([frame.pixels for frame in video.frames(times, fitted(video.size, side, side))])


def resnet_maps(backbone: nn.Module, pixels: Tensor) -> Tensor:
    normalised = (pixels - pixels.new_tensor(_MEAN)[:, None, None]) / pixels.new_tensor(_DEVIATION)[:, None, None]
    return backbone(normalised.contiguous(memory_format=torch.channels_last)).last_hidden_state


def as_pixels(pictures: Sequence[np.ndarray]) -> Tensor:
    """[H, W, 3] bytes as [T, 3, H, W] from 0 to 1."""
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255


def _sizes(config: str) -> dict[str, Any]:
    """A model's config, less any choice of kernel, which could name code on the hub."""
    return {key: value for key, value in json.loads(config).items() if "implementation" not in key}


def _cells(rows: int, columns: int) -> np.ndarray:
    y, x = np.divmod(np.arange(rows * columns), columns)
    return np.stack([x / columns, y / rows, (x + 1) / columns, (y + 1) / rows], axis=1)
