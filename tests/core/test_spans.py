import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whenwhere.core.clock import clock
from whenwhere.core.features import VideoFeatures, grid
from whenwhere.core.spans import coverage, span_iou, suppress

spans = st.tuples(st.floats(0, 100), st.floats(0.01, 50)).map(lambda pair: (pair[0], pair[0] + pair[1]))


@pytest.mark.parametrize(("a", "b", "iou"), [((0, 10), (0, 20), 0.5), ((0, 5), (5, 9), 0), ((2, 2), (2, 2), 0)])
def test_known_ious(a, b, iou):
    assert span_iou(a, b) == iou


@given(spans, spans)
def test_iou_is_symmetric_bounded_and_one_on_itself(a, b):
    assert 0 <= span_iou(a, b) == span_iou(b, a) <= 1
    assert span_iou(a, a) == 1


@given(st.lists(spans, min_size=1, max_size=20))
def test_suppression_drops_exactly_what_a_better_kept_span_overlaps(listed):
    kept = suppress(np.array(listed), 0.5, top=20)
    for index, span in enumerate(listed):
        assert (index in kept) == all(span_iou(span, listed[k]) <= 0.5 for k in kept if k < index)


@given(spans)
def test_coverage_adds_up_to_the_spans_length(span):
    edges = grid(150.3, 1.0)
    assert coverage(edges, span) @ np.diff(edges) == pytest.approx(span[1] - span[0])


@given(st.floats(0.01, 5000))
def test_the_grid_covers_the_video_with_no_empty_step(duration):
    edges = grid(duration, 1.0)
    assert (edges[0], edges[-1]) == (0, duration)
    assert 0 < np.diff(edges).min() <= np.diff(edges).max() <= 1.5


def test_resampling_averages_by_time_and_keeps_the_last_step():
    features = VideoFeatures(np.eye(3), np.array([0.0, 1, 2, 3]), "x")
    halves = features.resampled(np.array([0, 1.5, 3])).vectors
    assert halves == pytest.approx(np.array([[2, 1, 0], [0, 1, 2]]) / 5**0.5)


def test_clock():
    assert [clock(seconds) for seconds in (5, 59.97, 7275.5)] == ["0:05.0", "1:00.0", "2:01:15.5"]
