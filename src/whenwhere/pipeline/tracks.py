"""The tracks of every thing of one kind in a stretch of video. No other word of the sentence shapes them. Cached."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from whenwhere.core.boxes import box_iou, centred, corners
from whenwhere.core.cache import Cache
from whenwhere.core.features import unit
from whenwhere.core.results import Region
from whenwhere.encoders.detector import Detector
from whenwhere.models.tube.linking import shot_numbers
from whenwhere.models.tube.motion import CALM_SHARE, PICTURE, busiest_windows, inside, measure_motion
from whenwhere.models.tube.prior import Tracking
from whenwhere.models.tube.tracking import associate, centred_in, describe, detections_of_kind
from whenwhere.store.close_looks import detect, encode_windows
from whenwhere.video.reader import open_video

_VERSION = 5
"""Part of the cache key. Raise it when the code that makes tracks changes."""
_CHUNK_FRAMES = 240  # A frame's regions take a third of a megabyte, so a long shot is read in parts.
_CALM_STRIDE, _BRIEF_FRAMES = 4, 32
"""While a longer shot is calm or steady, the detector sees one frame in four, and tracks are interpolated between."""
_STEADY_IOU, _STEADY_SHARE = 0.8, 0.02  # The least overlap of a box with its place a second on, and the most motion.
_PROBE_STRIDE = 4
_AT_EDGE = 0.02  # Of a window. A box this near its edge is probably cut off by it.


def find_tracks(
    path: Path,
    detector: Detector,
    kind: np.ndarray,
    times: np.ndarray,
    cuts: np.ndarray,
    region: Region | None,
    tracking: Tracking,
) -> Iterator[list[np.ndarray]]:
    """For each shot, the detections of each track of the [S, D] `kind` that enters the region."""
    cache, changes = Cache(), 1 + np.flatnonzero(np.diff(shot_numbers(times, cuts)))
    key = f"{cache.fingerprint(path)}/tracks/{_VERSION}/{detector.identity}/{kind.tobytes().hex()}/{region}/{tracking}"
    for first, last in pairwise([0, *changes.tolist(), len(times)]):
        own = times[first:last]
        linked = cache.remember(
            f"{key}/{own.round(3).tolist()}", partial(_track_shot, path, detector, kind, own, region, tracking)
        )
        linked["frame"] += first
        linked = linked[np.argsort(linked["track"], kind="stable")]
        tracks = np.split(linked, 1 + np.flatnonzero(np.diff(linked["track"])))
        entering = [track for track in tracks if centred_in(track["box"], region).any()]
        yield [track for track in entering if len(track) > 1] or entering


def each_frame(path: Path, detector: Detector, times: np.ndarray) -> Iterator[np.ndarray]:
    """The packed regions at each of these times, which may repeat. Few are in memory at once."""
    for first in range(0, len(times), _CHUNK_FRAMES):
        distinct, places = np.unique(times[first : first + _CHUNK_FRAMES], return_inverse=True)
        yield from detect(path, detector, distinct)[places]


def background_of(packed: np.ndarray, boxes: list[np.ndarray]) -> np.ndarray:
    """[D], the mean embedding of a frame's regions that are centred in none of the boxes, or else of them all."""
    own = corners(packed[:, -4:].astype(np.float32))
    outside = ~np.any([centred_in(own, tuple(box)) for box in boxes] or [np.zeros(len(own), bool)], axis=0)
    return unit(packed[outside | ~outside.any(), :-6].mean(axis=0, dtype=np.float32))


