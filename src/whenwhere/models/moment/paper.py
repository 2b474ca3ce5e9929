"""The moment paper's model: its network alone, on any clip features and GloVe word vectors."""

import logging
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from whenwhere.core.features import VideoFeatures, unit
from whenwhere.encoders.glove import WordVectors
from whenwhere.models.folder import Card, pack_text, unpack_text
from whenwhere.models.moment.encoders import POSITION_CODES, SentenceEncoder, Sequences, VideoEncoder
from whenwhere.models.moment.growth import grown_spans
from whenwhere.models.moment.inputs import Clip, TokenFeatures
from whenwhere.models.moment.interaction import Interaction
from whenwhere.models.moment.network import MomentNetwork
from whenwhere.models.moment.proposal import Proposal
from whenwhere.models.moment.settings import MomentSettings

log = logging.getLogger(__name__)

_KEY_WIDTH = 128


class PaperNetwork(MomentNetwork):
    """The two key projections are ours: they let mining shortlist pairs by a dot product."""

    def __init__(self, settings: MomentSettings) -> None:
        super().__init__(settings, VideoEncoder(settings), SentenceEncoder(settings), Interaction(settings))
        self.video_key, self.sentence_key = (nn.Linear(settings.width, _KEY_WIDTH) for _ in range(2))
        self.place()

    def keys(self, videos: Sequences) -> Tensor:
        return normalize(self.video_key(videos.states), dim=-1)

    def probes(self, sentences: Sequences) -> Tensor:
        return normalize(self.sentence_key(sentences.mean()), dim=-1)


class PaperModel:
    def __init__(self, encoder: str, settings: MomentSettings, glove: WordVectors) -> None:
        self.encoder, self.settings, self.glove, self.network = encoder, settings, glove, PaperNetwork(settings)
        self.source_paths: set[Path] = set()
        """With per-domain projections: the footage, known only in training, that takes the source's."""
        self._warned = False

    @classmethod
    def restored(cls, card: Card, weights: dict[str, np.ndarray], settings: MomentSettings | None) -> "PaperModel":
        glove = WordVectors(unpack_text(weights.pop("glove.words")).split(" "), weights.pop("glove.table"))
        model = cls(card.encoder, settings or MomentSettings(**card.network), glove)
        # Formats 1 and 2 stored leading columns whose inputs were always zero.
        model.network.restore(weights | {"video.cues.weight": weights["video.cues.weight"][:, -POSITION_CODES:]})
        return model

    def weights(self) -> dict[str, np.ndarray]:
        return self.network.arrays() | {
            "glove.words": pack_text(" ".join(self.glove.words)),
            "glove.table": self.glove.table,
        }

    def width(self, path: Path) -> int:
        return self.settings.target_width if self._of_target(path) else self.settings.video_width

    def steps(self, features: VideoFeatures) -> VideoFeatures:
        return features

    def encode_video(self, features: VideoFeatures, path: Path) -> Clip:
        """The whole video, in a fixed number of steps."""
        even = features.resampled(np.linspace(features.edges[0], features.duration, self.settings.steps + 1))
        return Clip(unit(even.vectors).astype(np.float16), even.edges, of_target=self._of_target(path))

    def encode_text(self, sentence: str) -> TokenFeatures:
        words, limit = self.glove(sentence), self.settings.max_words
        if not self._warned and (len(words) > limit or self.glove.unknown([sentence])):
            self._warned = True
            message = (
                "This model reads up to %d words, and only those in GloVe. It misses part of %r, and maybe of others."
            )
            log.warning(message, limit, sentence)
        return TokenFeatures(sentence, words[:limit])

    @torch.inference_mode()
    def propose(self, video: Clip, query: TokenFeatures, count: int, overlap: float) -> list[Proposal]:
        """The paper grows one span. Later ranks are ours: they may overlap by half, and never score higher."""
        network, settings = self.network, self.settings
        steps = network.interaction(network.video([video]), network.sentence([query]))
        scores = (steps.relevance.sigmoid() * (steps.weight.exp() if settings.weighted_growth else 1))[0].cpu().numpy()
        spans = grown_spans(scores, count, settings.growth_ratio, settings.growth_floor)
        means = np.minimum.accumulate([float(scores[first:last].mean()) for first, last in spans]).clip(1e-9, 1 - 1e-9)
        odds = np.log(means / (1 - means)).tolist()
        return [Proposal(start, end, own) for (start, end), own in zip(video.edges[spans].tolist(), odds, strict=True)]

    def _of_target(self, path: Path) -> bool:
        return self.settings.per_domain and path not in self.source_paths
