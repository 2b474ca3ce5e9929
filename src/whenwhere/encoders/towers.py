"""The image and text towers of a CLIP-like model as graphs to convert, and the text tower's vocabulary files."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.functional import normalize

from whenwhere.encoders.runtime import Graph
from whenwhere.encoders.tokenizer import save_tokenizer

DETECTOR_SIDE = 576
"""OWL was trained on larger pictures, but this size is twice as fast and still finds small people."""


class ImageTower(nn.Module):
    def __init__(self, model: Any, mean: list[float], deviation: list[float]) -> None:
        super().__init__()
        self.model = model
        self.mean = nn.Buffer(255 * torch.tensor(mean))
        self.deviation = nn.Buffer(255 * torch.tensor(deviation))

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        """[B, H, W, 3] uint8 to [B, D] unit vectors, or for a detector to the [B, N, D + 6] of `Regions`."""
        model, normalised = self.model, ((pixels.float() - self.mean) / self.deviation).permute(0, 3, 1, 2)
        if not _is_detector(model):
            vectors = model.vision_model(pixel_values=normalised).pooler_output
            return (normalize(vectors if _is_siglip(model) else model.visual_projection(vectors), dim=-1),)
        grid = model.image_embedder(normalised, interpolate_pos_encoding=True)[0]
        cells, head = grid.flatten(1, 2), model.class_head
        boxes = model.box_predictor(cells, grid, interpolate_pos_encoding=True)
        scale = head.elu(head.logit_scale(cells)) + 1
        return (torch.cat([normalize(head.dense0(cells), dim=-1), head.logit_shift(cells), scale, boxes], -1),)


class TextTower(nn.Module):
    """Takes embedded tokens, so that the vocabulary (most of SigLIP 2's size) can stay on disk."""

    def __init__(self, tower: Any, project: nn.Module) -> None:
        super().__init__()
        self.encoder, self.norm, self.project = tower.encoder, tower.final_layer_norm, project

    def forward(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor]:
        """[B, L, D'] with an additive mask [1, 1, L, L] to [B, L, D]. The last token stands for the sentence."""
        hidden = self.encoder(inputs_embeds=tokens, attention_mask=mask).last_hidden_state
        return (self.project(self.norm(hidden)),)


def image_graph(model: Any, mean: list[float], deviation: list[float], batch: int) -> Graph:
    side = _side(model)
    shape = [batch, side, side, 3]
    return Graph(ImageTower(model, mean, deviation), (torch.zeros(shape, dtype=torch.uint8),), [shape])


def text_graph(model: Any) -> Graph:
    model = _both_towers(model)
    project = model.text_model.head if _is_siglip(model) else model.text_projection
    width = model.config.text_config.hidden_size
    example = (torch.zeros(2, 5, width), torch.zeros(1, 1, 5, 5))
    return Graph(TextTower(model.text_model, project), example, [[-1, -1, width], [1, 1, -1, -1]])


def write_text_files(model: Any, source: Path, folder: Path) -> None:
    """Write the tokenizer, the embedding tables and `shape.json` into the folder."""
    if (source / "tokenizer.json").exists():
        tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    else:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False).backend_tokenizer
    pad = None
    if _is_siglip(model):
        token = json.loads((source / "tokenizer_config.json").read_bytes())["pad_token"]
        pad = tokenizer.token_to_id(token if isinstance(token, str) else token["content"])
    save_tokenizer(tokenizer, folder)
    embeddings = _both_towers(model).text_model.embeddings
    np.save(folder / "tokens.npy", embeddings.token_embedding.weight.detach().half().numpy())
    np.save(folder / "positions.npy", embeddings.position_embedding.weight.detach().numpy())
    side, patch = _side(model), model.config.vision_config.patch_size
    shape = {"kind": model.config.model_type, "side": side, "patches": (side // patch) ** 2, "pad": pad}
    (folder / "shape.json").write_text(json.dumps(shape))


def _is_siglip(model: Any) -> bool:
    return model.config.model_type == "siglip"


def _is_detector(model: Any) -> bool:
    return model.config.model_type.startswith("owl")


def _both_towers(model: Any) -> Any:
    return getattr(model, model.config.model_type) if _is_detector(model) else model


def _side(model: Any) -> int:
    vision = model.config.vision_config
    side = min(vision.image_size, DETECTOR_SIDE) if _is_detector(model) else vision.image_size
    return int(side - side % vision.patch_size)
