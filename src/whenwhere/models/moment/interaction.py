"""The paper's interaction of a video with a sentence, and its scores (Eqs. 6–8)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from whenwhere.models.layers import zeroed
from whenwhere.models.moment.encoders import Sequences
from whenwhere.models.moment.settings import MomentSettings

_CHUNK_VALUES = 2**25


class StepScores(NamedTuple):
    fused: Tensor
    """[..., T, D], the steps gated by the sentence (Eq. 7)."""
    weight: Tensor
    """[..., T], log a: the pooling weights of Eq. 8."""
    relevance: Tensor
    """[..., T], the logit of p in Eq. 8."""

    def pair_score(self) -> Tensor:
        """r of Eq. 8."""
        return (self.weight.exp() * self.relevance.sigmoid()).sum(-1)


class Interaction(nn.Module):
    def __init__(self, settings: MomentSettings, bias: float = 0, zero: bool = False) -> None:
        """`bias` is added to the logit of p. With `zero` both scorers start at zero, and leave the frozen match."""
        super().__init__()
        self.settings, self.bias, width = settings, bias, settings.width
        self.w1 = nn.Linear(width, settings.interaction_width)
        self.w2 = nn.Linear(width, settings.interaction_width, bias=False)
        self.w = nn.Linear(settings.interaction_width, 1, bias=False)
        self.w3 = nn.Linear(width, width)
        self.mlp1, self.mlp2 = (_scorer(width, zero) for _ in range(2))

    def forward(self, videos: Sequences, sentences: Sequences) -> StepScores:
        """Video n against sentence n."""
        return self._score(*videos, self.w1(videos.states), *self._words(sentences))

    def all_pairs(self, videos: Sequences, sentences: Sequences) -> Tensor:
        """[videos, sentences], r for every pair. Large sets go in chunks, recomputed in the backward pass."""
        videos = videos.pooled(self.settings.pair_steps)
        columns = [part[None] for part in self._words(sentences)]
        rows = [part[:, None] for part in (*videos, self.w1(videos.states))]
        per_pair = videos.mask.shape[1] * max(sentences.mask.shape[1] * self.w.in_features, self.w3.in_features)
        pairs = max(1, _CHUNK_VALUES // per_pair)

        def block(*parts: Tensor) -> Tensor:
            return self._score(*parts).pair_score()

        if len(videos.mask) * len(sentences.mask) <= pairs:
            return block(*rows, *columns)
        across = list(zip(*(part.split(pairs, dim=1) for part in columns), strict=True))
        down = zip(*(part.split(max(1, pairs // len(sentences.mask))) for part in rows), strict=True)
        return torch.cat([torch.cat([checkpoint(block, *r, *c, use_reentrant=False) for c in across], 1) for r in down])

    def _words(self, sentences: Sequences) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        # W3 is applied to the words before their weighted sum, which is exact and done once a sentence.
        return self.w2(sentences.states), self.w3(sentences.states), sentences.mask, sentences.frozen

    def _score(
        self,
        steps: Tensor,
        step_mask: Tensor,
        step_frozen: Tensor,
        step_keys: Tensor,
        word_keys: Tensor,
        gates: Tensor,
        word_mask: Tensor,
        direction: Tensor,
    ) -> StepScores:
        if self.settings.interaction == "additive":
            affinity = self.w((step_keys[..., None, :] + word_keys[..., None, :, :]).tanh())[..., 0]  # Eq. 6
        else:
            affinity = step_keys @ word_keys.mT / word_keys.shape[-1] ** 0.5
        attention = affinity.masked_fill(~word_mask[..., None, :], -torch.inf).softmax(-1)
        fused = (attention @ gates).sigmoid() * steps  # Eq. 7
        weight, relevance = self.mlp1(fused)[..., 0].float(), self.mlp2(fused)[..., 0].float()
        match = torch.einsum("...td,...d->...t", step_frozen, direction).float()
        weight, relevance = weight + match, relevance + match + self.bias
        return StepScores(fused, weight.masked_fill(~step_mask, -1e4).log_softmax(-1), relevance)


def _scorer(width: int, zero: bool) -> nn.Sequential:
    last = nn.Linear(width // 2, 1)
    return nn.Sequential(nn.Linear(width, width // 2), nn.ReLU(), zeroed(last) if zero else last)
