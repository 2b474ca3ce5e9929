"""Geometry and motion, which the detector's features leave out, as inputs of the default tube network."""

import numpy as np

from whenwhere.core.boxes import centred
from whenwhere.models.tube.candidates import Candidates
from whenwhere.models.tube.prior import MIN_SIDE
from whenwhere.models.tube.snippet import Snippet, Track

SHAPE_CUES, TRACK_CUES = 2, 10
_TOP_SCALE, _POSE_SCALE = 4, 3  # Bring fractions of the frame, and of the box, near to unit variance.
_DETECTION_LIMIT, _TRACK_LIMIT = 5, 3  # Clip outliers, such as a detection outside the region asked for.
_SPEED_FLOOR = 0.02  # Keeps a still box's jitter from being standardised into motion.


def detection_cues(found: Candidates) -> np.ndarray:
    """[T, K, terms + SHAPE_CUES]: the prior's terms, log aspect and top edge, each less its mean on the frame."""
    sides = centred(found.boxes)[..., 2:] + MIN_SIDE
    cues = np.dstack([found.terms, np.log(sides[..., 1] / sides[..., 0]), _TOP_SCALE * found.boxes[..., 1]])
    return (cues - found.expectation(cues)).clip(-_DETECTION_LIMIT, _DETECTION_LIMIT)


def track_cues(snippet: Snippet, track: Track) -> np.ndarray:
    """[T, TRACK_CUES]: how the linked box moves and changes shape, in its own size, and where in time it is."""
    frames, boxes = np.arange(len(track.chosen)), centred(track.boxes)
    size = np.sqrt(np.median(boxes[:, 2] * boxes[:, 3])) + MIN_SIDE
    pose = _POSE_SCALE * np.column_stack([boxes[:, 1] / size, np.log(boxes[:, 2:] + MIN_SIDE)])
    change = np.diff(pose, axis=0, prepend=pose[:1])
    speed = np.linalg.norm(np.diff(boxes[:, :2], axis=0, prepend=boxes[:1, :2]), axis=1) / size
    speed = (speed - speed.mean()) / (speed.std() + _SPEED_FLOOR)
    inside = (frames >= snippet.moment[0]) & (frames < snippet.moment[1])
    along = 2 * (frames + 0.5) / len(frames) - 1
    cues = np.column_stack([pose - np.median(pose, axis=0), change, speed, track.chosen >= 0, inside, along])
    return cues.clip(-_TRACK_LIMIT, _TRACK_LIMIT)
