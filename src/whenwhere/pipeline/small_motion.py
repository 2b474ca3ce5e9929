"""A closer look at small things that move in a still scene, which an embedding of the whole frame misses. Ours."""

import logging
from pathlib import Path

import numpy as np

from whenwhere.core.boxes import squares_around
from whenwhere.core.spans import true_runs
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.models.moment.temporal_map import TemporalMap
from whenwhere.models.tube.motion import PICTURE
from whenwhere.pipeline.fixed_camera import EMPTY_ODDS
from whenwhere.pipeline.footage import Footage
from whenwhere.pipeline.second_stage import RERANKER, counting_budget
from whenwhere.store.close_looks import encode_windows
from whenwhere.store.video_features import cached_frames
from whenwhere.video.reader import open_video
from whenwhere.video.structure import STILL_SHARE

log = logging.getLogger(__name__)

_SMALL_SHARE = 0.04
"""Of the picture. The whole frame shows anything that moves more than this."""
_CHANGED = 0.3
"""A pixel belongs to the thing if it differs from the empty scene by this share of the largest difference."""
_CONTEXT, _LEAST_SIDE = 1.5, 0.08
"""A crop's side over that of what moved, and the least that is, as a share of the frame."""
_CONTEXT_ODDS = 1.0
"""What the rest of the frame may add to a crop's log-odds."""


class SmallMotion:
    """Each burst of small motion in a fixed camera's take, cropped, and the same crop of the scene at rest."""

    def __init__(self, footage: Footage, video: TemporalMap, take: slice) -> None:
        motion, times = video.motion[take], footage.sample_times()[take]
        is_sampled, is_moving = np.isfinite(times), motion >= STILL_SHARE
        at_rest = np.flatnonzero(is_sampled & ~is_moving)
        runs = true_runs(is_moving & bool(len(at_rest)))
        # The step after a thing has gone shows a little motion, which is its going.
        whole = [slice(a, b - (b - a > 1 and motion[b - 1] < motion[b - 2] / 2)) for a, b in runs]
        bursts = [run for run in whole if motion[run].max() < _SMALL_SHARE and is_sampled[run].any()]
        if len(bursts) > (most := counting_budget([video]) // 2):
            log.info("Only the %d largest of %d small movements are looked at closely.", most, len(bursts))
        self.bursts = sorted(bursts, key=lambda burst: -motion[burst].sum())[:most]
        if self.bursts:
            peaks = [burst.start + np.argmax(motion[burst] * is_sampled[burst]) for burst in self.bursts]
            self.rests = at_rest[(np.searchsorted(at_rest, peaks) - 1).clip(min=0)]
            pairs = times[np.stack([peaks, self.rests])]
            windows = np.tile(_windows(footage.path, pairs), (2, 1))
            self.crops = encode_windows(footage.path, load_encoder(RERANKER), pairs.ravel(), windows)

    def revised(self, whole: np.ndarray, query: QueryEmbedding) -> np.ndarray:
        """The take's [T] log-odds by its `whole` frames, once the crops are put to a query of the second stage.

        A crop must also beat its own empty scene. It is all that has changed, so a whole frame that rises far above
        both it and the scene at rest has mistaken the thing, as a distant cat for a dog.
        """
        odds = whole.copy()
        if self.bursts:
            moving, empty = query.log_odds(self.crops).reshape(2, -1)
            cropped = np.minimum(moving, moving - empty + EMPTY_ODDS)
            for burst, rest, own in zip(self.bursts, self.rests, cropped, strict=True):
                odds[burst] = whole[burst].clip(own, max(own + _CONTEXT_ODDS, whole[rest]))
        return odds


def _windows(path: Path, pairs: np.ndarray) -> np.ndarray:
    """[N, 4], around what differs between the frames at each of [2, N] times."""
    times, places = np.unique(pairs, return_inverse=True)
    chunks = {f"pictures/{PICTURE}/{time:.6f}": np.array([time]) for time in times}
    moving, empty = cached_frames(path, chunks, PICTURE, iter).astype(np.int16)[places.reshape(pairs.shape)]
    boxes = []
    for change in np.abs(moving - empty).sum(axis=-1):
        points = (np.argwhere(change >= _CHANGED * change.max())[:, ::-1] + 0.5) / PICTURE
        low, high = np.percentile(points, [2, 98], axis=0)
        slack = (_LEAST_SIDE - (high - low)).clip(min=0) / 2
        boxes.append([*low - slack, *high + slack])
    return squares_around(np.array(boxes), open_video(path).size, _CONTEXT)
