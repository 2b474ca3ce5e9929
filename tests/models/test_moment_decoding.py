from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whenwhere.core.features import VideoFeatures, grid, unit
from whenwhere.core.spans import span_iou
from whenwhere.models.moment.bouts import find_runs
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.growth import grow, grown_spans
from whenwhere.models.moment.prior import shipped_prior
from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.models.moment.temporal_map import TemporalMap
from whenwhere.models.moment.wording import asks_presence, opposite, subject_and_predicate

RANDOM = np.random.default_rng(0)
BACKGROUND = unit(RANDOM.normal(size=(50, 128)))
SCENE, SENTENCE = unit(RANDOM.normal(size=(2, 128)))


def mapped(vectors, cuts=()):
    structure = np.column_stack([np.isin(range(len(vectors)), cuts), np.zeros(len(vectors))])
    return TemporalMap(VideoFeatures(vectors, grid(len(vectors), 1), "x", structure), BACKGROUND)


def best_spans(video, top, **vectors):
    query = QueryEmbedding(BACKGROUND, shipped_prior().steps_of("x"), SENTENCE, **vectors)
    return np.array([proposal.span for proposal in CorrectedPrior("x").propose(video, query, top, 0.3)])


def ranked(steps, events, top):
    vectors = SCENE + np.random.default_rng(steps).normal(0, 0.01, (steps, 128))
    for start, end in events:
        vectors[start:end] += 0.4 * SENTENCE
    return best_spans(mapped(vectors), top)


@pytest.mark.parametrize("length", [2, 45, 180, 1200])
def test_a_plain_event_of_any_length_is_found(length):
    event = (1001, 1001 + length)
    assert span_iou(ranked(3600, [event], 1)[0], event) >= 0.9


def test_a_repeated_event_is_found_each_time():
    events = [(20, 30), (100, 108), (400, 412)]
    assert (span_iou(ranked(500, events, 3)[:, None], events).max(axis=0) > 0.9).all()


@given(st.integers(1, 300))
def test_moments_lie_inside_the_video_and_apart(steps):
    spans = ranked(steps, [], 5)
    assert ((spans[:, 0] >= 0) & (spans[:, 0] < spans[:, 1]) & (spans[:, 1] <= steps)).all()
    assert (np.triu(span_iou(spans[:, None], spans), 1) <= 0.3).all()


@given(st.integers(0, 30), st.integers(1, 20), st.integers(0, 30))
def test_growth_recovers_a_rectangle(before, length, after):
    scores = np.repeat([0.1, 0.9, 0.1], [before, length, after])
    assert grown_spans(scores, 5, 0.8, 0.5)[0].tolist() == [before, before + length]


def test_the_floor_stops_a_slide_down_a_gentle_slope():
    slope = 0.9 ** np.arange(30)
    assert (grow(slope, 0, 0.8, 0), grow(slope, 0, 0.8, 0.5)) == ((0, 30), (0, 7))


def test_growth_ranks_five_spans():
    scores = np.concatenate([[0.05, 0.05, height, height, 0.05] for height in (0.5, 0.9, 0.7, 0.6, 0.8, 0.4)])
    assert grown_spans(scores, 5, 0.8, 0.5)[:, 0].tolist() == [7, 22, 12, 17, 2]


@pytest.mark.parametrize("sign", [1, -1])
def test_an_action_is_told_from_its_reverse_by_its_direction(sign):
    """Two shots hold the same two pictures, in opposite orders."""
    posture, *scenes = unit(RANDOM.normal(size=(5, 128)))
    vectors = np.repeat(scenes, 2, axis=0)
    vectors[2:6] += 0.4 * SENTENCE + 0.2 * np.outer([-1, 1, 1, -1], posture)
    vectors[2:6] -= np.outer(vectors[2:6] @ SENTENCE - 0.4, SENTENCE)
    [span] = best_spans(mapped(vectors, [2, 4, 6]), 1, opposite=SENTENCE - sign * posture).tolist()
    assert span == ([2, 4] if sign > 0 else [4, 6])


@given(st.lists(st.tuples(st.integers(-40, 40), st.booleans()), min_size=1, max_size=8))
def test_runs_are_the_best_of_all_paths(steps):
    odds, cuts = np.array([value for value, _ in steps]) / 10, [n for n, (_, cut) in enumerate(steps) if cut and n]
    costs = np.where(np.isin(range(len(odds) + 1), [0, *cuts, len(odds)]), 0.5, 1.5)

    def worth(path):
        return odds @ path - costs @ np.abs(np.diff(path, prepend=0, append=0))

    found = np.zeros(len(odds))
    for first, last in find_runs(mapped(np.tile(SCENE, (len(odds), 1)), cuts), odds):
        found[first:last] = 1
    assert worth(found) == pytest.approx(max(map(worth, product([0, 1], repeat=len(odds)))))


@pytest.mark.parametrize(
    ("sentence", "reverse", "presence"),
    [
        ("A man sits down.", "a man stands up.", False),
        ("she is opening the door", "she is closes the door", False),
        ("someone enters the room", "someone leaves the room", True),
        ("a red car drives past", None, True),
        ("an open door", None, True),
        ("a person walks", None, False),
    ],
)
def test_wording(sentence, reverse, presence):
    assert (opposite(sentence), asks_presence(subject_and_predicate(sentence)[1])) == (reverse, presence)
