"""One video, opened once and asked many things."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from whenwhere.api.arguments import MAX_TOP, check_exists, chosen_options, chosen_region, chosen_top, optional_path
from whenwhere.api.inputs import VideoLike, video_path
from whenwhere.api.speech import parts_asked, speech_settings
from whenwhere.core.errors import InputError
from whenwhere.core.features import VideoFeatures
from whenwhere.core.files import StrPath
from whenwhere.core.results import FOUND, Answer, Moment
from whenwhere.core.sample import Sample, clean_sentence
from whenwhere.core.spans import Span
from whenwhere.core.transcript import Transcript
from whenwhere.pipeline.answers import load_finder
from whenwhere.pipeline.clock_time import When, file_start, given_start, stamped
from whenwhere.pipeline.footage import footage_duration, footage_features, pick_encoder
from whenwhere.pipeline.moments import MomentFinder, Options
from whenwhere.pipeline.question import Question
from whenwhere.pipeline.speech import NO_SPEECH, also_shown, boxed_while_said, capped, said_in_video, video_transcript
from whenwhere.pipeline.tubes import PixelFinder, TubeFinder, pictures_of
from whenwhere.video.recording_start import Start
from whenwhere.video.source import Frame

log = logging.getLogger(__name__)


class Curve(NamedTuple):
    """Step i lasts from `edges[i]` to `edges[i + 1]` seconds, and has `scores[i]`, from 0 to 1."""

    edges: np.ndarray
    scores: np.ndarray

    @property
    def times(self) -> np.ndarray:
        """The middle of each step."""
        return (self.edges[:-1] + self.edges[1:]) / 2


class Video:
    """Footage, and the options with which to read it. Nothing is encoded until it is needed, and then only once.

    `video` is a path, an open file, a list of pictures, a [T, H, W, 3] array or [T, D] features. Only those last three
    take `fps`. The other options are those of `find`.
    """

    def __init__(
        self,
        video: VideoLike,
        *,
        fps: float | None = None,
        start: When | None = None,
        thorough: bool = False,
        fast: bool = False,
        region: Sequence[float] | None = None,
        model: StrPath | None = None,
        encoder: str | None = None,
        detector: str | None = None,
        speech_model: str | None = None,
        language: str | None = None,
    ) -> None:
        self._given, self._speech = given_start(start), speech_settings(speech_model, language)
        self._options, self._region = Options(thorough, fast), chosen_region(region)
        self.path = video_path(video, fps, encoder)
        check_exists(self.path)
        self._name = os.fspath(video) if isinstance(video, str | os.PathLike) else str(self.path)
        self._model, self._encoder = optional_path(model), encoder
        self._finder = cache(partial(load_finder, self._model, encoder, (self.path,), detector=detector))

    def __repr__(self) -> str:
        return f"Video({self._name!r})"

    @cached_property
    def duration(self) -> float:
        return footage_duration(self._sample(""))

    @cached_property
    def start(self) -> Start | None:
        """When the recording began, and how that is known."""
        return self._given or file_start(self.path)

    def find(
        self,
        sentence: str,
        *,
        said: bool = False,
        top: int | None = None,
        every: bool = False,
        boxes: bool = False,
        threshold: float = FOUND,
    ) -> Answer:
        """What `whenwhere.find` answers."""
        top, sentence = chosen_top(top, MAX_TOP if every else 5, boxes and not every), clean_sentence(sentence)
        options = chosen_options(threshold, self._options.thorough, self._options.fast, every)
        seen, words = parts_asked(sentence, said, boxes)
        heard = self.transcript() if words else None
        if said and not heard:
            raise InputError(f"{self._name} has neither subtitles nor sound, so nothing is said in it.")
        if heard and (said or heard.words):
            moments = self._spoken(heard, seen, words, top, boxes, options)
            answer = Answer(sentence, bool(moments) and moments[0].score >= threshold, moments)
        else:
            if words:
                log.warning(NO_SPEECH, self._name)
            answer = self._finder(boxes=boxes, options=options).answer(self._sample(sentence), top)
        return replace(answer, moments=tuple(stamped(moment, self.start) for moment in answer.moments))

    def _spoken(
        self, heard: Transcript, seen: str, words: str, top: int, boxes: bool, options: Options
    ) -> tuple[Moment, ...]:
        floor = options.threshold * options.every
        moments = said_in_video(self._name, heard, words, 1 + (MAX_TOP if seen else top), floor)
        if seen and moments:
            curve = self._curve(seen, replace(options, fast=True))
            moments = sorted((also_shown(moment, *curve) for moment in moments), key=lambda moment: -moment.score)
        moments = capped([moment for moment in moments if moment.score >= floor], top, options.every)
        if boxes:
            moments = [boxed_while_said(m, self._tubes().boxed(m, self._sample(seen))) for m in moments]
        return tuple(moments)

    def curve(self, sentence: str) -> Curve:
        """How well each step of the picture fits the sentence."""
        return self._curve(clean_sentence(sentence), self._options)

    def _curve(self, sentence: str, options: Options) -> Curve:
        finder = self._moments(options)
        question = Question([finder.corrected.encode_text(sentence)])
        footage = finder.footage(self.path, None, None, self._region)
        return Curve(footage.features.edges.copy(), finder.curve(footage, question, footage.features.duration))

    def features(self) -> VideoFeatures:
        """The encoder's `vectors` for every step, with the steps' `edges` and `middles` in seconds."""
        encoder = self._moments(self._options).encoder if self._model else pick_encoder(self._encoder, [self.path])
        return footage_features(self.path, None, encoder, self._region)

    def shots(self) -> list[Span]:
        """The (start, end) of each stretch between two cuts."""
        from whenwhere.store.video_features import video_structure

        duration, cuts = pictures_of(self.path).duration, video_structure(self.path).cut_times
        return list(pairwise(np.unique([0, *cuts, duration]).round(3).tolist()))

    def tracks(self, subject: str, start: float = 0, end: float | None = None) -> list[Moment]:
        """A tube for each instance of a subject, such as "a person", in order of appearance. Their scores are 1."""
        sample, duration = self._sample(clean_sentence(subject)), pictures_of(self.path).duration
        if not 0 <= start < (end := duration if end is None else min(end, duration)):
            raise InputError(f"Give a start before the end, within the video's {duration:.1f} s.")
        tubes = self._tubes().instances([Moment(self._name, start, end, 1.0)], replace(sample, segment=(start, end)))
        return [stamped(tube, self.start) for tube in tubes]

    def frames(self, seconds: Sequence[float] | np.ndarray | None = None) -> Iterator[Frame]:
        """The frames on show at these rising times, or all. Each has its `seconds` and [H, W, 3] RGB `pixels`."""
        return pictures_of(self.path).frames(seconds)

    def transcript(self) -> Transcript | None:
        """Its timed words, from subtitles or else transcribed. None if it has neither those nor sound."""
        return self._transcript

    @cached_property
    def _transcript(self) -> Transcript | None:
        return video_transcript(self.path, self._speech)

    def _sample(self, sentence: str) -> Sample:
        return Sample(self._name, sentence, self.path, region=self._region)

    def _moments(self, options: Options) -> MomentFinder:
        finder = self._finder(boxes=False, options=options)
        return finder if isinstance(finder, MomentFinder) else self._staged(finder).moments

    def _tubes(self) -> TubeFinder:
        return self._staged(self._finder(boxes=True, options=self._options))

    def _staged(self, finder: MomentFinder | TubeFinder | PixelFinder) -> TubeFinder:
        if not isinstance(finder, TubeFinder):
            raise InputError(f"{self._model} gives one tube for a whole video, and nothing else. Use preset default.")
        return finder
