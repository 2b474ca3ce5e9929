from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whenwhere.core.boxes import centred, corners
from whenwhere.models.tube.motion import busiest_windows, measure_motion
from whenwhere.models.tube.prior import CURRENT
from whenwhere.models.tube.scoring import ScoredTrack
from whenwhere.models.tube.snippet import Frames, best_span
from whenwhere.models.tube.tracked import TrackedSnippet
from whenwhere.models.tube.tracking import associate, detection_type
from whenwhere.models.tube.wording import in_other_colours, read_wording

FRAMES = Frames.within_shots((0, 8), (0, 8), np.zeros(0), CURRENT)
TIMES = FRAMES.times


@pytest.mark.parametrize(
    ("sentence", "kind", "others"),
    [
        ("all the people", "person", {"is_bare": True}),
        ("every bus", "bus", {"is_bare": True}),
        ("the big red cars on the left", "car", {"side": -1}),
        ("the golfer swings a club", "person", {"is_brief": True}),
        ("a girl is jumping on the swings", "person", {}),
        ("man green shirt playing golf", "person", {}),
        ("a baby elephant walks to the right", "baby elephant", {"heading": 1}),
        ("the red square moves left", "square", {"heading": -1}),
        ("a woman raises her left hand", "person", {}),
        ("what is above the sink?", "", {}),
    ],
)
def test_a_sentence_gives_a_kind_to_track_and_what_to_ask_of_it(sentence, kind, others):
    wording, usual = read_wording(sentence), {"is_bare": False, "is_brief": False, "side": 0, "heading": 0}
    assert (wording.kind, {name: getattr(wording, name) for name in usual}) == (kind, usual | others)


def tracked(*actors):
    """The x of each track, by frame. Each actor is (x, logit) at each time, and is hidden where its logit is NaN."""
    random, frames = np.random.default_rng(0), []
    for row in np.array([np.broadcast_arrays(x, logit, TIMES)[:2] for x, logit in actors]).transpose(2, 0, 1):
        row = random.permutation(row[~np.isnan(row[:, 1])])
        found = np.zeros(len(row), detection_type(1))
        found["place"], found["logit"] = (0, 0.5, 0.1, 0.3), row[:, 1]
        found["place"][:, 0] = row[:, 0] + random.normal(0, 0.003, len(row))
        found["box"] = corners(found["place"])
        frames.append(found)
    linked = associate(frames, TIMES, None, CURRENT.tracking)
    tracks = (linked[linked["track"] == number] for number in np.unique(linked["track"]))
    return sorted(((t["frame"], t["place"][:, 0]) for t in tracks), key=lambda track: track[1][0])


def test_look_alikes_keep_their_identity_through_a_crossing_that_hides_one():
    walk = 0.1 + TIMES / 10
    (frames, x), (_, other) = tracked((walk, np.where(abs(TIMES - 4) < 0.6, np.nan, 0)), (1 - walk, 0))
    assert x == pytest.approx(walk[frames], abs=0.02)
    assert other == pytest.approx(1 - walk, abs=0.02)


def test_a_track_ends_when_its_thing_leaves_and_the_next_to_come_is_another():
    logits = np.where((TIMES < 2) | (TIMES > 6), 0, -3.3)  # Between them the detector half sees one on the bare road.
    lives = sorted(TIMES[frames[[0, -1]]].tolist() for frames, _ in tracked((0.5, logits)))
    assert lives == [[0.125, 1.875], [6.125, 7.875]]


