"""Videos that are costly to decode are sampled sparsely, and then densely where it matters."""

import shutil

import numpy as np
import pytest
from clips import encode
from hypothesis import given
from hypothesis import strategies as st

import whenwhere
from whenwhere.datasets.demo import shot_pictures
from whenwhere.encoders.dual import Encoder, load_encoder
from whenwhere.store import sparse_features
from whenwhere.store.library import Library
from whenwhere.video.keyframes import Packets, plan_keyframes

EVEN_KEYFRAMES = {"preset": "superfast", "x264-params": "keyint=16:scenecut=0"}
ROCKET = pytest.approx((50, 62), abs=0.6)


@pytest.fixture(autouse=True)
def all_are_costly(monkeypatch):
    monkeypatch.setattr("whenwhere.video.source.DENSE_PIXELS", 0)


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
    cat, *others = whenwhere.find(long, "a cat", fast=True).moments
    assert (cat.start, cat.end) == (33, 35)
    assert min(other.end - other.start for other in others) > 1  # The cut's spike is late, and splits off no piece.
    assert best(whenwhere.find(long, "a rocket on its launch pad", fast=True)) == ROCKET
    assert 20 <= len(encoded) <= 55


def test_brief_events_between_the_keyframes_of_a_grainy_still_scene_are_all_indexed(tmp_path):
    scene, cat = (next(shot_pictures(name, 1))[::2, ::2][:134] for name in ("coffee", "cat"))
    (visited := scene.copy())[:, :120] = cat[:, 60:180]
    random, starts = np.random.default_rng(0), [5, 17, 25, 41, 53, 61]
    shown = [visited if any(start <= n / 4 < start + 2 for start in starts) else scene for n in range(4 * 68)]
    grainy = [(picture + random.normal(0, 8, (134, 240, 1))).clip(0, 255).astype(np.uint8) for picture in shown]
    whenwhere.index(save(tmp_path / "videos/a.mp4", grainy).parent, tmp_path / "l")
    assert Library(tmp_path / "l").sparse()
    answer = whenwhere.search("a cat", tmp_path / "l", every=True)
    assert sorted((moment.start, moment.end) for moment in answer.moments) == [(start, start + 2) for start in starts]


@pytest.mark.slow
def test_an_answer_does_not_depend_on_earlier_questions(long, own_cache):
    alone = whenwhere.find(long, "a brick wall", fast=True)
    whenwhere.find(long, "a rocket", fast=True)
    whenwhere.find(long, "a cat", thorough=True, fast=True)
    assert whenwhere.find(long, "a brick wall", fast=True) == alone


def test_a_sparse_library_samples_ends_densely_and_can_be_made_thorough(long, tmp_path, caplog):
    drive = shutil.copytree(long.parent, tmp_path / "drive")
    whenwhere.index(drive, library := tmp_path / "library")
    assert Library(library).sparse()
    assert best(whenwhere.search("a rocket on its launch pad", library)) == ROCKET
    assert [(bout.start, bout.end) for bout in whenwhere.scan(library, ["a rocket"], fast=True).bouts] == [ROCKET]
    assert whenwhere.index(drive, library, thorough=True).changed == 1
    assert not Library(library).sparse()
    shutil.rmtree(drive)
    assert best(whenwhere.search("a rocket on its launch pad", library)) == ROCKET
    assert "first stage alone" in caplog.text


def test_a_cut_is_found_from_a_few_frames_and_one_moving_view_is_not_decoded(tmp_path, monkeypatch):
    pictures = [*shot_pictures("bricks", 277), *shot_pictures("cat", 83)]
    options = EVEN_KEYFRAMES | {"x264-params": "keyint=60:scenecut=0"}
    file = encode(tmp_path / "a.mp4", np.arange(360) / 30, rate=30, pictures=pictures, options=options)
    counted, changes_of = [], sparse_features.changes_of
    monkeypatch.setattr("whenwhere.video.source.DENSE_SECONDS", 0)
    monkeypatch.setattr(sparse_features, "changes_of", lambda *given: counted.append(given[1]) or changes_of(*given))
    sparse = sparse_features.SparseVideo.open(file, load_encoder("clip-b32"))
    features = sparse.features()
    assert sparse.exact_time(features, 4.3) == 4.3 and not counted
    assert sparse.exact_time(features, 9.7) == pytest.approx(277 / 30)
    assert sum(frames.stop - frames.start for frames in counted) < 15


@pytest.mark.parametrize("keyframes", ["keyint=105:scenecut=0", "keyint=250:min-keyint=10"])
def test_brief_shots_keep_their_cuts(tmp_path, monkeypatch, keyframes):
    """A cut every few seconds is nothing unusual, and keyframes at cuts may seem to be regular ones."""
    monkeypatch.setattr("whenwhere.video.source.DENSE_SECONDS", 0)
    names, lengths = ["coffee", "rocket", "cat", "galaxies", "astronaut"] * 2, [40, 40, 22, 40, 40, 31, 40, 40, 40, 40]
    pictures = [p[::2, ::2][:134] for shot in zip(names, lengths, strict=True) for p in shot_pictures(*shot)]
    options = {"preset": "veryfast", "x264-params": f"{keyframes}:threads=1"}
    file = encode(tmp_path / "a.mp4", np.arange(len(pictures)) / 15, rate=15, pictures=pictures, options=options)
    features = sparse_features.SparseVideo.open(file, load_encoder("clip-b32")).features()
    assert features.edges[:-1][features.structure[:, 0] > 0] == pytest.approx(np.cumsum(lengths)[:-1] / 15, abs=0.21)


def test_a_still_view_is_encoded_only_when_it_changes(tmp_path, encoded):
    view = next(shot_pictures("grass", 1))
    (visited := view.copy())[100:120, 200:220] = 255
    whenwhere.index(
        save(tmp_path / "videos/a.mp4", [view] * 200 + [visited] * 40 + [view] * 160).parent, tmp_path / "l"
    )
    assert 3 <= len(encoded) <= 8


@given(st.lists(st.integers(1, 10**5), min_size=30, max_size=300), st.integers(1, 60))
def test_a_plan_samples_every_shot_and_leaves_no_long_gap(sizes, interval):
    seconds = np.arange(len(sizes)) / 5
    plan = plan_keyframes(Packets(seconds, np.array(sizes), np.arange(len(sizes)) % interval == 0), len(sizes) / 5)
    sampled, shots = np.isfinite(plan.times), plan.after_cut.cumsum()
    assert set(shots[sampled]) == set(shots)
    assert (np.searchsorted(plan.starts, plan.times[sampled], "right") - 1 == np.flatnonzero(sampled)).all()
    assert np.diff([0, *plan.times[sampled], seconds[-1]]).max() < 6.5
