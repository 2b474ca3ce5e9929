"""Geometry and motion, which the detector's features leave out, as inputs of the default tube network."""

import numpy as np

from whenwhere.core.boxes import centred
from whenwhere.models.tube.candidates import WEIGHTS, Candidates
from whenwhere.models.tube.window import Window

DETECTION_CUES = len(WEIGHTS) + 2
TRACK_CUES = 10


def detection_cues(found: Candidates) -> np.ndarray:
    """[T, K, DETECTION_CUES]. Each is taken against the frame's likely subjects, so it means the same anywhere."""
    boxes = centred(found.boxes)
    shape = np.log((boxes[..., 3:] + 0.01) / (boxes[..., 2:3] + 0.01))
    cues = np.concatenate([found.terms, shape, 4 * found.boxes[..., 1:2]], axis=-1)
    likely = np.exp(found.logits - found.logits.max(axis=1, keepdims=True))[..., None]
    return (cues - (likely * cues).sum(axis=1, keepdims=True) / likely.sum(axis=1, keepdims=True)).clip(-5, 5)


def track_cues(window: Window, chosen: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """[T, TRACK_CUES]: how the linked box moves and changes shape, in its own size, and where in time it is."""
    frames, boxes = np.arange(len(chosen)), centred(boxes)
    size = np.sqrt(np.median(boxes[:, 2] * boxes[:, 3])) + 0.01
    pose = np.column_stack([boxes[:, 1] / size, np.log(boxes[:, 2:] + 0.01)])
    change = np.diff(pose, axis=0, prepend=pose[:1])
    speed = np.linalg.norm(np.diff(boxes[:, :2], axis=0, prepend=boxes[:1, :2]), axis=1) / size
    speed = (speed - speed.mean()) / (speed.std() + 0.02)
    inside = (frames >= window.moment[0]) & (frames < window.moment[1])
    along = 2 * (frames + 0.5) / len(frames) - 1
    return np.column_stack([3 * (pose - np.median(pose, axis=0)), 3 * change, speed, chosen >= 0, inside, along]).clip(
        -3, 3
    )