def test_a_pan_is_measured_and_only_what_moves_in_the_scene_is_left():
    scene = np.random.default_rng(0).integers(100, size=(30, 50, 1), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
    pictures = np.stack([scene[:, 5 * n : 5 * n + 160].repeat(3, 2) for n in range(5)])
    for n, picture in enumerate(pictures):
        picture[10 + 10 * n : 18 + 10 * n, 130:138] = 255
    motion = measure_motion(pictures)
    assert motion.camera * [160, 120] == pytest.approx(np.outer(range(5), [-5, 0]))
    assert np.argwhere(motion.change[2])[[0, -1]].tolist() == [[30, 130], [37, 137]]
    busy, windows = busiest_windows(motion.change, (160, 120), None, 0.4)
    assert centred(windows[busy == 2])[0] * [160, 120, 160, 120] == pytest.approx([134, 34, 48, 48])
    assert not len(busiest_windows(motion.change, (160, 120), (0, 0, 0.5, 1), 0.4)[0])


def track(x, shown=TIMES > 0, presence=2, activity=0, **terms):
    frames, ones = np.flatnonzero(shown), np.ones(shown.sum())
    boxes = corners(np.outer(ones, [x, 0.5, 0.1, 0.3]))
    terms = {name: np.broadcast_to(value, TIMES.shape)[frames] for name, value in terms.items()}
    return ScoredTrack(frames, ones > 0, boxes, ones[:, None], (activity + 0 * TIMES)[frames], terms, presence)


def answer(*shots, frames=FRAMES, is_brief=False, correction=0):
    """The box's x on each frame of the span, where the subject is in view, the span and the presence."""
    snippet = TrackedSnippet.of(frames, list(shots), np.ones((len(TIMES), 1)), is_brief, CURRENT)
    chosen, boxes = snippet.track(correction)
    first, last = best_span(snippet.timing(chosen))
    x = centred(boxes)[first:last, 0][chosen[first:last] >= 0]
    return np.unique(x.round(2)).tolist(), snippet.edges[[first, last]].tolist(), snippet.presence(chosen) > 0


def test_the_crop_chooses_among_tracks_and_a_correction_can_overrule_it():
    tracks = [track(0.2, subject=1), track(0.8, crop=2), track(0.5, TIMES < 0.5, crop=4)]
    assert answer(tracks) == ([0.8], [0, 8], True)
    assert answer(tracks, correction=3 * (np.arange(CURRENT.candidates) == 0))[0] == [0.2]


def test_a_span_ends_where_its_subject_leaves_and_an_absent_one_is_not_found():
    assert answer([track(0.2, (TIMES > 1) & (TIMES < 5))]) == ([0.2], [1, 5], True)
    assert not answer([track(0.2, presence=-1)])[2]
    assert not answer([])[2]


def test_each_shot_has_its_own_track_or_none():
    frames = Frames.within_shots((0, 8), (0, 8), np.array([2.04, 6.0]), CURRENT)
    shots = [track(0.2, TIMES < 2, presence=-1)], [track(0.4, abs(TIMES - 4) < 2)], [track(0.8, TIMES > 6)]
    assert answer(*shots, frames=frames) == ([0.4, 0.8], [2.04, 8], True)


def test_a_brief_act_is_timed_by_motion_and_chooses_its_track():
    burst = abs(TIMES - 5) < 1
    tracks = [track(0.2, crop=1), track(0.8, activity=4 * burst, crop=3 * burst - 1)]
    assert answer(tracks, is_brief=True) == ([0.8], pytest.approx([4, 6], abs=0.25), True)
    assert answer(tracks) == ([0.2], [0, 8], True)


@given(st.floats(0, 50), st.floats(0.01, 20), st.lists(st.floats(0.01, 69), max_size=5, unique=True))
def test_a_snippets_frames_lie_between_its_edges_and_its_margins_stop_at_cuts(start, length, cuts):
    cuts, prior = np.sort(cuts), replace(CURRENT, snap_seconds=0)
    frames = Frames.within_shots((start, start + length), (0, 70), cuts, prior)
    assert (frames.edges[:-1] <= frames.times + 2e-3).all() and (frames.times <= frames.edges[1:] + 2e-3).all()
    assert 0 <= frames.moment[0] < frames.moment[1] <= len(frames.times)
    assert ((frames.cuts > start) & (frames.cuts < start + length)).all()


def test_a_sentence_is_recoloured_only_if_it_names_one_colour():
    others = in_other_colours("the man in the red jacket")
    assert len(others) == 5 and "the man in the blue jacket" in others and not any("red" in text for text in others)
    assert in_other_colours("a man in red and white") == in_other_colours("a man") == []
