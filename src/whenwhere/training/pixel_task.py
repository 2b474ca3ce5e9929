"""Rows as augmented frames, for the `paper` tube network."""

from collections.abc import Sequence

import numpy as np

from whenwhere.core.sample import Sample
from whenwhere.models.tube.pixels import PixelClip, as_pixels
from whenwhere.models.tube.sampling import even_frames, fitted
from whenwhere.pipeline.tubes import pictures_of
from whenwhere.training import augmentation
from whenwhere.training.tube_task import Origin, TubeTask, View, truth_at


class PixelTask(TubeTask):
    def examples(self, rows: Sequence[Sample]) -> list[Sample]:
        return list(rows)

    def row(self, example: Sample) -> Sample:
        return example

    def view(self, example: Sample, random: np.random.Generator | None) -> View:
        """The two crops read the labels, so an unlabelled row is only flipped and scaled."""
        settings, video, sentence = self.settings, pictures_of(example.path), example.query
        random = random if settings.augment else None
        times, _ = even_frames(video, example.segment, settings.frames)
        boxes, inside = truth_at(example, times)
        if random and self.crops and inside.any():
            kept = augmentation.crop_time(inside, random)
            times, boxes, inside = times[kept], boxes[kept], inside[kept]
        size = fitted(video.size, settings.short_side, settings.short_side)
        pixels = as_pixels([frame.pixels for frame in video.frames(times, size)])
        mirrored = random is not None and random.random() < 0.5
        if random:
            if mirrored:
                pixels, boxes, sentence = augmentation.flip(pixels, boxes, sentence)
            if self.crops and inside.any() and random.random() < 0.5:
                pixels, boxes = augmentation.crop_space(pixels, boxes, inside, random)
            pixels = augmentation.rescale(pixels, settings.short_side, random)
        return View(PixelClip(pixels, sentence), boxes, inside, Origin(example, times, mirrored))

    def augment_strongly(self, clip: PixelClip, random: np.random.Generator) -> PixelClip:
        return clip._replace(pixels=augmentation.strong(clip.pixels, random))
