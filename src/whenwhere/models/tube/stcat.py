"""STCAT (Jin et al., 2022), from tokens to boxes and boundaries. Both presets run it."""

from dataclasses import dataclass

from torch import Tensor, nn

from whenwhere.models.layers import zeroed
from whenwhere.models.tube.blocks import Mlp, logit
from whenwhere.models.tube.decoders import BoxDecoder, TimeDecoder
from whenwhere.models.tube.encoder import CrossModalEncoder, Memory, TemplateGenerator, Tokens
from whenwhere.models.tube.settings import TubeSettings


@dataclass
class TubeOutput:
    """The first axis of the predictions is the decoder layer."""

    boxes: Tensor
    """[layers, B, T, 4], (cx, cy, w, h) as fractions of the frame."""
    boundaries: Tensor
    """[layers, B, T, 2], logits of being the first and the last frame."""
    actionness: Tensor
    """[layers, B, T], logits of being inside the span."""
    attention: Tensor
    tokens: Tokens
    memory: Memory
    cells: Tensor
    """[B, T, N, 4], the corners of the part of the frame that each visual token stands for."""
    grids: list[tuple[int, int]] | None = None
    """Each clip's (rows, columns), when its tokens form a map."""
    choices: Tensor | None = None
    """[B, T, N], with the prior: the corrected logits of the detections."""


class Stcat(nn.Module):
    def __init__(self, settings: TubeSettings) -> None:
        super().__init__()
        width = settings.width
        self.encoder, self.template_generator = CrossModalEncoder(settings), TemplateGenerator(width)
        self.decoder, self.temp_decoder = BoxDecoder(settings), TimeDecoder(settings)
        self.bbox_embed = Mlp(width, width, width, 4)
        self.temp_embed, self.action_embed = (Mlp(width, width, n, drop=settings.head_dropout) for n in (2, 1))
        zeroed(self.bbox_embed.layers[-1])
        if settings.prior:
            for layer in (
                self.template_generator.anchor_proj,
                self.temp_embed.layers[-1],
                self.action_embed.layers[-1],
            ):
                zeroed(layer)

    def forward(
        self, tokens: Tokens, cells: Tensor, anchors: Tensor | None = None, boundaries: Tensor | float = 0
    ) -> TubeOutput:
        """A prior's `anchors`, [B, T, 4], and `boundaries`, [B, T, 2], are what the outputs are added to."""
        memory = self.encoder(tokens)
        content, template = self.template_generator(memory)
        boxes = self.decoder(memory, (template + (0 if anchors is None else logit(anchors))).sigmoid(), self.bbox_embed)
        states, attention = self.temp_decoder(memory, content)
        boundaries = (self.temp_embed(states).float() + boundaries).masked_fill(~tokens.frame_mask[..., None], -1e4)
        return TubeOutput(
            boxes, boundaries, self.action_embed(states)[..., 0].float(), attention, tokens, memory, cells
        )
