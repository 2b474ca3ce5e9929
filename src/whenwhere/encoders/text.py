"""A CLIP-like text tower: from a sentence to its features."""

import logging
from collections.abc import Sequence
from itertools import batched, groupby
from math import ceil
from pathlib import Path

import numpy as np

from whenwhere.core.features import TextFeatures, unit
from whenwhere.encoders.runtime import Network
from whenwhere.encoders.tokenizer import load_tokenizer

log = logging.getLogger(__name__)

_BATCH = 32
Ids = tuple[int, ...]


class TextEncoder:
    """`pad` is the id of the token that pads SigLIP's input. None means causal attention, as in CLIP."""

    def __init__(self, folder: Path, network: Network, pad: int | None) -> None:
        self._network, self._pad = network, pad
        self._tokens = np.load(folder / "tokens.npy", mmap_mode="r")
        self._positions = np.load(folder / "positions.npy")
        self._tokenizer_for = load_tokenizer(folder)

    def __call__(self, sentences: Sequence[str]) -> list[TextFeatures]:
        """Text longer than the model's context is split into equal pieces, whose vectors are averaged.

        Only pieces of one length share a batch, so a sentence's features do not depend on what comes with it.
        """
        pieces, encoded = list(map(self._pieces, sentences)), dict[Ids, np.ndarray]()
        for _, group in groupby(sorted({ids for own in pieces for ids in own}, key=self._length), self._length):
            for batch in batched(group, _BATCH, strict=False):
                encoded.update(zip(batch, self._encode_ids(batch), strict=True))
        return [
            TextFeatures(
                unit(np.mean([encoded[ids][-1] for ids in own], axis=0)),
                np.concatenate([encoded[ids][: len(ids)] for ids in own], dtype=np.float16),
            )
            for own in pieces
        ]

    def token_ids(self, sentence: str) -> list[int]:
        return list(self._tokenizer_for(sentence.lower()).encode(sentence.lower(), add_special_tokens=False).ids)

    def _pieces(self, sentence: str) -> list[Ids]:
        tokenizer = self._tokenizer_for(sentence.lower())
        encoding, unknown = tokenizer.encode(sentence.lower(), add_special_tokens=False), tokenizer.token_to_id("<unk>")
        if unread := [encoding.offsets[n] for n, token in enumerate(encoding.ids) if token == unknown]:
            parts = " ".join(sentence[start:end] for start, end in unread)
            log.warning("The encoder cannot read %r in %r. siglip2-b16 reads any script.", parts[:60], sentence[:60])
        room = len(self._positions) - tokenizer.num_special_tokens_to_add(False)
        encoding.truncate(ceil(len(encoding) / ceil(len(encoding) / room)))
        whole = tokenizer.post_process(encoding)
        return [tuple(piece.ids) for piece in [whole, *whole.overflowing]]

    def _length(self, ids: Ids) -> int:
        return len(ids if self._pad is None else self._positions)

    def _encode_ids(self, batch: Sequence[Ids]) -> np.ndarray:
        """[B, L, D]."""
        length = self._length(batch[0])
        padded = np.array([ids + (self._pad,) * (length - len(ids)) for ids in batch])
        mask = np.triu(np.full((length, length), -1e4 * (self._pad is None), np.float32), 1)
        return unit(self._network(self._tokens[padded] + self._positions[:length], mask[None, None])[0])