def _track_shot(
    path: Path, detector: Detector, kind: np.ndarray, times: np.ndarray, region: Region | None, tracking: Tracking
) -> np.ndarray:
    frames: list[np.ndarray] = []
    camera, video = np.zeros(2), open_video(path)
    for part in np.array_split(times, -(-len(times) // _CHUNK_FRAMES)):
        pictures = np.stack([frame.pixels for frame in video.frames(part, PICTURE)])
        motion = measure_motion(pictures)
        is_between = (np.arange(len(part)) % _CALM_STRIDE > 0) & (len(times) > _BRIEF_FRAMES)
        may_skip = motion.is_calm & is_between
        packed, detected = _detect(path, detector, kind, part, ~is_between, tracking)
        unsettled = is_between & ~may_skip & ~_is_steady(detected, motion.change, tracking)
        more = _detect(path, detector, kind, part, unsettled, tracking)
        packed, detected = packed | more[0], detected | more[1]
        sure = [(d["logit"][centred_in(d["box"], region)] > tracking.sure_logit).any() for d in detected.values()]
        if np.mean(sure) < tracking.closer_below:
            busy, windows = busiest_windows(motion.change, video.size, region, tracking.closer_side)
            waiting = {index: window for index, window in zip(busy, windows, strict=True) if not may_skip[index]}
            _look_closer(path, detector, kind, part, waiting, packed, detected, tracking)
        found = [detected.get(index, detected[0][:0]) for index in range(len(part))]
        for one, picture, change, slid in zip(found, pictures, motion.change, motion.camera, strict=True):
            describe(one, picture, change, camera + slid)
        frames, camera = frames + found, camera + motion.camera[-1]
    return associate(frames, times, region, tracking)


def _detect(
    path: Path, detector: Detector, kind: np.ndarray, times: np.ndarray, wanted: np.ndarray, tracking: Tracking
) -> tuple[dict[int, np.ndarray], dict[int, np.ndarray]]:
    """By index, the packed regions of the `wanted` frames, and their detections of the kind."""
    if not wanted.any():
        return {}, {}
    regions = _recentred(detect(path, detector, times[wanted]), tracking)
    packed = dict(zip(np.flatnonzero(wanted).tolist(), regions, strict=True))
    return packed, {index: detections_of_kind(own, kind, tracking) for index, own in packed.items()}


def _is_steady(detected: dict[int, np.ndarray], change: np.ndarray, tracking: Tracking) -> np.ndarray:
    """[T], whether a frame lies between two on which the same things are in place, and little moves but within them."""
    is_steady = np.zeros(len(change), bool)
    for first, last in (pair for pair in pairwise(detected) if pair[1] > pair[0] + 1):
        best = max(detected[index]["logit"].max(initial=-np.inf) for index in (first, last))
        least = min(tracking.sure_logit, best)
        ends = [(detected[own], detected[other]) for own, other in [(first, last), (last, first)]]
        ends = [(own["box"][own["logit"] >= least], other["box"]) for own, other in ends]
        stays = [box_iou(boxes[:, None], other).max(axis=1, initial=0) > _STEADY_IOU for boxes, other in ends]
        outside = np.moveaxis(change[first + 1 : last] > 0, 0, -1).copy()
        if np.concatenate(stays).all() and outside.mean(axis=(0, 1)).max(initial=0) < _STEADY_SHARE:
            for box in np.concatenate([boxes for boxes, _ in ends]):
                inside(outside, box)[:] = False
            is_steady[first + 1 : last] = outside.mean(axis=(0, 1)).max(initial=0) < CALM_SHARE
    return is_steady


def _look_closer(
    path: Path,
    detector: Detector,
    kind: np.ndarray,
    times: np.ndarray,
    windows: dict[int, np.ndarray],
    packed: dict[int, np.ndarray],
    detected: dict[int, np.ndarray],
    tracking: Tracking,
) -> None:
    """Add to each frame's `detected` what its window shows: for a few frames, and then beside those where it helped."""
    chosen = list(windows)[::_PROBE_STRIDE]
    while chosen:
        own, helped = np.array([windows.pop(index) for index in chosen]), []
        crops = _recentred(encode_windows(path, detector, times[chosen], own), tracking)
        for index, window, closer in zip(chosen, own, crops, strict=True):
            whole = index if index in packed else index - index % _CALM_STRIDE
            regions = packed[whole], np.vstack([packed[whole], _in_frame(closer, window)])
            plain, both = (detections_of_kind(own, kind, tracking) for own in regions)
            if both["logit"].max(initial=-np.inf) > plain["logit"].max(initial=-np.inf):
                helped.append(index)
            if index in packed or index in helped:
                detected[index] = both
        chosen = [index for index in windows if any(abs(index - near) < _PROBE_STRIDE for near in helped)]


def _recentred(packed: np.ndarray, tracking: Tracking) -> np.ndarray:
    packed[..., -4:-2] -= tracking.box_offset
    return packed


def _in_frame(packed: np.ndarray, window: np.ndarray) -> np.ndarray:
    """A window's packed regions as the whole frame's, less those that the window cuts off."""
    boxes, size = corners(packed[:, -4:].astype(np.float32)), np.tile(window[2:] - window[:2], 2)
    is_inner_edge = (window > 1e-6) & (window < 1 - 1e-6)
    whole = ~((np.abs(boxes - 0.5) > 0.5 - _AT_EDGE) & is_inner_edge).any(axis=1)
    return np.column_stack([packed[:, :-4], centred(boxes * size + np.tile(window[:2], 2))])[whole].astype(np.float16)
