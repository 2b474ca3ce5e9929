import pytest
from hypothesis import given
from hypothesis import strategies as st

from whenwhere.metrics.tubes import tube_scores


def tube(first, last, rate, box=(0, 0, 10, 10)):
    return (first / rate, last / rate), [(round(n / rate, 3), *box) for n in range(first, last)]


@pytest.mark.parametrize("rate", [1, 12, 29.97])
def test_twice_the_frames_with_perfect_boxes_is_a_half(rate):
    scores = tube_scores(*tube(0, 20, rate), *tube(0, 10, rate))
    assert scores == pytest.approx({"m_tIoU": 0.5, "m_vIoU": 0.5, "vIoU@0.3": 1, "vIoU@0.5": 0})


@given(st.integers(0, 30), st.integers(1, 30), st.integers(0, 30), st.integers(1, 30))
def test_viou_is_the_sum_over_shared_frames_over_all_frames(a, m, b, n):
    span, boxes = tube(a, a + m, 25)
    boxes = [(time, 0, 0, 10, 10 + k) for k, (time, *_) in enumerate(boxes)]
    shared, either = set(range(a, a + m)) & set(range(b, b + n)), set(range(a, a + m)) | set(range(b, b + n))
    expected = sum(10 / (10 + frame - a) for frame in shared) / len(either)
    assert tube_scores(span, boxes, *tube(b, b + n, 25))["m_vIoU"] == pytest.approx(expected)


def test_labels_on_keyframes_alone_are_scored_between_them():
    truth = [(0, 0, 0, 10, 10), (2, 0, 0, 10, 10)]
    astray = [(0, 0, 0, 10, 10), (0.1, 50, 0, 60, 10), (1.9, 50, 0, 60, 10), (2, 0, 0, 10, 10)]
    assert tube_scores((0, 2), astray, (0, 2), truth)["m_vIoU"] < 0.05
