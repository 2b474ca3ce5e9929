"""A CLIP-like text tower: from a sentence to its features."""

import logging
from math import ceil
from pathlib import Path

import numpy as np

from whenwhere.core.features import TextFeatures, unit
from whenwhere.encoders.runtime import Network
from whenwhere.encoders.tokenizer import load_tokenizer

log = logging.getLogger(__name__)


class TextEncoder:
    """`pad` is the id of the token that pads SigLIP's input. None means causal attention, as in CLIP."""

    def __init__(self, folder: Path, network: Network, pad: int | None) -> None:
        self._network, self._pad = network, pad
        self._tokens = np.load(folder / "tokens.npy", mmap_mode="r")
        self._positions = np.load(folder / "positions.npy")
        self._tokenizer_for = load_tokenizer(folder)

    def __call__(self, sentence: str) -> TextFeatures:
        """Text longer than the model's context is split into equal pieces, whose vectors are averaged."""
        tokenizer = self._tokenizer_for(sentence.lower())
        encoding, unknown = tokenizer.encode(sentence.lower(), add_special_tokens=False), tokenizer.token_to_id("<unk>")
        if unread := [encoding.offsets[n] for n, token in enumerate(encoding.ids) if token == unknown]:
            parts = " ".join(sentence[start:end] for start, end in unread)
            log.warning("The encoder cannot read %r in %r. siglip2-b16 reads any script.", parts[:60], sentence[:60])
        room = len(self._positions) - tokenizer.num_special_tokens_to_add(False)
        encoding.truncate(ceil(len(encoding) / ceil(len(encoding) / room)))
        whole = tokenizer.post_process(encoding)
        vectors, words = zip(*(self._encode_ids(piece.ids) for piece in [whole, *whole.overflowing]), strict=True)
        return TextFeatures(unit(np.mean(vectors, axis=0)), np.concatenate(words).astype(np.float16))

    def token_ids(self, sentence: str) -> list[int]:
        return list(self._tokenizer_for(sentence.lower()).encode(sentence.lower(), add_special_tokens=False).ids)

    def _encode_ids(self, ids: list[int]) -> tuple[np.ndarray, np.ndarray]:
        padded = ids if self._pad is None else ids + [self._pad] * (len(self._positions) - len(ids))
        mask = np.zeros((len(padded), len(padded)), np.float32)
        if self._pad is None:
            mask[np.triu_indices(len(padded), 1)] = -1e4
        embedded = self._tokens[padded] + self._positions[: len(padded)]
        states = unit(self._network(embedded[None], mask[None, None])[0][0])
        return states[-1], states[: len(ids)]
