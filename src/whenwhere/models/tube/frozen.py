"""The `paper-small` tube model: STCAT on a frozen ResNet's maps and a frozen encoder's words, which are both cached."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from whenwhere.core.errors import InputError
from whenwhere.core.features import unit
from whenwhere.core.spans import Span
from whenwhere.encoders.converted import converted_folder
from whenwhere.encoders.dual import load_encoder
from whenwhere.encoders.hardware import device_name
from whenwhere.encoders.hub import model_files
from whenwhere.models.folder import Card
from whenwhere.models.layers import mask_of, stack
from whenwhere.models.moment.bank import bank_vectors
from whenwhere.models.moment.prior import shipped_prior
from whenwhere.models.tube.pixels import MapModel, MapNetwork, as_pixels, resnet_maps
from whenwhere.models.tube.sampling import fitted, inference_frames
from whenwhere.models.tube.settings import TubeSettings
from whenwhere.models.tube.stcat import Stcat, TubeOutput
from whenwhere.store.video_features import cached_frames
from whenwhere.video.source import Video

_SENTENCE_LENGTH = 5  # Of its vector, so that the projection's bias does not outweigh it.


class MapClip(NamedTuple):
    maps: Tensor
    """[T, C, rows, columns], from the backbone."""
    sentence: str


class _Output(TubeOutput):
    span_logits = 3
    """Actionness helps to choose the span (ours). A small network learns it long before it learns the boundaries."""


class FrozenNetwork(MapNetwork):
    def __init__(self, settings: TubeSettings, encoder: str, channels: int, word_width: int) -> None:
        super().__init__()
        self.settings, self.encoder, width = settings, encoder, settings.width
        self.input_proj = nn.Sequential(nn.Linear(channels, width), nn.LayerNorm(width))
        self.resizer = nn.Sequential(nn.Linear(word_width, width), nn.LayerNorm(width), nn.Dropout(settings.dropout))
        self.sentence_proj = nn.Sequential(nn.Linear(word_width, width), nn.LayerNorm(width))
        self.match, self.stcat = nn.Linear(width, width), Stcat(settings)

    def forward(self, clips: Sequence[MapClip]) -> TubeOutput:
        return self.ground([self.project(clip.maps) for clip in clips], self.encode_text([c.sentence for c in clips]))

    def ground(self, maps: Sequence[Tensor], text: tuple[Tensor, Tensor]) -> TubeOutput:
        """Each token gains a map of its product with the sentence (ours).

        From a few hundred rows, attention alone does not learn which frames go with which words.
        """
        tokens = [own.movedim(1, -1) for own in maps]
        matched = [own + self.match(own * words[0]) for own, words in zip(tokens, text[0], strict=True)]
        return _Output(**vars(super().ground([own.movedim(-1, 1) for own in matched], text)))

    def project(self, maps: Tensor) -> Tensor:
        return self.input_proj(maps.to(device_name(), torch.float32).movedim(1, -1)).movedim(-1, 1)

    def encode_text(self, sentences: Sequence[str]) -> tuple[Tensor, Tensor]:
        """The first token is the whole sentence, less the query bank's mean."""
        texts, device = load_encoder(self.encoder).encode_texts(sentences), torch.device(device_name())
        words, centred = [text.words for text in texts], unit(np.stack([text.vector for text in texts]) - self._typical)
        whole = self.sentence_proj(_SENTENCE_LENGTH * torch.from_numpy(centred).to(device))[:, None]
        tokens = torch.cat([whole, self.resizer(words[0].shape[1] ** 0.5 * stack(words, device))], 1)
        return tokens, nn.functional.pad(mask_of(words, device), (1, 0), value=True)

    @cached_property
    def _typical(self) -> np.ndarray:
        """By the first prior's bank, which never changes."""
        return bank_vectors(load_encoder(self.encoder), shipped_prior(1).bank).mean(axis=0)


class FrozenModel(MapModel):
    network: FrozenNetwork

    @classmethod
    def new(cls, settings: TubeSettings, encoder: str) -> Self:
        word_width = load_encoder(encoder).encode_text("a person").words.shape[1]
        channels = _backbone(settings.backbone).config.hidden_sizes[-1]
        return cls(FrozenNetwork(settings, encoder, channels, word_width), settings)

    @classmethod
    def blank(cls, settings: TubeSettings, card: Card, weights: dict[str, np.ndarray]) -> Self:
        widths = (weights[f"{layer}.0.weight"].shape[1] for layer in ("input_proj", "resizer"))
        return cls(FrozenNetwork(settings, card.encoder, *widths), settings)

    @torch.inference_mode()
    def encode_segment(self, video: Video, segment: Span | None) -> Tensor:
        return self.network.project(backbone_maps(video, segment, self.settings))


def backbone_maps(video: Video, segment: Span | None, settings: TubeSettings) -> Tensor:
    """[T, C, rows, columns] in half precision, at the segment's `inference_frames`."""
    backbone, frames, short_side = settings.backbone, settings.frames, settings.short_side

    def encode(pictures: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        for picture in pictures:
            with torch.no_grad(), torch.autocast(torch.device(device_name()).type, enabled=False):
                maps = resnet_maps(_backbone(backbone), as_pixels([picture]).to(device_name()))
            yield maps[0].half().cpu().numpy()

    times, size = inference_frames(video, segment, frames)[0], fitted(video.size, short_side, short_side)
    name = f"{converted_folder(backbone).name}/maps/{size}/{times.round(3).tolist()}"
    return torch.from_numpy(cached_frames(video.path, {name: times}, size, encode))


@lru_cache(maxsize=1)
def _backbone(name: str) -> transformers.ResNetModel:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = model_files(name)
    if transformers.PretrainedConfig.get_config_dict(folder)[0].get("model_type") != "resnet":
        raise InputError(f"{name} must be a ResNet from transformers.")
    with torch.random.fork_rng([]):  # Whether it is loaded depends on the cache, which must not change a seeded run.
        return transformers.ResNetModel.from_pretrained(folder).eval().to(device_name())
