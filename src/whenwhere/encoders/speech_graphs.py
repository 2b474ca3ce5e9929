"""Whisper's encoder, one step of its decoder, and a sentence encoder, as graphs to convert."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers.audio_utils import mel_filter_bank

from whenwhere.encoders.runtime import Graph


class AudioEncoder(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.encoder = model.encoder

    def forward(self, mel: Tensor) -> tuple[Tensor]:
        """[1, bands, 3000] to [1, 1500, D]."""
        return (self.encoder(mel).last_hidden_state,)


class DecoderStep(nn.Module):
    """The key and value projections are applied to the one query, and not to what it attends to.

    So a step takes the encoder's output and each layer's past inputs, where a key-value cache would be 2 L times the
    size of the first, and would be copied to the runtime at every step.
    """

    def __init__(self, model: Any, alignment_heads: list[list[int]]) -> None:
        super().__init__()
        self.decoder, self.alignment_heads = model.decoder, alignment_heads

    def forward(self, tokens: Tensor, position: Tensor, past: Tensor, audio: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """[B] tokens at a [1] position, after [L, B, N, D] past inputs, about [B, T, D] audio.

        Returns [B, vocabulary] logits, this step's [L, B, 1, D] inputs, and the alignment heads' [B, A, T] attention.
        """
        decoder, inputs, weights = self.decoder, [], []
        hidden = decoder.embed_tokens(tokens) + decoder.embed_positions.weight[position]
        for number, layer in enumerate(decoder.layers):
            normed = layer.self_attn_layer_norm(hidden)
            inputs.append(normed[:, None])
            hidden = hidden + _attend(layer.self_attn, normed, torch.cat([past[number], inputs[-1]], 1))[0]
            heard, attention = _attend(layer.encoder_attn, layer.encoder_attn_layer_norm(hidden), audio)
            weights.append(attention)
            hidden = hidden + heard
            hidden = hidden + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(hidden))))
        logits = nn.functional.linear(decoder.layer_norm(hidden), decoder.embed_tokens.weight)
        return logits, torch.stack(inputs), torch.stack([weights[n][:, head] for n, head in self.alignment_heads], 1)


def _attend(attention: Any, query: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    """[B, D] attends to [B, N, D]. Returns [B, D], and the [B, heads, N] weights. Whisper's keys have no bias."""
    by_head = (attention.num_heads, attention.head_dim)
    queries = (attention.q_proj(query) * attention.scaling).unflatten(1, by_head).transpose(0, 1)
    queries = (queries @ attention.k_proj.weight.unflatten(0, by_head)).transpose(0, 1)
    scores = queries @ memory.transpose(1, 2)
    # Not `softmax`: OpenVINO 2026.5 would fuse it with both products, and in bfloat16 give NaN for 16 keys.
    weights = (scores - scores.amax(-1, keepdim=True)).exp()
    total = weights.sum(-1, keepdim=True)
    values = (weights @ memory / total).transpose(0, 1) @ attention.v_proj.weight.unflatten(0, by_head).transpose(1, 2)
    return attention.out_proj(values.transpose(0, 1).flatten(1) + attention.v_proj.bias), weights / total


class SentenceTower(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.embeddings, self.encoder = model.embeddings, model.encoder

    def forward(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor]:
        """[B, L, D] embedded tokens with an additive mask [B, 1, 1, L] to [B, L, D]."""
        tables = self.embeddings
        hidden = tokens + tables.position_embeddings.weight[: tokens.shape[1]] + tables.token_type_embeddings.weight[0]
        return (self.encoder(tables.LayerNorm(hidden), attention_mask=mask).last_hidden_state,)


def sentence_graph(model: Any) -> Graph:
    width = model.config.hidden_size
    example = torch.zeros(2, 5, width), torch.zeros(2, 1, 1, 5)
    return Graph(SentenceTower(model), example, [[-1, -1, width], [-1, 1, 1, -1]])


def encoder_graph(model: Any) -> Graph:
    shape = [1, model.config.num_mel_bins, 2 * model.config.max_source_positions]
    return Graph(AudioEncoder(model), (torch.zeros(shape),), [shape])


def decoder_graph(model: Any, source: Path) -> Graph:
    config = model.config
    layers, width, frames = config.decoder_layers, config.d_model, config.max_source_positions
    upper_half = [[n, head] for n in range(layers // 2, layers) for head in range(config.decoder_attention_heads)]
    step = DecoderStep(model, _generation(source).get("alignment_heads", upper_half))
    example = torch.tensor([0, 1]), torch.tensor([3]), torch.zeros(layers, 2, 3, width), torch.zeros(2, frames, width)
    return Graph(step, example, [[-1], [1], [layers, -1, -1, width], [-1, frames, width]])


def write_vocabulary(model: Any, source: Path, folder: Path, rate: int, fft: int) -> None:
    """Write the tokenizer, the mel filters and `shape.json` into the folder."""
    shutil.copyfile(source / "tokenizer.json", folder / "tokenizer.json")
    filters = mel_filter_bank(fft // 2 + 1, model.config.num_mel_bins, 0, rate / 2, rate, "slaney", "slaney")
    np.save(folder / "filters.npy", filters.astype(np.float32))
    languages = {token.strip("<|>"): number for token, number in _generation(source).get("lang_to_id", {}).items()}
    shape = {"layers": model.config.decoder_layers, "languages": languages}
    (folder / "shape.json").write_text(json.dumps(shape))


def _generation(source: Path) -> dict[str, Any]:
    return json.loads((source / "generation_config.json").read_bytes())
