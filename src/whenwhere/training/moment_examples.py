"""Rows as examples for the moment network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle, groupby, islice, pairwise
from pathlib import Path

import numpy as np

from whenwhere.core.features import VideoFeatures
from whenwhere.core.progress import track
from whenwhere.core.sample import Sample
from whenwhere.core.spans import Span, span_iou
from whenwhere.models.moment.inputs import WINDOW_STEPS, Clip, TokenFeatures, windows
from whenwhere.models.moment.prior import Prior
from whenwhere.models.moment.proposals import Proposals
from whenwhere.pipeline.moments import MomentFinder

_LONGEST_CROP = 4 * WINDOW_STEPS


@dataclass(frozen=True, eq=False)
class MomentExample:
    video: Path
    clip: Clip
    phrase: TokenFeatures
    windows: tuple[Span, ...] = ()
    absent: bool = False
    """The windows are known not to show the sentence."""

    def outline(self, finder: MomentFinder) -> Proposals:
        return _outline(self.clip, finder)

    def ious(self, spans: np.ndarray) -> np.ndarray:
        """[N], how well each of [N, 2] spans fits a true window."""
        return span_iou(spans[:, None], self.windows).max(axis=1)


@lru_cache(maxsize=4)
def _outline(clip: Clip, finder: MomentFinder) -> Proposals:
    return finder.outline(VideoFeatures(clip.vectors, clip.edges, finder.encoder))


def paired_examples(finder: MomentFinder, samples: Sequence[Sample]) -> list[MomentExample]:
    """One example a row. A long video is cropped around the row's moment or, with no label, the prior's."""
    examples = []
    rows = track(samples, "Preparing rows", len(samples))
    for footage, group in groupby(
        rows, lambda sample: (sample.path, sample.duration, None if sample.absent else sample.segment)
    ):
        features = finder.features(*footage)
        whole = _clips(finder, features, footage[0])
        outline = finder.outline(features) if len(whole) > 1 else None
        for sample in group:
            phrase, clip = finder.phrase(sample.query), whole[0]
            spans = (sample.segment or (0, features.duration),) if sample.absent else sample.windows
            if outline:
                span = spans[0] if spans else outline.seconds()[Prior(outline, phrase.vector).logits.argmax()]
                clip = Clip.seen_by_prior(outline, *_crop(outline.edges, span, sample.query))
            examples.append(MomentExample(sample.path, clip, phrase, spans, sample.absent))
    return examples


def unpaired_examples(
    finder: MomentFinder, videos: dict[Path, float | None], sentences: Sequence[str]
) -> list[MomentExample]:
    """Every window of every video and every sentence, joined in an order that means nothing."""
    listed = track(videos, "Preparing footage", len(videos))
    clips = [(path, clip) for path in listed for clip in _clips(finder, finder.features(path, videos[path]), path)]
    phrases = [finder.phrase(sentence) for sentence in track(sentences, "Reading sentences", len(sentences))]
    joined: Iterator[tuple[tuple[Path, Clip], TokenFeatures]] = zip(cycle(clips), cycle(phrases))
    return [MomentExample(*video, phrase) for video, phrase in islice(joined, max(len(clips), len(phrases)))]


def _clips(finder: MomentFinder, features: VideoFeatures, path: Path) -> list[Clip]:
    if not finder.uses_prior:
        assert finder.model
        return [finder.model.whole_clip(features, path)]
    outline = finder.outline(features)
    return [Clip.seen_by_prior(outline, first, last) for first, last in pairwise(windows(len(outline)))]


def _crop(edges: np.ndarray, span: Sequence[float], query: str) -> tuple[int, int]:
    """Steps around the span, which falls anywhere among them so that its position teaches nothing."""
    steps = len(edges) - 1
    first, last = np.searchsorted(edges, span).clip(0, steps).tolist()
    length = min(steps, _LONGEST_CROP, max(WINDOW_STEPS, 3 * (last - first) // 2))
    slack = max(0, length - (last - first) - 1)
    start = first - 1 - np.random.default_rng([first, *query.encode()]).integers(slack + 1)
    start = int(np.clip(start, 0, steps - length))
    return start, start + length
