"""STCAT's two decoders, wired as its released code is. Each has one query for each frame."""

import torch
from torch import Tensor, nn

from whenwhere.models.tube.blocks import Layer, Mlp, box_code, logit, sine_code
from whenwhere.models.tube.encoder import Memory
from whenwhere.models.tube.settings import TubeSettings


class DecoderLayer(Layer):
    def __init__(self, settings: TubeSettings) -> None:
        super().__init__(settings)
        self.norm3, self.norm4 = nn.LayerNorm(settings.width), nn.LayerNorm(settings.width)

    def pull_back(self, query: Tensor, key_weight: Tensor) -> Tensor:
        """[B, T, heads, D], whose product with a raw token is each head's query times that token's key.

        With one query a frame this is far cheaper than projecting every token. Key biases cancel in the softmax.
        """
        heads = (self.heads, -1)
        return torch.einsum("bthd,hde->bthe", query.unflatten(-1, heads), key_weight.unflatten(0, heads))

    def read(self, memory: Memory, to_tokens: Tensor, to_position: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """Cross-attention to each frame's own tokens, given scaled, pulled-back queries and the value projection."""
        scores = to_tokens @ memory.tokens.mT + to_position @ memory.position.mT
        attention = self.drop(scores.masked_fill(~memory.mask[:, None, None], -torch.inf).softmax(-1))
        values = torch.einsum("bthe,hde->bthd", attention @ memory.tokens, weight.unflatten(0, (self.heads, -1)))
        return (values + attention.sum(-1, keepdim=True) * bias.unflatten(0, (self.heads, -1))).flatten(-2)

    def finish(self, states: Tensor, read: Tensor) -> Tensor:
        return self.norm4(self.feed_forward(self.norm3(states + self.drop(read))))


class BoxLayer(DecoderLayer):
    def __init__(self, settings: TubeSettings, first: bool) -> None:
        super().__init__(settings)

        def square(count: int) -> list[nn.Linear]:
            return [nn.Linear(settings.width, settings.width) for _ in range(count)]

        self.sa_qcontent_proj, self.sa_qpos_proj, self.sa_qtime_proj, self.sa_v_proj = square(4)
        self.sa_kcontent_proj, self.sa_kpos_proj, self.sa_ktime_proj = square(3)
        self.ca_qcontent_proj, self.ca_qpos_sine_proj = square(2)
        self.ca_kcontent_proj, self.ca_kpos_proj, self.ca_v_proj = square(3)
        self.cross_attn = nn.ModuleDict({"out_proj": square(1)[0]})
        self.ca_qpos_proj = square(1)[0] if first else None

    def forward(self, states: Tensor, memory: Memory, time: Tensor, place: Tensor, centre: Tensor) -> Tensor:
        """`place` embeds the whole anchor, and `centre` is the sine code of its centre."""
        query = self.sa_qcontent_proj(states) + self.sa_qtime_proj(time) + self.sa_qpos_proj(place)
        key = self.sa_kcontent_proj(states) + self.sa_ktime_proj(time) + self.sa_kpos_proj(place)
        states, _ = self.attend_to_self(states, query, key, self.sa_v_proj(states), memory.frame_mask)
        content, position = self.ca_qcontent_proj(states), self.ca_qpos_sine_proj(centre)
        if self.ca_qpos_proj:
            content = content + self.ca_qpos_proj(place)
            position = position + content  # The first layer adds the keys' position to their content too.
        scale = (2 * states.shape[-1] / self.heads) ** -0.5
        to_tokens = self.pull_back(scale * content, self.ca_kcontent_proj.weight)
        to_position = self.pull_back(scale * position, self.ca_kpos_proj.weight)
        read = self.read(memory, to_tokens, to_position, self.ca_v_proj.weight, self.ca_v_proj.bias)
        return self.finish(states, self.cross_attn["out_proj"](read))


class BoxDecoder(nn.Module):
    def __init__(self, settings: TubeSettings) -> None:
        super().__init__()
        width = settings.width
        self.layers = nn.ModuleList(BoxLayer(settings, first=not n) for n in range(settings.layers))
        self.query_scale, self.ref_point_head = Mlp(width, width, width), Mlp(2 * width, width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, memory: Memory, anchors: Tensor, head: Mlp) -> Tensor:
        """[layers, B, T, 4] boxes from [B, T, 4] anchors, which every layer refines (Eq. 7, in logits)."""
        states, width = torch.zeros_like(memory.frames), memory.frames.shape[-1]
        time = sine_code(torch.arange(states.shape[1], device=states.device), width)
        boxes = []
        for depth, layer in enumerate(self.layers):
            guide = anchors.detach() if depth else anchors
            code = box_code(guide, width)
            centre = code[..., :width] * (self.query_scale(states) if depth else 1)
            states = layer(states, memory, time, self.ref_point_head(code), centre)
            boxes.append((logit(anchors) + head(self.norm(states)).float()).sigmoid())
            anchors = (logit(guide) + head(states).float()).sigmoid()
        return torch.stack(boxes)


class TimeLayer(DecoderLayer):
    def __init__(self, settings: TubeSettings) -> None:
        super().__init__(settings)
        self.cross_attn_image = nn.MultiheadAttention(settings.width, settings.heads)

    def forward(self, states: Tensor, memory: Memory, time: Tensor, content: Tensor) -> tuple[Tensor, Tensor]:
        placed = states + content + time
        states, attention = self.attend_to_self(states, placed, placed, states, memory.frame_mask, weights=True)
        cross = self.cross_attn_image
        (to_query, to_key, to_value), (query_bias, _, value_bias) = (
            cross.in_proj_weight.chunk(3),
            cross.in_proj_bias.chunk(3),
        )
        query = self.pull_back(
            nn.functional.linear(states + content, to_query, query_bias) * cross.head_dim**-0.5, to_key
        )
        return self.finish(states, cross.out_proj(self.read(memory, query, query, to_value, value_bias))), attention


class TimeDecoder(nn.Module):
    def __init__(self, settings: TubeSettings) -> None:
        super().__init__()
        self.layers = nn.ModuleList(TimeLayer(settings) for _ in range(settings.layers))
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, memory: Memory, content: Tensor) -> tuple[Tensor, Tensor]:
        """Each layer's states, [layers, B, T, D], and self-attention, [layers, B, T, T]."""
        states = torch.zeros_like(memory.frames)
        time = sine_code(torch.arange(states.shape[1], device=states.device), states.shape[-1])
        outputs, attentions = [], []
        for layer in self.layers:
            states, attention = layer(states, memory, time, content)
            outputs.append(self.norm(states))
            attentions.append(attention)
        return torch.stack(outputs), torch.stack(attentions).float()
