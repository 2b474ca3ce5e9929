import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whenwhere.metrics.intervals import bootstrap
from whenwhere.metrics.moments import moment_scores

spans = st.lists(
    st.tuples(st.integers(0, 50), st.integers(1, 20)).map(lambda p: (p[0], sum(p))), min_size=1, max_size=8
)


def test_recall_counts_an_iou_equal_to_the_threshold_and_any_true_window():
    scores = moment_scores([(40, 50), (0, 10)], [2, 1], [(0, 10), (40, 60)])
    assert (scores["R1@0.5"], scores["R1@0.7"], scores["R5@0.7"], scores["mIoU"]) == (1, 0, 1, 0.5)


def test_a_window_is_claimed_once():
    scores = moment_scores([(0, 10), (0, 10), (20, 30)], [3, 2, 1], [(0, 10), (20, 30)])
    assert scores["mAP"] == pytest.approx((1 + 2 / 3) / 2)


def test_no_prediction_scores_zero():
    assert set(moment_scores([], [], [(0, 10)]).values()) == {0}


@given(spans, spans)
def test_scores_are_ordered_as_their_definitions_say(predicted, truth):
    scores = moment_scores(predicted, -np.arange(len(predicted)), truth)
    assert 0 <= scores["R1@0.7"] <= scores["R1@0.5"] <= scores["R5@0.5"] <= 1
    assert 0 <= scores["mAP"] <= 1
    assert set(moment_scores(truth, np.ones(len(truth)), truth).values()) == {1}


def test_rows_of_one_video_do_not_narrow_the_interval():
    values, videos = np.arange(20.0)[:, None], [str(n) for n in range(20)]
    low, high = bootstrap(values, videos)[0]
    assert high - low == pytest.approx(2 * 1.96 * values.std() / 20**0.5, rel=0.1)
    assert bootstrap(np.tile(values, (10, 1)), videos * 10)[0] == pytest.approx([low, high])
