"""Rows as cached maps, for the `paper-small` tube network."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import Tensor

from whenwhere.core.progress import track
from whenwhere.core.sample import Sample
from whenwhere.core.spans import Span
from whenwhere.models.tube.frozen import FrozenModel, MapClip, backbone_maps
from whenwhere.models.tube.sampling import inference_frames
from whenwhere.pipeline.answers import Finder
from whenwhere.pipeline.tubes import pictures_of
from whenwhere.training import augmentation
from whenwhere.training.tube_task import Origin, TubeTask, View, truth_at

_HELD_CLIPS = 128  # In memory, at about 5 MB each. Others are read from the cache again.


class Passes(NamedTuple):
    """A row's frames, and the `truth_at` those of each of inference's passes."""

    row: Sample
    times: np.ndarray
    truths: list[tuple[np.ndarray, np.ndarray]]


class FrozenTask(TubeTask):
    def __init__(self, model: FrozenModel, finder: Finder) -> None:
        super().__init__(model, finder)
        self._maps = lru_cache(maxsize=_HELD_CLIPS)(self._read_maps)

    def examples(self, rows: Sequence[Sample]) -> list[Passes]:
        return [self._example(row) for row in track(rows, "Encoding", len(rows))]

    def row(self, example: Passes) -> Sample:
        return example.row

    def view(self, example: Passes, random: np.random.Generator | None) -> View:
        """The frames of one pass. Cached maps allow no flip, scale or spatial crop."""
        (row, times, truths), random = example, random if self.settings.augment else None
        first = int(random.integers(len(truths))) if random else 0
        frames, (boxes, inside) = np.arange(first, len(times), len(truths)), truths[first]
        if random and self.crops and inside.any():
            kept = augmentation.crop_time(inside, random)
            frames, boxes, inside = frames[kept], boxes[kept], inside[kept]
        clip = MapClip(self._maps(row.path, row.segment)[frames], row.query)
        return View(clip, boxes, inside, Origin(row, times[frames]))

    def augment_strongly(self, clip: MapClip, random: np.random.Generator) -> MapClip:
        return clip._replace(maps=augmentation.strong_maps(clip.maps, self.settings.input_dropout, random))

    def _example(self, row: Sample) -> Passes:
        self._maps(row.path, row.segment)
        times, _ = inference_frames(pictures_of(row.path), row.segment, self.settings.frames)
        passes = 1 + (len(times) > self.settings.frames)
        return Passes(row, times, [truth_at(row, times[first::passes]) for first in range(passes)])

    def _read_maps(self, path: Path, segment: Span | None) -> Tensor:
        return backbone_maps(pictures_of(path), segment, self.settings)
