"""A pretrained CLIP or SigLIP model, which embeds pictures and sentences in one space."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.features import TextFeatures
from whenwhere.core.threads import ahead
from whenwhere.encoders.converted import converted_folder, ensure_part
from whenwhere.encoders.exposure import restore_exposure
from whenwhere.encoders.hardware import WEIGHTS_INT8, device_name, int8_form
from whenwhere.encoders.names import HUB_NAMES, REVISIONS, canonical
from whenwhere.encoders.pretrained import Pretrained
from whenwhere.encoders.runtime import Graph, Network
from whenwhere.encoders.text import TextEncoder

_CPU_BATCH, _CPU_BATCH_PATCHES = 8, 400
"""The most pictures, and patches, in a batch on a CPU. A larger batch is no faster, and wastes more on padding."""
_KEPT_SENTENCES = 65536


class Encoder(Pretrained):
    """Each tower is loaded when first used, so cached footage never loads the image tower."""

    parts = ("vocabulary", "image", "texts")
    gpu_batch = 64
    kinds: tuple[str, ...] = ("clip", "siglip", "siglip2")
    """The `model_type`s that it loads."""

    def __init__(self, name: str, folder: Path) -> None:
        super().__init__(name, folder)
        self._on_cpu = device_name() == "cpu"
        self.int8 = int8_form() if self.hub_name in REVISIONS else ""
        """Only the default models are quantised, since only their loss has been measured."""
        self.identity += self.int8
        self._sentences = dict[str, TextFeatures]()

    @property
    def size(self) -> tuple[int, int]:
        """The (width, height) of the pictures that `encode_images` takes."""
        return self._shape["side"], self._shape["side"]

    def prepare(self) -> None:
        """Download the model now if it is needed, so that `ModelUnavailable` is raised before any other work."""
        if not self.is_ready():
            _ = self._source

    def encode_images(self, pictures: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """The float16 features of each [H, W, 3] picture. The next batch is fetched while one is encoded.

        Batches are padded to one size, so a picture's vector does not depend on what comes with it.
        """
        source, size = map(restore_exposure, pictures), self._batch
        with ahead(batched(source, size, strict=False), 1) as batches:
            network = self._images
            for batch in batches:
                padded = np.stack(batch + batch[-1:] * (size - len(batch)))
                yield from network(padded)[0][: len(batch)].astype(np.float16)

    def encode_text(self, sentence: str) -> TextFeatures:
        return self.encode_texts([sentence])[0]

    def encode_texts(self, sentences: Sequence[str]) -> list[TextFeatures]:
        """Several times as quick as one by one. The latest are remembered."""
        known = self._sentences = self._sentences if len(self._sentences) < _KEPT_SENTENCES else {}
        if new := [sentence for sentence in dict.fromkeys(sentences) if sentence not in known]:
            for sentence in new:
                self._check_script(sentence)
            known.update(zip(new, self._text(new), strict=True))
        return [known[sentence] for sentence in sentences]

    def text_vectors(self, sentences: Sequence[str]) -> np.ndarray:
        """[N, D], one for each whole sentence."""
        return np.stack([text.vector for text in self.encode_texts(sentences)])

    def kept_vectors(self, sentences: Sequence[str]) -> np.ndarray:
        """`text_vectors` of sentences that every question needs, stored with the converted model."""
        digest = hashlib.sha256(json.dumps(sentences).encode()).hexdigest()[:12]
        file = self._folder / f"sentences-{digest}{self.int8}" / "vectors.npy"
        ensure_part(file.parent, lambda draft: np.save(draft / file.name, self.text_vectors(sentences)))
        return np.load(file)

    def preload_text(self) -> None:
        """Start loading the text tower, which goes on beside other work."""
        _ = self._text

    def token_ids(self, sentence: str) -> list[int]:
        return self._text.token_ids(sentence)

    def convert(self) -> None:
        self._text(["a cat"])
        list(self.encode_images([np.zeros((*self.size, 3), np.uint8)]))

    def _check_script(self, sentence: str) -> None:
        letters = [character for character in sentence if character.isalpha()]
        if (refusal := self._english_only()) and 2 * sum(letter > "\u024f" for letter in letters) > len(letters):
            raise InputError(refusal.format(sentence[:60]))

    def _english_only(self) -> str:
        """The error message for a sentence in a non-Latin script. Empty unless the model is English-only."""
        remedy = "Translate it, or use --encoder siglip2-b16, which reads over a hundred languages."
        return f"clip-b32 reads English, and cannot read {{!r}}. {remedy}" * (self.name == "clip-b32")

    @cached_property
    def _checkpoint(self) -> tuple[Any, list[float], list[float]]:
        source = self._source
        from whenwhere.encoders.checkpoints import load_checkpoint

        return load_checkpoint(source, self.kinds)

    @cached_property
    def _shape(self) -> dict[str, Any]:
        def write(draft: Path) -> None:
            model = self._checkpoint[0]  # Before torch is imported, so that a failed download is quick.
            from whenwhere.encoders.towers import write_text_files

            write_text_files(model, self._source, draft)

        ensure_part(folder := self._folder / "vocabulary", write)
        return json.loads((folder / "shape.json").read_bytes())

    @property
    def _batch(self) -> int:
        fitting = max(1, _CPU_BATCH_PATCHES // self._shape["patches"])
        return min(_CPU_BATCH, fitting) if self._on_cpu else self.gpu_batch

    @cached_property
    def _images(self) -> Network:
        def build() -> Graph:
            from whenwhere.encoders.towers import image_graph

            return image_graph(*self._checkpoint, self._batch)

        network = self._load("image", build, self.int8)
        if self._on_cpu:  # There only a first run loads it, and it is most of that run's memory.
            vars(self).pop("_checkpoint", None)
        return network

    @cached_property
    def _text(self) -> TextEncoder:
        def build() -> Graph:
            from whenwhere.encoders.towers import text_graph

            return text_graph(self._checkpoint[0])

        pad, int8 = self._shape["pad"], WEIGHTS_INT8 if self.int8 else ""
        return TextEncoder(self._folder / "vocabulary", self._load("texts", build, int8), pad)


def is_pretrained(name: str) -> bool:
    """Whether a canonical name is of a model that can be run, and not just a label such as `c3d`."""
    return name in HUB_NAMES or len(Path(name).parts) > 1


def load_encoder(name: str) -> Encoder:
    """The encoder with this short name, hub name or folder. Nothing is downloaded until it is used."""
    name = canonical(name)
    if not is_pretrained(name):
        raise InputError(
            f"There is no encoder called {name}. Use {', '.join(HUB_NAMES)}, or the hub name or folder of a CLIP "
            f"or SigLIP model. Features from another network need a model trained with --preset paper."
        )
    return _shared(name, converted_folder(HUB_NAMES.get(name, name)))


_shared = lru_cache(maxsize=4)(Encoder)
