from pathlib import Path

import numpy as np
import pytest
import tube_detections as made
from hypothesis import given
from hypothesis import strategies as st

from whenwhere.core.boxes import box_iou, boxes_at, centred, corners
from whenwhere.models.folder import read_card
from whenwhere.models.tube.candidates import Candidates, Query, find_candidates
from whenwhere.models.tube.linked import LinkedModel
from whenwhere.models.tube.linking import boxes_by_shot
from whenwhere.models.tube.prior import TubePrior
from whenwhere.models.tube.settings import TubeSettings
from whenwhere.models.tube.snippet import LinkedClip, Snippet, best_span, snippet_times
from whenwhere.models.tube.subject import parse

STORED = Path(__file__).parents[1] / "stored"
LINKING = TubePrior()
TIMES, EDGES = snippet_times((0, 8), (0, 8), LINKING)
boxes = st.tuples(*[st.floats(0, 100)] * 2, *[st.floats(0.1, 100)] * 2).map(lambda box: corners(np.array(box)))


@pytest.mark.parametrize(
    ("sentence", "subject", "others"),
    [
        ("the player who shoots the basketball", "player", ("basketball",)),
        ("a man on a black scooter", "man", ("black scooter",)),
        ("A black and white cat sleeps.", "black and white cat", ()),
        ("two dogs play in the snow", "dogs", ("snow",)),
        ("a tall walking man", "tall walking man", ()),
        ("a sports car overtakes a bus", "sports car", ("bus",)),
        ("In the kitchen, the woman opens the fridge", "woman", ("fridge",)),
        ("there is a toy beneath a sofa", "toy", ("sofa",)),
        ("an adult in white plays the guitar", "adult", ("white", "guitar")),
        ("the red square moves left", "red square", ()),
        ("who is holding the baby?", "person", ("baby",)),
        ("what is above the sink?", "", ("sink",)),
    ],
)
def test_the_subject_is_the_first_noun_phrase(sentence, subject, others):
    parts = parse(sentence)
    assert (parts.subject, parts.others) == (subject, others)


@given(boxes, boxes)
def test_box_arithmetic(a, b):
    assert 0 <= box_iou(a, b) == box_iou(b, a) <= 1 + 1e-9
    assert box_iou(a, corners(centred(a))) == pytest.approx(1)
    assert boxes_at([(0, *a), (2, *b)], [-1, 1, 5]) == pytest.approx(np.stack([a, (a + b) / 2, b]))


def snippet_of(*actors):
    """Each actor is (x at each time, score at each time). All look alike, and a score of -9 is an absence."""
    random = np.random.default_rng(0)
    x, scores = (np.stack([np.broadcast_to(actor[n], TIMES.shape) for actor in actors], 1) for n in (0, 1))
    x = np.where(scores == -9, random.random(x.shape), x + random.normal(0, 0.004, x.shape))
    size = np.where(scores == -9, 0.01, 0.1)
    found = corners(np.stack([x, np.full_like(x, 0.5), size, 3 * size], -1))
    terms = np.eye(len(LINKING.weights))[0] * (scores + random.normal(0, 0.2, x.shape))[..., None]
    return Snippet.around((0, 8), TIMES, EDGES, np.zeros(0), Candidates(found, np.ones((*x.shape, 1)), terms, LINKING))


def test_a_subject_who_enters_late_is_not_joined_to_a_bystander():
    snippet = snippet_of((0.8, np.where(TIMES > 3, 0, -9)), (0.3, -1))
    chosen, _ = snippet.track()
    assert (chosen[TIMES > 3] == 0).all()
    assert 1 not in chosen
    assert snippet.edges[list(best_span(snippet.timing(chosen)))].tolist() == [3, 8]


@pytest.mark.parametrize("hidden_seconds", [1, 3])
def test_a_hidden_subject_is_waited_for(hidden_seconds):
    hidden = (TIMES > 3) & (3 + hidden_seconds > TIMES)
    walk = 0.1 + TIMES / 20
    chosen, track = snippet_of((walk, np.where(hidden, -9, 0)), (0.62, -1)).track()
    assert (chosen[~hidden] == 0).all()
    assert centred(track)[:, 0] == pytest.approx(walk, abs=0.02)


def test_identity_holds_through_a_crossing_after_which_the_look_alike_scores_higher():
    walk = 0.1 + TIMES / 10
    _, track = snippet_of((walk, np.where(TIMES < 4, 0.5, -0.2)), (1 - walk, np.where(TIMES < 4, -0.7, 0))).track()
    assert centred(track)[:, 0] == pytest.approx(walk, abs=0.04)


def test_a_correction_changes_who_is_chosen():
    snippet = snippet_of((0.2, 0), (0.8, -1))
    assert set(snippet.track()[0]) == {0}
    assert set(snippet.track(np.array([0, 2]))[0]) == {1}


def test_a_box_does_not_slide_across_a_cut():
    tube = np.array([[0, 0, 0, 1, 1], [1, 8, 8, 9, 9]], float)
    assert boxes_by_shot(tube, np.array([0.4, 0.5]), np.array([0.5]))[:, 0].tolist() == [0, 8]


@given(st.floats(0, 9000), st.floats(0.01, 9000), st.floats(0, 5))
def test_a_snippet_is_bounded_and_covers_its_moment(start, length, after):
    times, edges = snippet_times((start, start + length), (0, start + length + after), LINKING)
    assert len(edges) - 1 == len(times) <= LINKING.max_frames + 1
    assert edges[0] <= start < start + length <= edges[-1]
    assert (np.diff(edges) > 0).all()


def stored_tube(folder):
    card = read_card(folder)
    model = LinkedModel.load(folder, card, TubeSettings(**card.network))
    times, edges = snippet_times(made.MOMENT, made.LIMITS, model.prior)
    query = Query.encode(made.SENTENCE, made.encode_text, model.prior)
    found = find_candidates(made.detections(times), query, model.prior, None)
    return np.hstack(
        model.correct(LinkedClip(Snippet.around(made.MOMENT, times, edges, made.CUTS, found), made.words()))[:2]
    )


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_model_gives_the_tube_that_its_own_release_gave(version):
    folder = STORED / f"tube-format-{version}"
    assert stored_tube(folder) == pytest.approx(np.loadtxt(folder / "tube.txt"), abs=1e-3)
