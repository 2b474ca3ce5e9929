"""The moment paper's model: its network alone, on any clip features and frozen word vectors."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from whenwhere.core.features import VideoFeatures, unit
from whenwhere.encoders.dual import load_encoder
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


def encoder_words(encoder: str, sentence: str) -> np.ndarray:
    """[L, D], a text tower's states for the sentence's tokens, scaled to a mean square of 1."""
    words = load_encoder(encoder).encode_text(sentence).words[1:]  # CLIP's first is the same for every sentence.
    return words * words.shape[1] ** 0.5


class PaperModel:
    def __init__(self, encoder: str, settings: MomentSettings, glove: WordVectors | None) -> None:
        """Without `glove`, words are read by `settings.word_encoder`."""
        self.encoder, self.settings, self.glove, self.network = encoder, settings, glove, PaperNetwork(settings)
        self.source_paths: set[Path] = set()
        """With per-domain projections: the footage, known only in training, that takes the source's."""
        self.centres: dict[str, np.ndarray] = {}
        """With `settings.centre`: the source's mean `frame` and `word`, [D] each."""
        self._warned = False

    @classmethod
    def restored(cls, card: Card, weights: dict[str, np.ndarray], settings: MomentSettings | None) -> PaperModel:
        settings, glove = settings or MomentSettings(**card.network), None
        if not settings.word_encoder:
            glove = WordVectors(unpack_text(weights.pop("glove.words")).split(" "), weights.pop("glove.table"))
        model = cls(card.encoder, settings, glove)
        model.centres = {kind: weights.pop(f"centre.{kind}") for kind in ("frame", "word") if settings.centre}
        # Formats 1 and 2 stored leading columns whose inputs were always zero.
        model.network.restore(weights | {"video.cues.weight": weights["video.cues.weight"][:, -POSITION_CODES:]})
        return model

    def weights(self) -> dict[str, np.ndarray]:
        arrays = self.network.arrays() | {f"centre.{kind}": centre for kind, centre in self.centres.items()}
        if self.glove:
            arrays |= {"glove.words": pack_text(" ".join(self.glove.words)), "glove.table": self.glove.table}
        return arrays

    def fit_centres(self, videos: Iterable[VideoFeatures], sentences: Iterable[str]) -> None:
        frames = [unit(video.vectors).mean(0) for video in videos]
        words = [self.encode_text(sentence).words.mean(0, dtype=np.float32) for sentence in sentences]
        self.centres = {"frame": np.mean(frames, axis=0), "word": np.mean(words, axis=0)}

    def width(self, path: Path) -> int:
        return self.settings.target_width if self._of_target(path) else self.settings.video_width

    def steps(self, features: VideoFeatures) -> VideoFeatures:
        return features

    def encode_video(self, features: VideoFeatures, path: Path) -> Clip:
        """The whole video, in a fixed number of steps."""
        even = features.resampled(np.linspace(features.edges[0], features.duration, self.settings.steps + 1))
        vectors, of_target = unit(even.vectors), self._of_target(path)
        if self.centres and not of_target:
            vectors = unit(vectors - self.centres["frame"])
        return Clip(vectors.astype(np.float16), even.edges, of_target=of_target)

    def encode_text(self, sentence: str) -> TokenFeatures:
        glove, limit = self.glove, self.settings.max_words
        words = glove(sentence) if glove else encoder_words(self.settings.word_encoder, sentence)
        if not self._warned and (len(words) > limit or (glove and glove.unknown([sentence]))):
            self._warned = True
            read = "words, and only those in GloVe" if glove else "tokens"
            log.warning(
                "This model reads up to %d %s. It misses part of %r, and maybe of others.", limit, read, sentence
            )
        return TokenFeatures(sentence, words[:limit] - self.centres.get("word", 0))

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
