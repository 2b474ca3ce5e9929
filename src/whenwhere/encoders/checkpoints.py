"""Loading a CLIP, SigLIP or OWL checkpoint, in the layout of transformers or of OpenCLIP, as a transformers model."""

import json
import re
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file
from transformers.initialization import no_init_weights

from whenwhere.core.errors import InputError
from whenwhere.encoders.hub import OPEN_CLIP_WEIGHTS

_OPEN_CLIP_RENAMES = [
    (r"^visual\.proj$", "visual_projection.weight"),
    (r"^text_projection$", "text_projection.weight"),
    (r"^visual\.class_embedding", "vision_model.embeddings.class_embedding"),
    (r"^visual\.conv1", "vision_model.embeddings.patch_embedding"),
    (r"^visual\.positional_embedding", "vision_model.embeddings.position_embedding.weight"),
    (r"^visual\.ln_pre", "vision_model.pre_layrnorm"),
    (r"^visual\.ln_post", "vision_model.post_layernorm"),
    (r"^visual\.transformer\.resblocks", "vision_model.encoder.layers"),
    (r"^token_embedding", "text_model.embeddings.token_embedding"),
    (r"^positional_embedding", "text_model.embeddings.position_embedding.weight"),
    (r"^ln_final", "text_model.final_layer_norm"),
    (r"^transformer\.resblocks", "text_model.encoder.layers"),
    (r"\.ln_(\d)", r".layer_norm\1"),
    (r"\.c_fc", ".fc1"),
    (r"\.c_proj", ".fc2"),
    (r"\.attn\.", ".self_attn."),
]


@torch.random.fork_rng(devices=[])  # A first run must draw the same random numbers as later ones.
def load_checkpoint(folder: Path, kinds: tuple[str, ...]) -> tuple[Any, list[float], list[float]]:
    """The model in float32, and the mean and standard deviation that normalise its input, for pixels in [0, 1]."""
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        if "clip" in kinds and (folder / OPEN_CLIP_WEIGHTS).exists():
            settings = json.loads((folder / "open_clip_config.json").read_bytes())
            pixels = settings["preprocess_cfg"]
            return _from_open_clip(folder, settings["model_cfg"]).eval(), pixels["mean"], pixels["std"]
        kind = json.loads((folder / "config.json").read_bytes()).get("model_type")
        if kind not in kinds:
            raise ValueError(f"its type is {kind}")
        pixels = json.loads((folder / "preprocessor_config.json").read_bytes())
        loader = transformers.AutoModelForZeroShotObjectDetection if kind.startswith("owl") else transformers.AutoModel
        # A config may name an attention kernel on the hub, which is code.
        attention = "eager" if kind.startswith("owl") else "sdpa"
        model = loader.from_pretrained(
            folder, dtype=torch.float32, trust_remote_code=False, attn_implementation=attention
        )
        model = _fixed_resolution(model) if kind == "siglip2" else model
        return model.eval(), pixels["image_mean"], pixels["image_std"]
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(
            f"{folder} cannot be loaded ({str(error)[:200]}). Name a model of type {' or '.join(kinds)} "
            "as transformers saves it, or for an encoder an OpenCLIP ViT saved as safetensors."
        ) from error


def _from_open_clip(folder: Path, settings: dict[str, Any]) -> Any:
    def tower(part: dict[str, Any], heads: int) -> dict[str, Any]:
        return {
            "hidden_size": part["width"],
            "intermediate_size": int(part["width"] * part.get("mlp_ratio", 4)),
            "num_hidden_layers": part["layers"],
            "num_attention_heads": heads,
            "hidden_act": "quick_gelu" if settings.get("quick_gelu") else "gelu",
        }

    text, vision = settings["text_cfg"], settings["vision_cfg"]
    config = transformers.CLIPConfig(
        projection_dim=settings["embed_dim"],
        text_config=tower(text, text["heads"])
        | {"vocab_size": text["vocab_size"], "max_position_embeddings": text["context_length"]},
        vision_config=tower(vision, vision["width"] // vision.get("head_width", 64))
        | {"image_size": vision["image_size"], "patch_size": vision["patch_size"]},
    )
    weights: dict[str, torch.Tensor] = {}
    for key, tensor in load_file(folder / OPEN_CLIP_WEIGHTS).items():
        for old, new in _OPEN_CLIP_RENAMES:
            key = re.sub(old, new, key)
        if "in_proj_" in key:
            weights |= {key.replace("in_proj_", f"{n}_proj."): t for n, t in zip("qkv", tensor.chunk(3), strict=True)}
        else:
            weights[key] = tensor.T if key.endswith("projection.weight") else tensor
    with no_init_weights():  # Random ones take seconds to draw, and on a GPU every process loads the checkpoint.
        model = transformers.CLIPModel(config)
    model.load_state_dict(weights)
    return model


def _fixed_resolution(model: Any) -> Any:
    """A NaFlex SigLIP 2 as the plain SigLIP that it equals on square pictures of its native size."""
    vision, weights = model.config.vision_config.to_dict(), model.state_dict()
    patch, key = vision["patch_size"], "vision_model.embeddings.patch_embedding.weight"
    vision["image_size"] = round(vision.pop("num_patches") ** 0.5) * patch
    weights[key] = weights[key].unflatten(1, (patch, patch, 3)).permute(0, 3, 1, 2)
    text = model.config.text_config.to_dict()
    plain = transformers.SiglipModel(transformers.SiglipConfig(text_config=text, vision_config=vision))
    plain.load_state_dict(weights)
    return plain
