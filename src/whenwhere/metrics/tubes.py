"""Scores of one predicted tube against the true one."""

from collections.abc import Sequence

import numpy as np

from whenwhere.core.boxes import box_iou, boxes_at
from whenwhere.core.results import Box
from whenwhere.core.spans import Span, span_iou

VIOU_THRESHOLDS = (0.3, 0.5)
_LONGEST_FRAME_SECONDS = 0.21
_ROUNDING_SECONDS = 2e-3


def tube_scores(span: Span, boxes: Sequence[Box], true_span: Span, true_boxes: Sequence[Box]) -> dict[str, float]:
    """Each metric, from 0 to 1. vIoU is the box IoU summed over shared frames, over the frames in either span."""
    temporal, volume = float(span_iou(span, true_span)), 0.0
    if not true_boxes:
        return {"m_tIoU": temporal}
    if temporal and len(boxes):
        frames = _frames(true_boxes, max(span[0], true_span[0]), min(span[1], true_span[1]))
        volume = temporal * float(box_iou(boxes_at(boxes, frames), boxes_at(true_boxes, frames)).mean())
    return {"m_tIoU": temporal, "m_vIoU": volume} | {f"vIoU@{r}": float(volume > r + 1e-9) for r in VIOU_THRESHOLDS}


def _frames(true_boxes: Sequence[Box], start: float, end: float) -> np.ndarray:
    """The times of the true boxes in [start, end), or an even fine grid where only keyframes were labelled."""
    times = np.array([box[0] for box in true_boxes])
    times = times[(times > start - _ROUNDING_SECONDS) & (times < end - _ROUNDING_SECONDS)]
    if len(times) and np.diff([start, *times, end]).max() <= _LONGEST_FRAME_SECONDS:
        return times
    return np.linspace(start, end, int(25 * (end - start)) + 1, endpoint=False)
