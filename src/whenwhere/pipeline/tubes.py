"""Moments with the subject's box on every frame."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.paths import is_features
from whenwhere.core.results import Answer, Box, Moment
from whenwhere.core.sample import Sample
from whenwhere.core.spans import Span
from whenwhere.encoders.detector import detector_name, load_detector
from whenwhere.models.tube.candidates import Query, find_candidates
from whenwhere.models.tube.linking import boxes_by_shot
from whenwhere.models.tube.prior import CURRENT
from whenwhere.models.tube.sampling import even_frames, fitted
from whenwhere.models.tube.snippet import LinkedClip, Snippet, best_span, snippet_times
from whenwhere.pipeline.moments import FOUND, MomentFinder, moment
from whenwhere.store.close_looks import detect, find_cuts
from whenwhere.video.reader import open_video
from whenwhere.video.source import Video

if TYPE_CHECKING:
    from torch import Tensor

    from whenwhere.models.folder import Card
    from whenwhere.models.tube.linked import LinkedModel
    from whenwhere.models.tube.pixels import PixelModel


class TubeFinder:
    """The detector looks only inside the moments that `moments` finds. A model corrects what it links."""

    def __init__(self, moments: MomentFinder, detector: str | None, model: "LinkedModel | None" = None) -> None:
        self.moments, self.encoder, self.model = moments, moments.encoder, model
        self.detector, self.prior = load_detector(detector), model.prior if model else CURRENT

    def answer(self, sample: Sample, top: int) -> Answer:
        pictures_of(sample.path)
        answer = self.moments.answer(sample, top)
        return replace(answer, moments=tuple(self.boxed(found, sample) for found in answer.moments))

    def boxed(self, found: Moment, sample: Sample) -> Moment:
        """The moment with its tube, and with its ends made finer."""
        snippet, _ = clip = self.clip(sample, (found.start, found.end))
        if self.model:
            boxes, timing = self.model.correct(clip)
        else:
            chosen, boxes = snippet.track()
            timing = snippet.timing(chosen)
        span = snippet.edges[list(best_span(timing))]
        tube = on_every_frame(open_video(sample.path), span, snippet.times, boxes, snippet.cuts)
        return replace(moment(found.video, span, found.score), boxes=tube)

    def clip(self, sample: Sample, span: Span) -> LinkedClip:
        times, edges = snippet_times(span, sample.segment or (0, pictures_of(sample.path).duration), self.prior)
        query = Query.encode(sample.query, lambda phrase: self.detector.encode_text(phrase).vector, self.prior)
        found = find_candidates(detect(sample.path, self.detector, times), query, self.prior, sample.region)
        snippet = Snippet.around(span, times, edges, find_cuts(sample.path, edges[0], edges[-1]), found)
        return LinkedClip(snippet, self.detector.encode_text(sample.query).words)


class PixelFinder:
    """Preset `paper`, which gives one tube for the whole video or the row's segment."""

    def __init__(self, encoder: str, model: "PixelModel", remember: bool = True) -> None:
        """`remember` keeps the last clip's maps for its next sentence, which is wrong while the weights change."""
        self.encoder, self.model = encoder, model
        self._encoded = lru_cache(maxsize=int(remember))(self._encode)

    def answer(self, sample: Sample, top: int) -> Answer:
        video = pictures_of(sample.path)
        starts, ends, maps = self._encoded(video, sample.segment)
        boxes, (first, last), score = self.model.ground(maps, sample.query)
        span = np.array([starts[first], ends[last - 1]])
        tube = on_every_frame(video, span, starts, boxes, np.zeros(0))
        return Answer(sample.query, score >= FOUND, (replace(moment(sample.video, span, score), boxes=tube),))

    def _encode(self, video: Video, segment: Span | None) -> "tuple[np.ndarray, np.ndarray, Tensor]":
        settings = self.model.settings
        starts, ends = even_frames(video, segment, 2 * settings.frames)
        if len(starts) < 2 * settings.frames:  # Too few for two passes like those of training.
            starts, ends = even_frames(video, segment, settings.frames)
        frames = video.frames(starts, fitted(video.size, settings.short_side, settings.short_side))
        return starts, ends, self.model.encode_video([frame.pixels for frame in frames])


def load_tube_finder(
    folder: Path, card: "Card", moments: MomentFinder, detector: str | None
) -> TubeFinder | PixelFinder:
    """The finder of a saved tube model. `detector` is the one that the user named, if any."""
    from whenwhere.models.folder import misfit
    from whenwhere.models.tube.settings import TubeSettings

    try:
        settings = TubeSettings(**card.network)
    except ValueError as error:
        raise misfit(folder) from error
    if detector and detector_name(detector) != settings.detector:
        raise InputError(f"{folder} was not trained with the detector {detector}. Leave out --detector.")
    if settings.prior:
        from whenwhere.models.tube.linked import LinkedModel

        return TubeFinder(moments, settings.detector, LinkedModel.load(folder, card, settings))
    from whenwhere.models.tube.pixels import PixelModel

    return PixelFinder(moments.encoder, PixelModel.load(folder, card, settings))


def pictures_of(path: Path) -> Video:
    if is_features(path):
        raise InputError(f"{path} holds features, but boxes need pictures. Name the video itself.")
    return open_video(path)


def on_every_frame(
    video: Video, span: np.ndarray, times: np.ndarray, boxes: np.ndarray, cuts: np.ndarray
) -> tuple[Box, ...]:
    """A box in pixels for each frame shown in the span, from [T, 4] fractional corners at `times`."""
    frames = np.maximum(video.times[video.shown_in(*span)], span[0])
    tube = np.column_stack([times, boxes.clip(0, 1) * np.tile(video.size, 2)])
    pixels = boxes_by_shot(tube, frames, cuts)
    return tuple(map(tuple, np.column_stack([frames.round(3), pixels.round(1)]).tolist()))
