import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whenwhere.core.boxes import box_iou, boxes_at, centred, corners

BOXES = st.tuples(*[st.integers(0, 20)] * 2, *[st.integers(1, 20)] * 2).map(
    lambda box: np.array([box[0], box[1], box[0] + box[2], box[1] + box[3]])
)


@given(BOXES, BOXES)
def test_iou_counts_pixels(a, b):
    masks = np.zeros((2, 40, 40), bool)
    for mask, (x1, y1, x2, y2) in zip(masks, (a, b), strict=True):
        mask[y1:y2, x1:x2] = True
    assert box_iou(a, b) == pytest.approx(masks.all(axis=0).sum() / masks.any(axis=0).sum())


@given(BOXES)
def test_centres_and_corners_undo_each_other(box):
    assert corners(centred(box)) == pytest.approx(box)


@given(BOXES, BOXES, st.floats(0, 1))
def test_a_tube_is_linear_between_entries_and_held_outside(a, b, along):
    boxes = boxes_at(np.array([[2, *a], [4, *b]]), [0, 2 + 2 * along, 9])
    assert boxes == pytest.approx(np.stack([a, a + along * (b - a), b]))
