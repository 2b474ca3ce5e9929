"""Sparse sampling of a video that is costly to decode, and dense sampling of the parts that a question needs."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from whenwhere.core.features import VideoFeatures, unit
from whenwhere.core.results import Region
from whenwhere.encoders.dual import Encoder
from whenwhere.store.video_features import changes_of, encode_frames, encode_series, remember, video_duration
from whenwhere.video.keyframes import KeyframePlan, plan_keyframes
from whenwhere.video.reader import open_video
from whenwhere.video.structure import CUT_DIFFERENCE, SECONDS_PER_STEP, find_boundaries, find_cuts

_REFINE_SECONDS = 1.25
"""Decoded on either side of an end: a step, and the few frames that a cut is compared with."""
_PROBE_FRAMES, _CONTEXT_FRAMES = (8, 4), 2
"""Before and after the largest packet, which B-frames can make a few frames late; and a cut's least neighbours."""
_SAME_VIEW, _OTHER_VIEW = 0.1, 0.2
"""Cosine distances between samples. In the training reels, 95% of cuts lie beyond the first, and 75% the second."""
_STEADY_MOTION = 0.02
"""There is no rest near an edge if this share of the picture moves between all the samples around it."""
_BLOCK = 1024


class SparseVideo:
    """Steps that are not sampled are interpolated from their neighbours in the same shot."""

    def __init__(self, path: Path, encoder: Encoder, region: Region | None, plan: KeyframePlan) -> None:
        self.path, self.encoder, self.region, self.plan = path, encoder, region, plan
        self.edges, self.sampled = np.append(plan.starts, video_duration(path)), np.flatnonzero(np.isfinite(plan.times))

    @classmethod
    def open(cls, path: Path, encoder: Encoder, region: Region | None = None) -> SparseVideo | None:
        """None if the video is to be sampled densely."""

        def plan() -> np.ndarray:
            video = open_video(path)
            if not video.packets or not video.is_costly:
                return np.zeros(0)
            return np.array(plan_keyframes(video.packets, video.duration), np.float64)

        planned = remember(path, "keyframe plan", plan)
        return cls(path, encoder, region, KeyframePlan(*planned[:2], *planned[2:] > 0)) if planned.size else None

    def features(self) -> VideoFeatures:
        seen, shot = self.sampled, self.plan.after_cut.cumsum()
        vectors, changes = encode_series(self.path, self.encoder, self.region, "keyframes", self.plan.times[seen])
        filled = np.empty((len(shot), vectors.shape[1]), np.float16)
        for steps in np.array_split(np.arange(len(shot)), 1 + len(shot) // _BLOCK):
            after = np.searchsorted(seen, steps).clip(max=len(seen) - 1)
            before = (np.searchsorted(seen, steps, "right") - 1).clip(min=0)
            share = (steps - seen[before]) / (seen[after] - seen[before]).clip(min=1)
            share = np.where(shot[seen[after]] != shot[steps], 0, np.where(shot[seen[before]] != shot[steps], 1, share))
            filled[steps] = unit(vectors[before] * (1 - share[:, None]) + vectors[after] * share[:, None])
        following = np.searchsorted(seen, np.arange(len(shot))).clip(max=len(seen) - 1)
        distances = np.append(1, 1 - np.einsum("td,td->t", vectors[1:], vectors[:-1], dtype=float))
        is_new_view = (distances > _SAME_VIEW) & (changes[:, 0] > CUT_DIFFERENCE)
        is_cut = self.plan.is_exact | (self.plan.after_cut & is_new_view[following])
        motion = np.where(is_cut[seen], np.roll(changes[:, 1], -1), changes[:, 1])  # Not from across a cut.
        structure = np.column_stack([is_cut, motion[following]]).astype(np.float32)
        return VideoFeatures(filled, self.edges, self.encoder.name, structure)

    def unseen_at(self, seconds: Iterable[float]) -> set[int]:
        """The steps, from one sample to the next, among which these ends of moments are still uncertain."""
        bounds, steps = np.union1d(self.sampled, [-1, len(self.edges) - 1]), set[int]()
        for edge in (int(np.abs(self.edges - time).argmin()) for time in seconds):
            if 0 < edge < len(self.edges) - 1 and not self.plan.after_cut[edge]:
                after = np.searchsorted(bounds, edge)
                steps.update(range(bounds[after - 1] + 1, bounds[after]))
        return steps

    def with_steps(self, features: VideoFeatures, steps: set[int]) -> VideoFeatures:
        """The features, which may be of part of the video, with these steps sampled.

        A spike can come late. So a cut moves back a step if the step before it turns out to have the view after it.
        """
        offset, vectors = np.searchsorted(self.edges, features.edges[0]), np.array(features.vectors)
        if inside := sorted(step - offset for step in steps if 0 <= step - offset < len(vectors)):
            vectors[inside] = encode_frames(self.path, self.encoder, self.region, features.middles[inside])
        if features.structure is None:
            return replace(features, vectors=vectors)
        structure = np.array(features.structure)
        for step in inside:
            if 0 < step < len(vectors) - 1 and structure[step + 1, 0] and not self.plan.is_exact[offset + step + 1]:
                before, own, after = unit(vectors[step - 1 : step + 2])
                if 1 - own @ after < _SAME_VIEW < 1 - own @ before:
                    structure[step : step + 2, 0] = 1, 0
        return replace(features, vectors=vectors, structure=structure)

    def exact_time(self, features: VideoFeatures, seconds: float) -> float:
        """The cut, or else the start or end of motion, within a step of an edge. With neither, the edge itself.

        Nothing is decoded where the `features` around the edge show one view in steady motion.
        """
        edge = int(np.abs(self.edges - seconds).argmin())
        if not 0 < edge < len(self.edges) - 1 or self.plan.is_exact[edge]:
            return seconds
        first, last = np.searchsorted(self.plan.times[self.sampled], seconds + np.array([-1, 1]) * SECONDS_PER_STEP)
        around = self.sampled[max(0, first - 1) : last + 1] - np.searchsorted(self.edges, features.edges[0])
        change, may_rest = 1.0, True
        if len(around) > 1 and around[0] >= 0 and around[-1] < len(features.vectors) and features.structure is not None:
            vectors = unit(features.vectors[around])
            change = 1 if self.plan.after_cut[edge] else float(1 - (vectors[1:] * vectors[:-1]).sum(axis=1).min())
            may_rest = bool(features.structure[around[0] : around[-1] + 2, 1].min() < _STEADY_MOTION)

        def boundary() -> np.ndarray:
            probed = _probed_cut(self.path, seconds) if change > _SAME_VIEW else []
            is_worthwhile = not probed and (may_rest or change > _OTHER_VIEW)
            return np.array([*probed, *(_boundaries(self.path, seconds) if is_worthwhile else []), seconds])

        return float(remember(self.path, f"boundary/{seconds:.6f}/{change:.3f}/{may_rest}", boundary)[0])


def _probed_cut(path: Path, seconds: float) -> list[float]:
    """Any plain cut among the few frames up to the largest packet nearby, which is where a cut usually is."""
    video = open_video(path)
    assert video.packets
    reach = video.shown_in(seconds - SECONDS_PER_STEP, seconds + SECONDS_PER_STEP)
    largest = reach.start + int((video.packets.sizes[reach] * ~video.packets.is_key[reach]).argmax())
    frames = slice(max(0, largest - _PROBE_FRAMES[0]), largest + _PROBE_FRAMES[1])
    differences, inner = changes_of(path, frames)[:, 0], slice(_CONTEXT_FRAMES + 1, -_CONTEXT_FRAMES)
    cuts = np.intersect1d(find_cuts(differences, video.rate), np.arange(len(differences))[inner])
    return _nearest_first(video.times[frames][cuts[differences[cuts] > CUT_DIFFERENCE]], seconds)


def _boundaries(path: Path, seconds: float) -> list[float]:
    """The cuts nearby, and then the starts and ends of motion, from every frame."""
    video = open_video(path)
    frames = video.shown_in(seconds - _REFINE_SECONDS, seconds + _REFINE_SECONDS)
    cuts, rests, _ = find_boundaries(times := video.times[frames], changes_of(path, frames), video.rate)
    return _nearest_first(times[cuts], seconds) + _nearest_first(times[rests], seconds)


def _nearest_first(times: np.ndarray, seconds: float) -> list[float]:
    return sorted(times[np.abs(times - seconds) <= SECONDS_PER_STEP].tolist(), key=lambda time: abs(time - seconds))
