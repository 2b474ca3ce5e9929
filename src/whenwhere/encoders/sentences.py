"""A sentence embedding model: BERT's states, averaged. Sentences of like meaning get like vectors."""

import os
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from whenwhere.core.features import unit
from whenwhere.encoders.converted import converted_folder, ensure_part
from whenwhere.encoders.hub import load_pretrained
from whenwhere.encoders.names import SENTENCE_ENCODER, canonical
from whenwhere.encoders.pretrained import Pretrained
from whenwhere.encoders.runtime import Graph, Network

_BATCH, _MAX_TOKENS = 16, 128


class SentenceEncoder(Pretrained):
    parts = ("vocabulary", "text")

    def encode(self, sentences: Sequence[str]) -> np.ndarray:
        """[N, D] float16 unit vectors. Sentences of like length share a batch."""
        tokenizer, table = self._vocabulary
        ids = [encoding.ids for encoding in tokenizer.encode_batch(list(sentences))]
        order = np.argsort([len(own) for own in ids], kind="stable")
        vectors = np.zeros((len(ids), table.shape[1]), np.float16)
        for first in range(0, len(order), _BATCH):
            batch = order[first : first + _BATCH]
            mask = np.arange(len(ids[batch[-1]])) < np.array([[len(ids[n])] for n in batch])
            tokens = np.zeros((*mask.shape, table.shape[1]), np.float32)
            tokens[mask] = table[np.concatenate([ids[n] for n in batch])]
            states = self._network(tokens, np.where(mask, 0, -1e4).astype(np.float32)[:, None, None])[0]
            vectors[batch] = unit((states * mask[..., None]).sum(1))
        return vectors

    def convert(self) -> None:
        self.encode(["a cat"])

    @cached_property
    def _checkpoint(self) -> Any:
        return load_pretrained(self._source, "bert")

    @cached_property
    def _vocabulary(self) -> tuple[Tokenizer, np.ndarray]:
        def write(draft: Path) -> None:
            np.save(draft / "tokens.npy", self._checkpoint.embeddings.word_embeddings.weight.detach().half().numpy())
            (draft / "tokenizer.json").write_bytes((self._source / "tokenizer.json").read_bytes())

        ensure_part(folder := self._folder / "vocabulary", write)
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(_MAX_TOKENS)
        return tokenizer, np.load(folder / "tokens.npy", mmap_mode="r")

    @cached_property
    def _network(self) -> Network:
        def build() -> Graph:
            from whenwhere.encoders.speech_graphs import sentence_graph

            return sentence_graph(self._checkpoint)

        network = self._load("text", build)
        vars(self).pop("_checkpoint", None)
        return network


def load_sentence_encoder() -> SentenceEncoder | None:
    """The one that `WHENWHERE_SENTENCE_ENCODER` names, or the default. None if that is `none`."""
    name = canonical(os.environ.get("WHENWHERE_SENTENCE_ENCODER") or SENTENCE_ENCODER)
    return None if name.lower() == "none" else _shared(name, converted_folder(name))


_shared = lru_cache(maxsize=1)(SentenceEncoder)
