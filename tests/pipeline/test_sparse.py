"""Long videos with close keyframes are looked at coarsely, then closely."""

import shutil

import numpy as np
import pytest
from clips import encode
from hypothesis import given
from hypothesis import strategies as st

import whenwhere
from whenwhere.core.features import grid
from whenwhere.datasets.demo import shot_pictures
from whenwhere.encoders.dual import Encoder
from whenwhere.store.library import Library
from whenwhere.video.keyframes import Packets, plan_keyframes

EVEN_KEYFRAMES = {"preset": "superfast", "x264-params": "keyint=16:scenecut=0"}


def save(file, pictures):
    file.parent.mkdir(exist_ok=True)
    return encode(file, np.arange(len(pictures)) / 4, rate=4, pictures=pictures, options=EVEN_KEYFRAMES)


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """Keyframes are 4 s apart. None shows the cat, at 33–35 s. The rocket fades in and out at 50 and 62 s."""
    shots = [("bricks", 33), ("cat", 2), ("bricks", 45)]
    pictures = np.array(
        [picture for name, seconds in shots for picture in shot_pictures(name, 4 * seconds)], np.float32
    )
    shown = np.interp(np.arange(320) / 4, [49.5, 50.5, 61.5, 62.5], [0, 1, 1, 0])[:, None, None, None]
    mixed = pictures * (1 - shown) + next(shot_pictures("rocket", 1)) * shown.astype(np.float32)
    return save(tmp_path_factory.mktemp("long") / "a.mp4", list(mixed.astype(np.uint8)))


@pytest.fixture
def encoded(monkeypatch):
    counted, encode_images = [], Encoder.encode_images
    monkeypatch.setattr(
        Encoder, "encode_images", lambda *given: (counted.append(1) or v for v in encode_images(*given))
    )
    return counted


def best(answer):
    return answer.moments[0].start, answer.moments[0].end


def test_brief_events_and_soft_ends_are_found_from_half_the_frames(long, encoded):
    assert best(whenwhere.find(long, "a cat")) == (33, 35)
    assert best(whenwhere.find(long, "a rocket on its launch pad")) == (50, 62)
    assert 20 <= len(encoded) <= 50


def test_an_answer_does_not_depend_on_earlier_questions(long, own_cache):
    alone = whenwhere.find(long, "a brick wall")
    whenwhere.find(long, "a rocket")
    whenwhere.find(long, "a cat", thorough=True)
    assert whenwhere.find(long, "a brick wall") == alone


def test_a_coarse_library_looks_closer_and_can_be_made_thorough(long, tmp_path):
    drive = shutil.copytree(long.parent, tmp_path / "drive")
    whenwhere.index(drive, library := tmp_path / "library")
    assert Library(library).coarse()
    assert best(whenwhere.search("a rocket on its launch pad", library)) == (50, 62)
    assert [(bout.start, bout.end) for bout in whenwhere.scan(library, ["a rocket"]).bouts] == [(50, 62)]
    assert whenwhere.index(drive, library, thorough=True).changed == 1
    assert not Library(library).coarse()
    shutil.rmtree(drive)
    assert best(whenwhere.search("a rocket on its launch pad", library)) == (50, 62)


def test_a_still_view_is_encoded_only_when_it_changes(tmp_path, encoded):
    view = next(shot_pictures("grass", 1))
    (visited := view.copy())[100:120, 200:220] = 255
    whenwhere.index(
        save(tmp_path / "videos/a.mp4", [view] * 200 + [visited] * 40 + [view] * 160).parent, tmp_path / "l"
    )
    assert 3 <= len(encoded) <= 8


@given(st.lists(st.integers(1, 10**5), min_size=30, max_size=300), st.integers(3, 30))
def test_a_glance_sees_every_shot_and_leaves_no_long_gap(sizes, interval):
    seconds = np.arange(len(sizes)) / 5
    glance = plan_keyframes(
        Packets(seconds, np.array(sizes), np.arange(len(sizes)) % interval == 0), grid(len(sizes) / 5, 1)
    )
    assert (glance is None) == (interval > 20)
    if glance:
        seen, shots = np.isfinite(glance.times), glance.after_cut.cumsum()
        assert set(shots[seen]) == set(shots)
        assert (
            0 <= np.diff(glance.times[seen], prepend=0).min() <= np.diff([*glance.times[seen], seconds[-1]]).max() < 6
        )
