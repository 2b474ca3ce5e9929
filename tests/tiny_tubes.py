"""A tiny random ResNet and RoBERTa, for the `paper` tube network."""

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

WORDS = ["<unk>", "<pad>", "the", "red", "green", "blue", "square", "circle", "moves", "left", "right"]


def tiny_network(folder):
    """The `network` section of a recipe."""
    torch.manual_seed(0)
    resnet = transformers.ResNetConfig(embedding_size=16, hidden_sizes=[32, 32], depths=[1, 2])
    transformers.ResNetModel(resnet).save_pretrained(folder / "resnet")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    transformers.RobertaModel(transformers.RobertaConfig(vocab_size=len(WORDS), **sizes)).save_pretrained(
        folder / "roberta"
    )
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "roberta/tokenizer.json"))
    shape = {"width": 32, "heads": 2, "layers": 2, "feed_forward": 32, "frames": 12, "short_side": 32}
    return {"prior": False, "backbone": str(folder / "resnet"), "text_model": str(folder / "roberta")} | shape
