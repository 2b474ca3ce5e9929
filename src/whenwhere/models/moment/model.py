"""A trained moment model: the network, with what turns features into its inputs and its outputs into arrays."""

import logging
from functools import cache
from pathlib import Path

import numpy as np
import torch
from pydantic import ValidationError

from whenwhere.core.features import TextFeatures, VideoFeatures, unit
from whenwhere.encoders.glove import WordVectors
from whenwhere.encoders.hardware import device_name
from whenwhere.models.folder import Card, misfit, pack_text, read_weights, unpack_text
from whenwhere.models.moment.decoding import Correction
from whenwhere.models.moment.inputs import Clip, Phrase, Shortlist, windows
from whenwhere.models.moment.network import MomentNetwork
from whenwhere.models.moment.prior import Prior
from whenwhere.models.moment.settings import MomentSettings

log = logging.getLogger(__name__)


class MomentModel:
    def __init__(self, settings: MomentSettings, glove: WordVectors | None = None) -> None:
        self.settings, self.glove = settings, glove
        self.network = MomentNetwork(settings).eval().to(device_name())
        self._warned = False

    @classmethod
    def load(cls, folder: Path, card: Card, settings: MomentSettings | None = None) -> "MomentModel":
        weights, glove = read_weights(folder, card), None
        try:
            if "glove.table" in weights:
                glove = WordVectors(unpack_text(weights.pop("glove.words")).split(" "), weights.pop("glove.table"))
            model = cls(settings or MomentSettings(**card.network), glove)
            model.network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        except (ValidationError, RuntimeError, KeyError) as error:
            raise misfit(folder) from error
        return model

    def weights(self) -> dict[str, np.ndarray]:
        weights = {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
        if self.glove:
            weights |= {"glove.words": pack_text(" ".join(self.glove.words)), "glove.table": self.glove.table}
        return weights

    def phrase(self, text: str, features: TextFeatures, typical: np.ndarray) -> Phrase:
        """A sentence for a model with the prior. The prior itself reads all of it, however long."""
        return Phrase(text, features.words[: self.settings.max_words], features.vector, features.vector - typical)

    def glove_phrase(self, text: str) -> Phrase:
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
        return Phrase(text, words[:limit], np.zeros(0, np.float32), np.zeros(0, np.float32))

    def whole_clip(self, features: VideoFeatures) -> Clip:
        """A video for a model without the prior: all of it, in a fixed number of steps."""
        even = features.resampled(np.linspace(features.edges[0], features.duration, self.settings.steps + 1))
        return Clip.plain(unit(even.vectors), even.edges)

    @torch.inference_mode()
    def step_scores(self, clip: Clip, phrase: Phrase) -> np.ndarray:
        """[T], the scores from which the paper grows spans."""
        scores = self.network.interaction(self.network.video([clip]), self.network.sentence([phrase]))
        weight = scores.weight.exp() if self.settings.weighted_growth else 1
        return (scores.relevance.sigmoid() * weight)[0].cpu().numpy()

    def correction(self, prior: Prior, phrase: Phrase) -> Correction:
        """What to add to the prior's logits. The network sees only the windows that shortlisted spans touch."""
        network, outline = self.network, prior.outline
        edges = windows(len(outline))
        with torch.inference_mode():
            sentence = network.sentence([phrase])
            per_step = sentence.states.new_zeros(1, len(outline), 3)

        @cache
        def look(window: int) -> None:
            steps = slice(edges[window], edges[window + 1])
            video = network.video([Clip.seen_by_prior(outline, steps.start, steps.stop)])
            relevance = torch.tensor(prior.relevance[None, steps] - prior.relevance[steps].mean()).to(per_step)
            fused = network.interaction(video, sentence).fused
            per_step[:, steps] = network.correction.per_step(fused, relevance, video.mask)

        @torch.inference_mode()
        def correct(chosen: np.ndarray) -> np.ndarray:
            shortlist = Shortlist.of(prior, chosen)
            touched = (shortlist.first[:, None] < edges[1:]) & (shortlist.last[:, None] > edges[:-1])
            for window in np.flatnonzero(touched.any(axis=0)):
                look(window)
            return network.correction.per_span(per_step, sentence.mean(), [shortlist])[0].cpu().numpy()

        return correct
