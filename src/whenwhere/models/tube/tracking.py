"""Tracking by detection: every thing of one kind in a shot, whatever else the sentence says. This is ours.

Association is online and in two rounds, as in ByteTrack (Zhang et al., 2022): sure detections are matched first, and
only they start tracks, while unsure ones may carry a track on.
"""

from dataclasses import dataclass, field

import numpy as np

from whenwhere.core.boxes import area, box_iou, centred, corners, intersection
from whenwhere.core.results import Region
from whenwhere.encoders.detector import Regions
from whenwhere.models.tube.motion import inside
from whenwhere.models.tube.prior import MIN_SIDE, Tracking

_BANDS = 4  # A colour signature is the mean colour of this many bands of the box, from top to bottom.
_MEMORY = 0.5  # The share of a track's velocity and look that each new detection leaves as it was.


def detection_type(width: int) -> np.dtype:
    """One detection of the kind. `place` is its box as (cx, cy, w, h), with the camera's motion taken out."""
    numbers = [("box", 4), ("place", 4), ("colour", 3 * _BANDS), ("logit", ()), ("activity", ())]
    fields = [(name, np.float32, shape) for name, shape in numbers]
    return np.dtype([("track", np.int32), ("frame", np.int32), *fields, ("region", np.float16, width)])


def detections_of_kind(packed: np.ndarray, kind: np.ndarray, tracking: Tracking) -> np.ndarray:
    """Of a frame's packed regions, the distinct ones that best fit any of [S, D] phrases, best first."""
    regions = Regions.unpack(packed)
    logits = regions.logits(kind).max(axis=1)
    pool = np.argsort(-logits, kind="stable")[: tracking.pool]
    overlap = box_iou(regions.boxes[pool, None], regions.boxes[pool]) > tracking.nms_iou
    shared, areas = intersection(regions.boxes[pool, None], regions.boxes[pool]), area(regions.boxes[pool])
    nested = shared > tracking.nested_share * np.minimum(areas[:, None], areas)
    overlap |= nested & (logits[pool, None] - logits[pool] > tracking.nested_logits)
    kept = area(regions.boxes[pool]) > 0
    for index, suppressed in enumerate(np.triu(overlap, 1)):
        kept &= ~(suppressed & kept[index])
    best, found = pool[kept], np.zeros(kept.sum(), detection_type(packed.shape[1]))
    found["box"], found["logit"], found["region"] = regions.boxes[best], logits[best], packed[best]
    return found


def centred_in(boxes: np.ndarray, region: Region | None) -> np.ndarray:
    """[N], whether the centre of each box is in the region, if there is one."""
    centres, (x1, y1, x2, y2) = centred(boxes)[:, :2], region or (0, 0, 1, 1)
    return np.asarray(((centres >= (x1, y1)) & (centres <= (x2, y2))).all(axis=1))


def describe(found: np.ndarray, picture: np.ndarray, change: np.ndarray, camera: np.ndarray) -> None:
    """Give one frame's detections their `place`, `colour` and `activity`, from its picture and `Motion`."""
    boxes = centred(found["box"])
    found["place"] = boxes - np.append(camera, [0, 0])
    for one, core, reach in zip(
        found, corners(boxes * [1, 1, 0.5, 0.9]), corners(boxes * [1, 1, 1.3, 1.1]), strict=True
    ):
        rows = inside(picture, core).mean(axis=1).repeat(_BANDS, axis=0)
        one["colour"] = rows.reshape(_BANDS, -1, 3).mean(axis=1).ravel() / 255
        one["activity"] = inside(change, reach).mean()


@dataclass
class _Live:
    """A track that may still go on."""

    number: int
    seconds: float
    place: np.ndarray
    centre: np.ndarray
    """In the frame."""
    colour: np.ndarray
    logit: float
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    hits: int = 1

    def update(self, one: np.void, seconds: float, is_sure: bool) -> None:
        measured = (one["place"] - self.place)[:2] / (seconds - self.seconds)
        self.velocity = measured + _MEMORY * (self.hits > 1) * (self.velocity - measured)
        self.colour = one["colour"] + _MEMORY * (self.colour - one["colour"])
        self.logit += (1 - _MEMORY) * is_sure * (one["logit"] - self.logit)
        self.seconds, self.place, self.hits = seconds, one["place"], self.hits + 1
        self.centre = centred(one["box"])[:2]


def associate(frames: list[np.ndarray], times: np.ndarray, region: Region | None, tracking: Tracking) -> np.ndarray:
    """From the detections of each frame of a shot, those that belong to a track, with its number, in time order."""
    best = [found["logit"][centred_in(found["box"], region)].max(initial=-np.inf) for found in frames]
    sure = min(tracking.sure_logit, max(best) - tracking.start_logits)
    live: list[_Live] = []
    count, linked = 0, []
    for index, (found, seconds) in enumerate(zip(frames, times, strict=True)):
        oldest = min(seconds - tracking.gap_seconds, times[max(0, index - 1)])
        live = [track for track in live if track.seconds >= oldest]
        found = found[found["logit"] >= sure - tracking.carry_logits]
        found["frame"], found["track"] = index, -1
        costs = _costs(live, found, seconds, tracking)
        for eligible in (found["logit"] >= sure, found["logit"] < sure):
            while (open_costs := np.where(eligible, costs, np.inf)).min(initial=np.inf) < tracking.max_cost:
                row, column = np.unravel_index(open_costs.argmin(), costs.shape)
                costs[row], costs[:, column], found["track"][column] = np.inf, np.inf, live[row].number
                live[row].update(found[column], seconds, found["logit"][column] >= sure)
        for one in (one for one in found if one["track"] < 0 and one["logit"] >= sure):
            live.append(_Live(count, seconds, one["place"], centred(one["box"])[:2], one["colour"], one["logit"]))
            one["track"], count = count, count + 1
        linked.append(found[found["track"] >= 0])
    return np.concatenate(linked)


def _costs(live: list[_Live], found: np.ndarray, seconds: float, tracking: Tracking) -> np.ndarray:
    """[tracks, detections]. A track goes on at a constant velocity, or keeps its place in the frame."""
    costs = np.empty((len(live), len(found)))
    for row, track in zip(costs, live, strict=True):
        elapsed, (centres, sides) = seconds - track.seconds, np.split(found["place"], 2, axis=1)
        size = np.sqrt(((sides + track.place[2:]) / 2).prod(axis=1)) + MIN_SIDE
        error = np.linalg.norm(centres - track.place[:2] - elapsed * track.velocity, axis=1) / size
        followed = np.linalg.norm(centred(found["box"])[:, :2] - track.centre, axis=1) / size + tracking.followed_cost
        resized = np.abs(np.log((sides + MIN_SIDE) / (track.place[2:] + MIN_SIDE))).sum(axis=1)
        row[:] = (
            np.minimum(error, followed) * (1 if track.hits > 1 else tracking.first_step_share)
            + tracking.resize_cost * resized
            + tracking.colour_cost * np.abs(found["colour"] - track.colour).mean(axis=1)
            + tracking.fading_cost * (track.logit - found["logit"]).clip(min=0)
            + tracking.waiting_cost * elapsed
        )
        row[found["logit"] < track.logit - tracking.faded_logits] = np.inf
    return costs
