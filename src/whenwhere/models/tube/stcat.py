"""STCAT (Jin et al., 2022), from tokens to boxes and boundaries. Every preset runs it."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from whenwhere.models.layers import zeroed
from whenwhere.models.tube.blocks import Mlp, logit
from whenwhere.models.tube.decoders import BoxDecoder, TimeDecoder
from whenwhere.models.tube.encoder import CrossModalEncoder, Memory, TemplateGenerator, Tokens
from whenwhere.models.tube.settings import TubeSettings
from whenwhere.models.tube.snippet import best_span


@dataclass
class TubeOutput:
    """The first axis of the predictions is the decoder layer."""

    boxes: Tensor
    """[layers, B, T, 4], (cx, cy, w, h) as fractions of the frame."""
    timing: Tensor
    """[layers, B, T, 3], logits of being the first frame, the last frame and a frame of the span."""
    attention: Tensor
    tokens: Tokens
    memory: Memory
    cells: Tensor
    """[B, T, N, 4], the corners of the part of the frame that each visual token stands for."""
    map_sizes: list[tuple[int, int]]
    """Each clip's (rows, columns) of visual tokens."""
    span_logits: ClassVar[int] = 2
    """How many of the three logits of `timing` choose the span. STCAT leaves out actionness."""

    @property
    def boundaries(self) -> Tensor:
        return self.timing[..., :2].masked_fill(~self.tokens.frame_mask[..., None], -1e4)

    @property
    def actionness(self) -> Tensor:
        return self.timing[..., 2]

    @property
    def confidence(self) -> Tensor:
        """[B, T], from 0 to 1. STCAT has no confidence for a box, so it is the actionness."""
        return self.actionness[-1].sigmoid()

    @property
    def background(self) -> Tensor:
        """[B, T, N], the visual tokens that show the scene, wherever they lie outside the subject's box."""
        return self.tokens.visual_mask[:, None].expand(self.cells.shape[:3])

    def spans(self) -> list[tuple[int, int]]:
        """Each clip's frames [first, last)."""
        timing = self.timing[-1, ..., : self.span_logits].detach().cpu().numpy()
        return [
            best_span(clip[:frames])
            for clip, frames in zip(timing, self.tokens.frame_mask.sum(1).tolist(), strict=True)
        ]


class Stcat(nn.Module):
    def __init__(self, settings: TubeSettings) -> None:
        super().__init__()
        width = settings.width
        self.encoder, self.template_generator = CrossModalEncoder(settings), TemplateGenerator(width)
        self.decoder, self.temp_decoder = BoxDecoder(settings), TimeDecoder(settings)
        self.bbox_embed = Mlp(width, width, width, 4)
        self.temp_embed, self.action_embed = (Mlp(width, width, n, drop=settings.head_dropout) for n in (2, 1))
        zeroed(self.bbox_embed.layers[-1])

    def forward(
        self, tokens: Tokens, cells: Tensor, map_sizes: list[tuple[int, int]], anchors: Tensor | None = None
    ) -> TubeOutput:
        """A prior's `anchors`, [B, T, 4], are what the templates are added to."""
        memory = self.encoder(tokens)
        content, template = self.template_generator(memory)
        boxes = self.decoder(memory, (template + (0 if anchors is None else logit(anchors))).sigmoid(), self.bbox_embed)
        states, attention = self.temp_decoder(memory, content)
        timing = torch.cat([self.temp_embed(states), self.action_embed(states)], -1).float()
        return TubeOutput(boxes, timing, attention, tokens, memory, cells, map_sizes)
