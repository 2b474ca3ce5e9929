"""Rows as examples for the moment network."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, groupby, islice
from pathlib import Path
from typing import Any

import numpy as np

from whenwhere.core.features import VideoFeatures
from whenwhere.core.progress import track
from whenwhere.core.sample import Sample
from whenwhere.core.spans import Span, span_iou
from whenwhere.models.moment.inputs import Clip, TokenFeatures
from whenwhere.pipeline.moments import MomentFinder


@dataclass(frozen=True, eq=False)
class MomentExample:
    video: Path
    clip: Clip
    phrase: Any
    """The network's kind of `TokenFeatures`."""
    windows: tuple[Span, ...] = ()
    absent: bool = False
    """The windows are known not to show the sentence."""

    def ious(self, spans: np.ndarray) -> np.ndarray:
        """[N], how well each of [N, 2] spans fits a true window."""
        return span_iou(spans[:, None], self.windows).max(axis=1)


class MomentInputs(ABC):
    """How one kind of model takes videos and sentences."""

    finder: MomentFinder

    @abstractmethod
    def clips(self, features: VideoFeatures, path: Path) -> list[Clip]:
        """Clips that tile the video."""

    @abstractmethod
    def crop(self, features: VideoFeatures, whole: list[Clip], sentence: str, spans: Sequence[Span]) -> Clip:
        """The one clip on which a row trains, given the video's `clips`."""

    @abstractmethod
    def tokens(self, sentence: str) -> TokenFeatures: ...


def paired_examples(inputs: MomentInputs, samples: Sequence[Sample]) -> list[MomentExample]:
    """One example a row."""
    examples = []
    rows = track(samples, "Preparing rows", len(samples))
    for footage, group in groupby(rows, lambda row: (row.path, row.duration, None if row.absent else row.segment)):
        features = inputs.finder.features(*footage)
        whole = inputs.clips(features, footage[0])
        for row in group:
            spans = (row.segment or (0, features.duration),) if row.absent else row.windows
            clip = inputs.crop(features, whole, row.query, spans)
            examples.append(MomentExample(row.path, clip, inputs.tokens(row.query), spans, row.absent))
    return examples


def unpaired_examples(
    inputs: MomentInputs, videos: dict[Path, float | None], sentences: Sequence[str]
) -> list[MomentExample]:
    """Every clip of every video and every sentence, joined in an order that means nothing."""
    listed = track(videos, "Preparing footage", len(videos))
    clips = [(path, clip) for path in listed for clip in inputs.clips(inputs.finder.features(path, videos[path]), path)]
    phrases = [inputs.tokens(sentence) for sentence in track(sentences, "Reading sentences", len(sentences))]
    joined: Iterator[tuple[tuple[Path, Clip], TokenFeatures]] = zip(cycle(clips), cycle(phrases))
    return [MomentExample(*video, phrase) for video, phrase in islice(joined, max(len(clips), len(phrases)))]
