"""Tiny random CLIP, SigLIP and OWL models, saved as transformers saves them."""

import json

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

VOCABULARY = {word: n for n, word in enumerate(["<pad>", "<unk>", "a", "red", "blue", "square", "<end>"])}
TOWER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


def save_tiny(folder, kind):
    torch.manual_seed(0)
    tokens = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 6}
    text = TOWER | tokens | {"vocab_size": len(VOCABULARY), "max_position_embeddings": 8}
    vision = TOWER | {"patch_size": 8} | ({"num_patches": 16} if kind == "siglip2" else {"image_size": 32})
    config = transformers.AutoConfig.for_model(kind, text_config=text, vision_config=vision, projection_dim=32)
    loader = transformers.AutoModelForZeroShotObjectDetection if kind.startswith("owl") else transformers.AutoModel
    model = loader.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel(VOCABULARY, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("$A <end>", special_tokens=[("<end>", 6)])
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text('{"pad_token": "<pad>"}')
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.25] * 3}))
    return model
