"""Footage as the pipeline sees it: a video, a folder of frames or a feature file, with its features."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.features import VideoFeatures
from whenwhere.core.paths import is_features
from whenwhere.core.results import Region
from whenwhere.core.sample import Sample
from whenwhere.encoders.dual import load_encoder
from whenwhere.encoders.names import choose_encoder
from whenwhere.store.sparse_features import SparseVideo
from whenwhere.store.video_features import encode_video, step_times, video_duration


@dataclass(frozen=True, eq=False)
class Footage:
    """A video, or a window of one."""

    path: Path
    features: VideoFeatures
    has_pictures: bool
    """False for a feature file, and for a library's video that is offline."""
    region: Region | None = None
    sparse: SparseVideo | None = None
    is_window: bool = False

    def sample_times(self) -> np.ndarray:
        """[T], the time of the frame that each step's features are of, or NaN if they are interpolated."""
        if not self.sparse:
            return step_times(self.path, self.features.edges) if self.has_pictures else self.features.middles
        return self.sparse.plan.times[np.searchsorted(self.sparse.edges, self.features.middles) - 1]


def pick_encoder(asked: str | None, paths: Iterable[Path], fixed: dict[str, str | None] | None = None) -> str:
    """`--encoder`, or else what a model or library (`fixed`) or feature files say, or else the default."""
    claims = {"--encoder": asked, **(fixed or {})}
    for path in {path.parent: path for path in paths if is_features(path)}.values():
        from whenwhere.store.feature_files import UNNAMED, describe

        if (name := describe(path).encoder) != UNNAMED:
            claims[str(path)] = name
        elif not asked:
            claims[f"{path} (name its encoder in a features.json beside it, or with --encoder)"] = name
    return choose_encoder(claims)


def footage_features(path: Path, duration: float | None, encoder: str, region: Region | None = None) -> VideoFeatures:
    if is_features(path):
        if region:
            raise InputError(f"{path} holds features of whole frames. For a region, name the video itself.")
        from whenwhere.store.feature_files import read_features

        return read_features(path, duration, encoder)
    return encode_video(path, load_encoder(encoder), region)


def footage_duration(sample: Sample) -> float:
    return footage_features(sample.path, None, "").duration if is_features(sample.path) else video_duration(sample.path)
