"""The moment network, which both domains share."""

from torch import Tensor, nn
from torch.nn.functional import normalize

from whenwhere.models.moment.correction import Correction
from whenwhere.models.moment.encoders import SentenceEncoder, Sequences, VideoEncoder
from whenwhere.models.moment.interaction import Interaction
from whenwhere.models.moment.settings import MomentSettings

_KEY_STEPS, _KEY_WIDTH = 16, 128


class MomentNetwork(nn.Module):
    def __init__(self, settings: MomentSettings) -> None:
        super().__init__()
        self.settings = settings
        self.video, self.sentence = VideoEncoder(settings), SentenceEncoder(settings)
        self.interaction = Interaction(settings)
        if settings.prior:
            self.correction = Correction(settings.width, settings.dropout)
        else:
            self.video_key, self.sentence_key = (nn.Linear(settings.width, _KEY_WIDTH) for _ in range(2))

    def rough_scores(self, videos: Sequences, probes: Tensor) -> Tensor:
        """[videos, sentences], a cheap stand-in for r by which mining shortlists: the best step's match."""
        videos = videos.pooled(_KEY_STEPS)
        keys = videos.frozen if self.settings.prior else normalize(self.video_key(videos.states), dim=-1)
        return (keys @ probes.T).float().masked_fill(~videos.mask[..., None], -1e4).amax(1)

    def probes(self, sentences: Sequences) -> Tensor:
        """[sentences, D], for `rough_scores`."""
        return sentences.frozen if self.settings.prior else normalize(self.sentence_key(sentences.mean()), dim=-1)
