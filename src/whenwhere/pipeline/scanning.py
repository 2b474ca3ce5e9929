"""Every bout of each of several sentences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whenwhere.core.features import VideoFeatures
from whenwhere.models.moment.bouts import segment
from whenwhere.models.moment.proposal import sigmoid
from whenwhere.pipeline.moments import MomentFinder


class Bout(NamedTuple):
    video: str
    query: str
    start: float
    end: float
    score: float


class Tally(NamedTuple):
    """A bout is counted in the hour in which it starts, and its seconds in the hours in which they fall."""

    video: str
    hour: int | None
    """From 0, on the video's own clock. None is the whole video."""
    query: str
    bouts: int
    seconds: float
    bouts_per_hour: float
    seconds_per_hour: float


@dataclass(frozen=True)
class Scan:
    sentences: list[str]
    durations: dict[str, float]
    """Of each video scanned."""
    bouts: list[Bout]

    def tallies(self, hourly: bool = False) -> Iterator[Tally]:
        """One for each video and sentence, or with `hourly` for each hour of them, even with no bouts."""
        spans: dict[tuple[str, str], list[tuple[float, float]]] = {}
        for bout in self.bouts:
            spans.setdefault((bout.video, bout.query), []).append((bout.start, bout.end))
        for video, duration in self.durations.items():
            for hour in range(int(np.ceil(duration / 3600))) if hourly else [None]:
                start, end = (0, duration) if hour is None else (3600 * hour, min(duration, 3600 * (hour + 1)))
                for query in self.sentences:
                    own = np.reshape(spans.get((video, query), []), (-1, 2))
                    count = int(((own[:, 0] >= start) & (own[:, 0] < end)).sum())
                    seconds, scale = float(np.diff(own.clip(start, end)).sum()), 3600 / (end - start)
                    yield Tally(
                        video, hour, query, count, round(seconds, 3), round(count * scale, 2), round(seconds * scale, 1)
                    )


def scan_videos(
    videos: Iterable[tuple[str, VideoFeatures]], finder: MomentFinder, sentences: Sequence[str], none: Sequence[str]
) -> Scan:
    """Each step goes to one sentence, or to none: when no sentence has even odds, or one of `none` fits better."""
    questions = {sentence: finder.corrected.encode_text(sentence) for sentence in [*sentences, *none]}
    scan = Scan(list(sentences), {}, [])
    for video, features in videos:
        scan.durations[video] = features.duration
        odds = np.stack([finder.corrected.step_odds(features, asked) for asked in questions.values()], axis=1)
        nothing = odds[:, len(sentences) :].max(axis=1, initial=0)
        for state, first, last in segment(np.column_stack([odds[:, : len(sentences)], nothing])):
            if state < len(sentences):
                start, end = features.edges[[first, last]].round(3).tolist()
                score = round(float(sigmoid(odds[first:last, state].mean())), 4)
                scan.bouts.append(Bout(video, sentences[state], start, end, score))
    return scan
