"""The corrected tube prior: rescore the candidates, choose a track, and let a small STCAT refine the track.

This use of STCAT is ours. Every output is added to the prior's through a layer that starts at zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import torch
from pydantic import TypeAdapter
from torch import Tensor, nn

from whenwhere.core.boxes import centred, corners
from whenwhere.models.folder import Card
from whenwhere.models.layers import ChannelDropout, mask_of, stack, zeroed
from whenwhere.models.tube.blocks import LOGIT_FLOOR, Mlp, box_code
from whenwhere.models.tube.cues import SHAPE_CUES, TRACK_CUES, detection_cues, track_cues
from whenwhere.models.tube.encoder import Tokens
from whenwhere.models.tube.losses import TubeLabels, choice_loss
from whenwhere.models.tube.model import TubeModel
from whenwhere.models.tube.prior import TubePrior
from whenwhere.models.tube.settings import TubeSettings
from whenwhere.models.tube.snippet import LinkedClip, Track, Tube
from whenwhere.models.tube.stcat import Stcat, TubeOutput

_DETECTION_DROPOUT = 0.2  # As a share of `input_dropout`. Low, since the detection dropped may be the subject.


@dataclass
class LinkedOutput(TubeOutput):
    choices: Tensor
    """[B, T, K], the corrected logits of the detections."""
    tracks: list[Track]
    presence: Tensor
    """[B], the corrected log-odds that the subject is there."""
    has_background: bool
    """Whether the last candidate is the background, as it is among tracks."""
    span_logits: ClassVar[int] = 3

    @property
    def confidence(self) -> Tensor:
        """The geometric mean of the actionness and of the chosen candidate's probability, which varies untrained."""
        chosen = stack([track.chosen for track in self.tracks], self.choices.device, -1)
        probability = self.choices.softmax(-1).gather(-1, chosen.clamp(min=0)[..., None])[..., 0] * (chosen >= 0)
        return (super().confidence * probability).sqrt()

    @property
    def background(self) -> Tensor:
        count = self.cells.shape[2]
        return super().background & (torch.arange(count, device=self.cells.device) >= (count - 1) * self.has_background)


class LinkedNetwork(nn.Module):
    def __init__(self, settings: TubeSettings, prior: TubePrior) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.drop = ChannelDropout(settings.input_dropout)
        self.regions, self.words = (nn.Linear(settings.region_width, width) for _ in range(2))
        self.cues, self.track = nn.Linear(len(prior.weights) + SHAPE_CUES, width), nn.Linear(TRACK_CUES + 1, width)
        self.gate, self.rescore = nn.Linear(width, width), Mlp(width, width, 1, drop=settings.dropout)
        self.stcat = Stcat(settings)
        self.presence = zeroed(nn.Linear(width, 1)) if prior.tracking else None
        zeroed(self.stcat.template_generator.anchor_proj)
        for head in (self.rescore, self.stcat.temp_embed, self.stcat.action_embed):
            zeroed(head.layers[-1])

    def encode(self, clips: Sequence[LinkedClip]) -> tuple[Tokens, Tensor, Tensor]:
        """A token for each detection and word, the detections' [B, T, K, 4] corners, and their [B, T, K] residuals."""
        device, found = self.gate.weight.device, [clip.snippet.found for clip in clips]
        scale = self.settings.region_width**0.5
        vectors, cells = stack([f.vectors for f in found], device), stack([f.boxes for f in found], device)
        vectors = self.drop(scale * vectors.flatten(1, 2)).view_as(vectors)
        if self.training:
            rate = self.settings.input_dropout * _DETECTION_DROPOUT
            vectors = vectors * (torch.rand_like(vectors[..., :1]) > rate)
        visual = self.regions(vectors) + self.cues(stack([detection_cues(f) for f in found], device))
        word_mask, frame_mask = mask_of([c.words for c in clips], device), mask_of([f.boxes for f in found], device)
        words = self.words(self.drop(scale * stack([clip.words for clip in clips], device)))
        sentence = (words * word_mask[..., None]).sum(1) / word_mask.sum(1, keepdim=True)
        residuals = self.rescore(visual * self.gate(sentence).sigmoid()[:, None, None])[..., 0].float()
        position = box_code((cells[..., :2] + cells[..., 2:]) / 2, self.settings.width)
        everything = torch.ones_like(residuals[:, 0], dtype=torch.bool)
        return Tokens(visual, position, everything, frame_mask, words, word_mask), cells, residuals

    def forward(self, tokens: Tokens, cells: Tensor, chosen: Tensor, cues: Tensor, anchors: Tensor) -> TubeOutput:
        """Refines a track, given its [B, T] chosen detections, its `track_cues` and its [B, T, 4] boxes."""
        count = cells.shape[2]
        is_chosen = chosen[..., None] == torch.arange(count, device=chosen.device)
        marks = self.track(torch.cat([cues[:, :, None].expand(-1, -1, count, -1), is_chosen[..., None]], -1))
        return self.stcat(tokens._replace(visual=tokens.visual + marks), cells, [(1, count)] * len(cells), anchors)


