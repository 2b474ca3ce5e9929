"""Importing MDETR's and STCAT's published checkpoints into the `paper` network, without running their pickles."""

import argparse
import logging
import pickle
import re
from pathlib import Path, PurePosixPath
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from whenwhere.core.errors import InputError
from whenwhere.models.tube.pixels import PixelNetwork

log = logging.getLogger(__name__)

_MDETR_AS_STCAT = [
    (r"^backbone\.0\.", "vis_encoder.0."),
    (r"^transformer\.text_encoder\.", "text_encoder.body."),
    (r"^transformer\.resizer\.", "text_encoder.resizer."),
    (r"^transformer\.encoder\.layers\.", "ground_encoder.encoder.spatial_layers."),
    (r"^transformer\.decoder\.", "ground_decoder.decoder."),
]
_STCAT_AS_OURS = [
    (r"^text_encoder\.body\.", "text_model."),
    (r"^text_encoder\.resizer\.", "resizer."),
    (r"^ground_(en|de)coder\.", "stcat."),
    (r"^(bbox|temp|action)_embed\.", r"stcat.\g<0>"),
]
# The training options saved beside the weights. A pure path stands in, since Windows cannot make a PosixPath.
_ARGUMENT_TYPES: list[Any] = [argparse.Namespace]
_ARGUMENT_TYPES += [(PurePosixPath, f"{module}.PosixPath") for module in ("pathlib", "pathlib._local")]
_RESNET_LAYER = re.compile(r"vis_encoder\.0\.body\.(?:layer(\d)\.(\d+)\.)?(?:(conv|bn)(\d)|downsample\.(\d))\.(\w+)")


def import_checkpoint(file: Path, network: PixelNetwork) -> None:
    """Load every weight that the file has for the network. MDETR has none for the parts that STCAT added."""
    tensors = _read(file)
    from_mdetr = any(key.startswith("transformer.") for key in tensors)
    own = {key: tensor for key, tensor in network.state_dict().items() if not key.endswith("num_batches_tracked")}
    found = {name: tensor for key, tensor in tensors.items() if (name := _our_name(key)) in own}
    added = re.compile(
        r"temporal_layers|_cls|local_pos|template_gen|\.(sa|ca)_|cross_attn|query_scale|ref_point|temp_|action_"
    )
    missing = [key for key in own if key not in found and not (from_mdetr and added.search(key))]
    misshapen = [key for key, tensor in found.items() if tensor.shape != own[key].shape]
    resnet = [key for key in tensors if _our_name(key).startswith("backbone.") and "num_batches" not in key]
    deeper = [key for key in resnet if _our_name(key) not in own]
    if wrong := missing + misshapen + deeper:
        raise InputError(
            f"{file} does not fit the network at {len(wrong)} weights, such as {wrong[0]}. "
            "Name an MDETR or STCAT checkpoint, and set network.backbone to the ResNet that it has."
        )
    network.load_state_dict(found, strict=False)
    log.info("Imported %d of %d weights from %s.", len(found), len(own), file)


def _read(file: Path) -> dict[str, Tensor]:
    try:
        if file.suffix == ".safetensors":
            return load_file(file)
        with torch.serialization.safe_globals(_ARGUMENT_TYPES):
            saved = torch.load(file, map_location="cpu", weights_only=True)
        weights = saved.get("model_ema") or saved["model"]
        return {key.removeprefix("module."): value for key, value in weights.items() if isinstance(value, Tensor)}
    except pickle.UnpicklingError as error:
        raise InputError(f"{file} holds objects that could run code, or is damaged. Save its weights alone.") from error
    except (OSError, EOFError, RuntimeError, KeyError, AttributeError, SafetensorError) as error:
        raise InputError(f"{file} is not an MDETR or STCAT checkpoint ({error!r}). Check the path.") from error


def _our_name(key: str) -> str:
    for old, new in _MDETR_AS_STCAT + _STCAT_AS_OURS:
        key = re.sub(old, new, key)
    if not (parts := _RESNET_LAYER.fullmatch(key)):
        return key
    stage, block, kind, number, shortcut, field = parts.groups()
    part = "convolution" if kind == "conv" or shortcut == "0" else "normalization"
    if stage is None:
        return f"backbone.embedder.embedder.{part}.{field}"
    place = "shortcut" if shortcut else f"layer.{int(number) - 1}"
    return f"backbone.encoder.stages.{int(stage) - 1}.layers.{block}.{place}.{part}.{field}"
