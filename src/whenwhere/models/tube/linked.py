"""The default tube network: it rescores the detections, links them, and lets STCAT adjust the result.

This use of STCAT is ours. Every output is added to the prior's through a layer that starts at zero.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from whenwhere.core.boxes import centred
from whenwhere.models.layers import ChannelDropout, mask_of, stack, zeroed
from whenwhere.models.tube.blocks import Mlp, box_code
from whenwhere.models.tube.cues import DETECTION_CUES, TRACK_CUES, detection_cues, track_cues
from whenwhere.models.tube.encoder import Tokens
from whenwhere.models.tube.settings import TubeSettings
from whenwhere.models.tube.stcat import Stcat, TubeOutput
from whenwhere.models.tube.window import Window

ANCHOR_MARGIN = 2e-3


class LinkedClip(NamedTuple):
    window: Window
    words: np.ndarray
    """[L, D], from the detector's text tower."""


class LinkedNetwork(nn.Module):
    def __init__(self, settings: TubeSettings) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.drop = ChannelDropout(settings.input_dropout)
        self.regions, self.words = (nn.Linear(settings.region_width, width) for _ in range(2))
        self.cues, self.track = nn.Linear(DETECTION_CUES, width), nn.Linear(TRACK_CUES + 1, width)
        self.gate, self.rescore = nn.Linear(width, width), Mlp(width, width, 1, drop=settings.dropout)
        zeroed(self.rescore.layers[-1])
        self.stcat = Stcat(settings)

    def forward(self, clips: Sequence[LinkedClip]) -> TubeOutput:
        return self.linked(clips)[0]

    def linked(self, clips: Sequence[LinkedClip], trust: float = 1) -> tuple[TubeOutput, list[np.ndarray]]:
        """The output, and the linked boxes, [T, 4] corners for each clip, that it started from.

        `trust` scales the corrections of who and of when. At 0 both are the prior's.
        """
        device, windows = self.gate.weight.device, [clip.window for clip in clips]
        scale = self.settings.region_width**0.5
        vectors = stack([w.found.vectors for w in windows], device)
        vectors = self.drop(scale * vectors.flatten(1, 2)).view_as(vectors)
        if self.training:
            vectors = vectors * (torch.rand_like(vectors[..., :1]) > self.settings.input_dropout / 5)
        visual = self.regions(vectors) + self.cues(stack([detection_cues(w.found) for w in windows], device))
        word_mask = mask_of([clip.words for clip in clips], device)
        words = self.words(self.drop(scale * stack([clip.words for clip in clips], device)))
        sentence = (words * word_mask[..., None]).sum(1) / word_mask.sum(1, keepdim=True)
        correction = trust * self.rescore(visual * self.gate(sentence).sigmoid()[:, None, None])[..., 0].float()

        added = correction.detach().cpu().numpy()
        tracks = [window.track(added[n, : len(window.times)]) for n, window in enumerate(windows)]
        chosen = stack([track[0] for track in tracks], device, -1)
        is_chosen = chosen[..., None] == torch.arange(visual.shape[2], device=device)
        moving = stack([track_cues(w, *track) for w, track in zip(windows, tracks, strict=True)], device)
        marks = torch.cat([moving[:, :, None].expand(-1, -1, visual.shape[2], -1), is_chosen[..., None]], -1)

        cells = stack([w.found.boxes for w in windows], device)
        position = box_code((cells[..., :2] + cells[..., 2:]) / 2, self.settings.width)
        everything, frame_mask = torch.ones_like(is_chosen[:, 0]), mask_of([w.times for w in windows], device)
        tokens = Tokens(visual + self.track(marks), position, everything, frame_mask, words, word_mask)
        anchors = stack([anchors_of(boxes) for _, boxes in tracks], device, 0.5)
        timing = stack([w.timing(track[0]) for w, track in zip(windows, tracks, strict=True)], device)
        output = self.stcat(tokens, cells, anchors)
        output.timing = timing + trust * output.timing
        output.choices = stack([w.found.logits for w in windows], device) + correction
        return output, [boxes for _, boxes in tracks]


def anchors_of(boxes: np.ndarray) -> np.ndarray:
    """Corners as (cx, cy, w, h), kept where a logit and a sigmoid give them back."""
    return centred(boxes).clip(ANCHOR_MARGIN, 1 - ANCHOR_MARGIN)
