"""A trained moment model: the network, with what turns features into its inputs and its outputs into arrays."""

import logging
from pathlib import Path

import numpy as np
import torch
from pydantic import ValidationError

from whenwhere.core.features import TextFeatures, VideoFeatures, unit
from whenwhere.encoders.glove import WordVectors
from whenwhere.encoders.hardware import device_name
from whenwhere.models.folder import Card, misfit, pack_text, read_weights, unpack_text
from whenwhere.models.moment.adapter import QueryAdapter, pack_calibrations, unpack_calibrations
from whenwhere.models.moment.inputs import CandidateSpans, Clip, TokenFeatures, windows
from whenwhere.models.moment.network import MomentNetwork
from whenwhere.models.moment.prior import Prior
from whenwhere.models.moment.settings import MomentSettings

log = logging.getLogger(__name__)


class MomentModel:
    def __init__(self, settings: MomentSettings, glove: WordVectors | None = None) -> None:
        self.settings, self.glove = settings, glove
        self.network = MomentNetwork(settings).eval().to(device_name())
        self.calibrations: list[QueryAdapter] = []
        self.source_paths: set[Path] = set()
        """With per-domain projections: the footage, known only in training, that takes the source's."""
        self._warned = False

    @classmethod
    def load(cls, folder: Path, card: Card, settings: MomentSettings | None = None) -> "MomentModel":
        weights, glove = read_weights(folder, card), None
        try:
            calibrations = unpack_calibrations(weights)
            if "glove.table" in weights:
                glove = WordVectors(unpack_text(weights.pop("glove.words")).split(" "), weights.pop("glove.table"))
            model = cls(settings or MomentSettings(**card.network), glove)
            model.calibrations = calibrations
            model.network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        except (ValidationError, RuntimeError, KeyError) as error:
            raise misfit(folder) from error
        return model

    def weights(self) -> dict[str, np.ndarray]:
        weights = {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
        if self.glove:
            weights |= {"glove.words": pack_text(" ".join(self.glove.words)), "glove.table": self.glove.table}
        return weights | pack_calibrations(self.calibrations)

    def of_target(self, path: Path) -> bool:
        return self.settings.per_domain and path not in self.source_paths

    def width_of(self, path: Path) -> int:
        """How wide this footage's features must be."""
        return self.settings.target_width if self.of_target(path) else self.settings.video_width

    def phrase(self, text: str, features: TextFeatures, typical: np.ndarray) -> TokenFeatures:
        """A sentence for a model with the prior. The prior itself reads all of it, however long."""
        return TokenFeatures(
            text, features.words[: self.settings.max_words], features.vector, features.vector - typical
        )

    def glove_phrase(self, text: str) -> TokenFeatures:
        """A sentence for a model without the prior."""
        assert self.glove
        words, limit = self.glove(text), self.settings.max_words
        if not self._warned and (len(words) > limit or self.glove.unknown([text])):
            self._warned = True
            log.warning(
                "This model reads up to %d words, and only those in GloVe. It misses part of %r, and maybe of others.",
                limit,
                text,
            )
        return TokenFeatures(text, words[:limit], np.zeros(0, np.float32), np.zeros(0, np.float32))

    def whole_clip(self, features: VideoFeatures, path: Path) -> Clip:
        """A video for a model without the prior: all of it, in a fixed number of steps."""
        even = features.resampled(np.linspace(features.edges[0], features.duration, self.settings.steps + 1))
        return Clip.plain(unit(even.vectors), even.edges, self.of_target(path))

    @torch.inference_mode()
    def step_scores(self, clip: Clip, phrase: TokenFeatures) -> np.ndarray:
        """[T], the scores from which the paper grows spans."""
        scores = self.network.interaction(self.network.video([clip]), self.network.sentence([phrase]))
        weight = scores.weight.exp() if self.settings.weighted_growth else 1
        return (scores.relevance.sigmoid() * weight)[0].cpu().numpy()

    def read(self, prior: Prior, phrase: TokenFeatures) -> "Reading":
        return Reading(self.network, prior, phrase)


class Reading:
    """The default network on one video and one sentence. It sees a window only when a question touches it."""

    @torch.inference_mode()
    def __init__(self, network: MomentNetwork, prior: Prior, phrase: TokenFeatures) -> None:
        self._network, self._prior, self._sentence = network, prior, network.sentence([phrase])
        self._edges, self._seen = windows(len(prior.outline)), set[int]()
        self._per_step = self._sentence.states.new_zeros(1, len(prior.outline), 3)
        self._presence = np.zeros(len(prior.outline), np.float32)

    @torch.inference_mode()
    def correct(self, chosen: np.ndarray) -> np.ndarray:
        """What to add to the logits of these candidates."""
        shortlist = CandidateSpans.of(self._prior, chosen)
        self._look(shortlist.first, shortlist.last)
        return self._network.correction.per_span(self._per_step, self._sentence.mean(), [shortlist])[0].cpu().numpy()

    def presence(self, steps: slice) -> np.ndarray:
        """What to add to the log-odds that each of these steps is a match."""
        self._look(np.array([steps.start]), np.array([steps.stop]))
        return self._presence[steps]

    @torch.inference_mode()
    def _look(self, first: np.ndarray, last: np.ndarray) -> None:
        network, prior, edges = self._network, self._prior, self._edges
        touched = ((first[:, None] < edges[1:]) & (last[:, None] > edges[:-1])).any(axis=0)
        for window in set(np.flatnonzero(touched).tolist()) - self._seen:
            self._seen.add(window)
            steps = slice(edges[window], edges[window + 1])
            video = network.video([Clip.seen_by_prior(prior.outline, steps.start, steps.stop)])
            relevance = torch.tensor(prior.relevance[None, steps] - prior.relevance[steps].mean()).to(self._per_step)
            fused = network.interaction(video, self._sentence).fused
            self._per_step[:, steps] = network.correction.per_step(fused, relevance, video.mask)
            self._presence[steps] = network.correction.presence(fused)[0, :, 0].cpu().numpy()