class LinkedModel(TubeModel):
    network: LinkedNetwork
    token_kernel = 1

    def __init__(self, settings: TubeSettings, prior: TubePrior) -> None:
        super().__init__(LinkedNetwork(settings, prior), settings)
        self.prior = prior

    @classmethod
    def blank(cls, settings: TubeSettings, card: Card, weights: dict[str, np.ndarray]) -> Self:
        # Formats 1 and 2 hold no prior, and get the values of version 1.
        return cls(settings, TypeAdapter(TubePrior).validate_python(card.prior or {}))

    def predict(self, clips: Sequence[LinkedClip], residual_scale: float = 1) -> LinkedOutput:
        tokens, cells, residuals = self.network.encode(clips)
        residuals, device, snippets = residual_scale * residuals, cells.device, [clip.snippet for clip in clips]
        added = residuals.detach().cpu().numpy()
        tracks = [snippet.track(added[n, : len(snippet.times)]) for n, snippet in enumerate(snippets)]
        chosen, anchors = stack([t.chosen for t in tracks], device, -1), stack(list(map(_anchors, tracks)), device, 0.5)
        output = self.network(
            tokens, cells, chosen, stack(list(map(track_cues, snippets, tracks, strict=True)), device), anchors
        )
        timing = stack([snippet.timing(track.chosen) for snippet, track in zip(snippets, tracks, strict=True)], device)
        output.timing = timing + residual_scale * output.timing
        choices = stack([snippet.found.logits for snippet in snippets], device) + residuals
        presence = choices.new_tensor([s.presence(t.chosen) for s, t in zip(snippets, tracks, strict=True)])
        if head := self.network.presence:
            presence = presence + residual_scale * head(output.memory.video)[:, 0].float()
        return LinkedOutput(
            **vars(output), choices=choices, tracks=tracks, presence=presence, has_background=bool(head)
        )

    def losses(self, output: LinkedOutput, labels: TubeLabels) -> dict[str, Tensor]:
        """A few clips cannot show that a boundary is never elsewhere, so even true labels count as soft."""
        choice = self.settings.choice_weight * choice_loss(output.choices, output.cells, labels)
        missed = ((-output.presence).clamp(min=0) * labels.kept).mean()  # A row says that its subject is there.
        return super().losses(output, replace(labels, soft=True)) | {"choice": choice, "presence": missed}

    @torch.inference_mode()
    def correct(self, clip: LinkedClip) -> Tube:
        output = self.predict([clip])
        # The change, rounded past float error, so that an untrained network gives the linked boxes exactly.
        change = (output.boxes[-1, 0].cpu().numpy() - _anchors(output.tracks[0])).round(5)
        chosen, boxes = output.tracks[0]
        return Tube(boxes + corners(change), output.timing[-1, 0].cpu().numpy(), chosen, output.presence.item())


def _anchors(track: Track) -> np.ndarray:
    """The boxes as (cx, cy, w, h), kept where a logit and a sigmoid give them back."""
    return centred(track.boxes).clip(2 * LOGIT_FLOOR, 1 - 2 * LOGIT_FLOOR)
