"""Moments with the subject's box on every frame."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.paths import is_features
from whenwhere.core.results import FOUND, Answer, Box, Moment
from whenwhere.core.sample import Sample
from whenwhere.core.spans import Span, span_iou
from whenwhere.encoders.detector import detector_name, load_detector
from whenwhere.models.moment.scoring import OVERLAP
from whenwhere.models.tube.candidates import Query, find_candidates
from whenwhere.models.tube.linking import boxes_by_shot, shot_numbers
from whenwhere.models.tube.prior import CURRENT, TubePrior
from whenwhere.models.tube.sampling import inference_frames
from whenwhere.models.tube.snippet import Frames, LinkedClip, Snippet, best_span, snippet_times
from whenwhere.pipeline.moments import MomentFinder, Options, moment
from whenwhere.pipeline.second_stage import is_available
from whenwhere.pipeline.track_scores import TrackScorer
from whenwhere.store.close_looks import cuts_between, detect, find_cuts
from whenwhere.video.reader import open_video
from whenwhere.video.source import Video

if TYPE_CHECKING:
    from torch import Tensor

    from whenwhere.models.folder import Card
    from whenwhere.models.tube.linked import LinkedModel
    from whenwhere.models.tube.pixels import MapModel


class TubeFinder:
    """The detector looks only inside the moments that `moments` finds. A model corrects what it tracks."""

    def __init__(self, moments: MomentFinder, detector: str | None, model: LinkedModel | None = None) -> None:
        self.moments, self.encoder, self.model = moments, moments.encoder, model
        self.detector, self.prior = load_detector(detector), model.prior if model else CURRENT

    def answer(self, sample: Sample, top: int) -> Answer:
        pictures_of(sample.path)
        answer = self.moments.answer(sample, top)
        if not self.moments.options.every:
            tubes = [self.boxed(found, sample) for found in answer.moments]
            return replace(answer, moments=tuple(compress(tubes, are_distinct(tubes))))
        tubes = sorted(self.instances(answer.moments, sample), key=lambda tube: -tube.score)
        return replace(answer, found=bool(tubes), moments=tuple(tubes))

    def with_options(self, options: Options) -> TubeFinder:
        return TubeFinder(MomentFinder(self.encoder, self.moments.model, options), self.detector.name, self.model)

    def boxed(self, found: Moment, sample: Sample) -> Moment:
        """The moment with its tube, and with its ends made finer. If its subject is absent, it gets no boxes."""
        return self._with_tube(found, self.clip(sample, (found.start, found.end)), sample.path)

    def instances(self, moments: Sequence[Moment], sample: Sample) -> list[Moment]:
        """A tube for each instance of the subject in these moments of one video, numbered in order of appearance."""
        tubes = self._tracked(moments, sample) if self.prior.tracking else [self.boxed(m, sample) for m in moments]
        found = sorted((tube for tube in tubes if tube.subject_found), key=lambda tube: tube.boxes[0])
        return [replace(tube, track=number) for number, tube in enumerate(found, 1)]

    def _tracked(self, moments: Sequence[Moment], sample: Sample) -> list[Moment]:
        """Each track takes the score of the best moment that it meets."""
        prior, tubes = replace(self.prior, max_frames=sys.maxsize, snap_seconds=0), []
        scorer, words = self._scorer(sample), self.detector.encode_text(sample.query).words
        for span in _joined([(m.start, m.end) for m in moments], 2 * prior.margin_seconds):
            for snippet in scorer.instances(self._frames(sample, span, prior)):
                if met := [m for m in moments if m.start < snippet.edges[-1] and snippet.edges[0] < m.end]:
                    best = max(met, key=lambda m: m.score)
                    tubes.append(self._with_tube(best, LinkedClip(snippet, words), sample.path))
        return tubes

    def clip(self, sample: Sample, span: Span) -> LinkedClip:
        words = self.detector.encode_text(sample.query).words
        if self.prior.tracking:
            return LinkedClip(self._scorer(sample).snippet(self._frames(sample, span, self.prior)), words)
        times, edges = snippet_times(span, sample.segment or (0, pictures_of(sample.path).duration), self.prior)
        query = Query.encode(sample.query, lambda phrase: self.detector.encode_text(phrase).vector, self.prior)
        found = find_candidates(detect(sample.path, self.detector, times), query, self.prior, sample.region)
        return LinkedClip(Snippet.around(span, times, edges, find_cuts(sample.path, edges[0], edges[-1]), found), words)

    def _scorer(self, sample: Sample) -> TrackScorer:
        loss = "Tracks cannot be scored by their crops, so the detector chooses alone."
        crops = not self.moments.options.fast and is_available(self.prior.choice.encoder, loss)
        return TrackScorer(sample, self.detector, self.prior, crops)

    def _frames(self, sample: Sample, span: Span, prior: TubePrior) -> Frames:
        reach = prior.margin_seconds + prior.snap_seconds
        cuts = cuts_between(sample.path, span[0] - reach, span[1] + reach)
        return Frames.within_shots(span, sample.segment or (0, pictures_of(sample.path).duration), cuts, prior)

    def _with_tube(self, found: Moment, clip: LinkedClip, path: Path) -> Moment:
        snippet = clip.snippet
        tube = self.model.correct(clip) if self.model else snippet.tube()
        if tube.presence <= 0 or (tube.chosen < 0).all():
            return replace(found, subject_found=False)
        span = snippet.edges[list(best_span(tube.timing))]
        boxes = on_every_frame(open_video(path), span, snippet.times, tube.boxes, snippet.cuts)
        if self.prior.tracking:  # No box in a shot that lacks the subject.
            shots = shot_numbers(np.array(boxes)[:, 0] + 1e-3, snippet.cuts)
            shown = np.isin(shots, shot_numbers(snippet.times[tube.chosen >= 0], snippet.cuts))
            boxes = tuple(compress(boxes, shown)) or boxes
        start, end = span.round(3).tolist()
        return replace(found, start=start, end=end, boxes=boxes, subject_found=True)


class PixelFinder:
    """Presets `paper` and `paper-small`, which give one tube for the whole video or the row's segment."""

    def __init__(self, encoder: str, model: MapModel, remember: bool = True) -> None:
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

    def _encode(self, video: Video, segment: Span | None) -> tuple[np.ndarray, np.ndarray, Tensor]:
        return *inference_frames(video, segment, self.model.settings.frames), self.model.encode_segment(video, segment)


def load_tube_finder(folder: Path, card: Card, moments: MomentFinder, detector: str | None) -> TubeFinder | PixelFinder:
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
    from whenwhere.models.tube.frozen import FrozenModel
    from whenwhere.models.tube.pixels import PixelModel

    return PixelFinder(moments.encoder, (FrozenModel if settings.frozen else PixelModel).load(folder, card, settings))


def are_distinct(tubes: Sequence[Moment]) -> list[bool]:
    """Whether each differs from all before it. Moments that overlap can shrink to the same tube."""
    return [
        not any(
            better.video == tube.video and span_iou((better.start, better.end), (tube.start, tube.end)) > OVERLAP
            for better in tubes[:rank]
        )
        for rank, tube in enumerate(tubes)
    ]


def _joined(spans: list[Span], gap: float) -> list[Span]:
    """In order, with those that are no more than `gap` apart made one."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1] + gap:
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    return joined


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
