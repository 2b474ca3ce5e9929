import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whenwhere.core.features import VideoFeatures, grid, unit
from whenwhere.core.spans import span_iou
from whenwhere.models.moment.decoding import choose_spans
from whenwhere.models.moment.growth import grow, grown_spans
from whenwhere.models.moment.prior import shipped_prior
from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.models.moment.refinement import refine_span
from whenwhere.models.moment.temporal_map import TemporalMap
from whenwhere.models.moment.terms import SpanScores

RANDOM = np.random.default_rng(0)
BACKGROUND = unit(RANDOM.normal(size=(50, 128)))
SCENE, SENTENCE = unit(RANDOM.normal(size=(2, 128)))


def scored(video):
    return SpanScores(video, QueryEmbedding(BACKGROUND, SENTENCE).relevance(video), shipped_prior(1).span_weights)


def ranked(steps, events, top):
    vectors = SCENE + np.random.default_rng(steps).normal(0, 0.01, (steps, 128))
    for start, end in events:
        vectors[start:end] += 0.4 * SENTENCE
    outline = TemporalMap(VideoFeatures(vectors, grid(steps, 1), "x"), BACKGROUND)
    return outline.seconds()[choose_spans(outline.seconds(), scored(outline).logits, top, 0.3)]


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


@pytest.mark.parametrize(("neighbour", "expected"), [(0, (20, 23)), (0.35, (20, 28))])
def test_a_brief_match_is_parted_from_a_neighbour_only_if_that_is_no_match(neighbour, expected):
    vectors = np.tile(SCENE, (40, 1))
    vectors[20:23] += 0.6 * SENTENCE
    vectors[23:28] += neighbour * SENTENCE
    prior = scored(TemporalMap(VideoFeatures(vectors, grid(40, 1), "x"), BACKGROUND))
    assert refine_span(prior, QueryEmbedding(BACKGROUND, SENTENCE), 20, 28) == expected
