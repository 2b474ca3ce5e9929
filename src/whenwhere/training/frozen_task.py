"""Rows as cached maps, for the `paper-small` tube network."""

import numpy as np

from whenwhere.core.sample import Sample
from whenwhere.models.tube.frozen import MapClip, backbone_maps
from whenwhere.models.tube.sampling import inference_frames
from whenwhere.pipeline.tubes import pictures_of
from whenwhere.training import augmentation
from whenwhere.training.pixel_task import RowTask
from whenwhere.training.tube_task import Origin, View, truth_at


class FrozenTask(RowTask):
    def view(self, example: Sample, random: np.random.Generator | None) -> View:
        """The frames of one of inference's two passes. Cached maps allow no flip, scale or spatial crop."""
        settings, video = self.settings, pictures_of(example.path)
        random = random if settings.augment else None
        times, _ = inference_frames(video, example.segment, settings.frames)
        passes = 1 + (len(times) > settings.frames)
        frames = np.arange(random.integers(passes) if random else 0, len(times), passes)
        boxes, inside = truth_at(example, times[frames])
        if random and self.crops and inside.any():
            kept = augmentation.crop_time(inside, random)
            frames, boxes, inside = frames[kept], boxes[kept], inside[kept]
        clip = MapClip(backbone_maps(video, example.segment, settings)[frames], example.query)
        return View(clip, boxes, inside, Origin(example, times[frames]))

    def augment_strongly(self, clip: MapClip, random: np.random.Generator) -> MapClip:
        return clip._replace(maps=augmentation.strong_maps(clip.maps, self.settings.input_dropout, random))
