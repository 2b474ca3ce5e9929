import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from clips import encode
from planted_features import QUICK

import whenwhere
from whenwhere.core.cache import Cache
from whenwhere.core.features import VideoFeatures
from whenwhere.datasets.demo import FOOTAGE
from whenwhere.encoders.dual import load_encoder
from whenwhere.indexing.update import Indexed
from whenwhere.models.moment.bank import bank_vectors
from whenwhere.store.library import Entry, Library, is_library
from whenwhere.store.library_labels import add_label
from whenwhere.store.segment_index import SegmentIndex
from whenwhere.video.folder import read_picture


@pytest.fixture
def drive(footage, tmp_path):
    whenwhere.index(folder := shutil.copytree(footage, tmp_path / "drive"), tmp_path / "library")
    return folder


def names(library):
    return {Path(video.video).name: video.id for video in whenwhere.contents(library).videos}


def best(sentence, library):
    return Path(whenwhere.search(sentence, library).moments[0].video)


def test_new_changed_moved_deleted_and_unreadable_files(drive, film, tmp_path):
    library = tmp_path / "library"
    before = names(library)
    assert whenwhere.index(drive, library) == Indexed(unchanged=3)
    (drive / "space.mp4").rename(drive / "home/launch.mp4")
    (drive / "old/tape.avi").unlink()
    shutil.copy(film, drive / "home/pets.mp4")
    encode(drive / "NEW.MKV", np.arange(20) / 10)
    (drive / "broken.mp4").write_text("no video")
    (drive / "notes.txt").write_text("passed over")
    report = whenwhere.index(drive, library)
    assert list(report.unreadable) == [str(drive / "broken.mp4")]
    assert report == Indexed(added=1, changed=1, moved=1, removed=1, unreadable=report.unreadable)
    assert names(library)["launch.mp4"] == before["space.mp4"]
    assert len(list((library / "arrays").glob("*.npy"))) // 2 == len(names(library)) == 3


def test_a_changed_file_is_not_answered_from_its_old_features(drive, tmp_path, caplog):
    shutil.copy(drive / "home/pets.mp4", drive / "space.mp4")
    assert not whenwhere.search("a rocket on its launch pad", tmp_path / "library").found
    assert "has changed" in caplog.text


@pytest.mark.parametrize("leaves_a_mount_point", [False, True])
def test_an_unplugged_drive_stays_searchable_and_can_be_relinked(drive, tmp_path, cli, leaves_a_mount_point):
    library = tmp_path / "library"
    elsewhere = drive.rename(tmp_path / "elsewhere")
    if leaves_a_mount_point:
        drive.mkdir()
    assert whenwhere.index(drive, library) == whenwhere.index(None, library) == Indexed(offline=3)
    assert best("a rocket", library) == drive / "space.mp4"
    assert "offline" in cli("library", "list", "--library", library)
    assert "holds none" in cli("library", "relink", drive, tmp_path, "--library", library, status=2)
    cli("library", "relink", drive, elsewhere, "--library", library)
    assert best("a rocket", library) == elsewhere / "space.mp4"
    assert whenwhere.index(None, library) == Indexed(unchanged=3)


def test_several_roots_and_removal(drive, film, tmp_path, cli):
    library = tmp_path / "library"
    assert whenwhere.index(film.parent, library) == Indexed(added=1)
    cli("library", "remove", "home", "--library", library)
    cli("library", "remove", film.parent, "--library", library)
    assert (set(names(library)), list(whenwhere.contents(library).roots)) == ({"space.mp4", "tape.avi"}, [str(drive)])
    assert film.exists()
    assert "encoders differ" in cli("index", drive, "--library", library, "--encoder", "siglip2-b16", status=2)


@pytest.mark.slow
def test_kills_at_random_points_lose_and_double_nothing(tmp_path):
    (tmp_path / "videos").mkdir()
    for number in range(24):
        encode(tmp_path / f"videos/{number}.mp4", np.arange(3 + number % 5), rate=1, offset=number)
    whenwhere.find(tmp_path / "videos/0.mp4", "a cat")
    library, chance, counts = tmp_path / "library", random.Random(0), [0]
    for _ in range(6):
        with subprocess.Popen(
            [sys.executable, "-m", "whenwhere", "index", tmp_path / "videos", "--library", library]
        ) as process:
            while process.poll() is None and not (is_library(library) and len(names(library)) > counts[-1]):
                time.sleep(0.01)
            time.sleep(chance.uniform(0, 0.15))
            process.kill()
        counts.append(len(names(library)))
        assert whenwhere.search("a grey picture", library).moments
    assert counts == sorted(counts)
    assert counts[1] < 24
    whenwhere.index(tmp_path / "videos", library)
    whenwhere.index(tmp_path / "videos", tmp_path / "clean")

    def held(folder):
        return [(e.path, e.duration, Library(folder).features(e).vectors.tobytes()) for e in Library(folder).entries()]

    assert held(library) == held(tmp_path / "clean")
    assert len(held(library)) == len(list((library / "arrays").glob("*.npy"))) // 2 == 24


def test_labels_train_a_model_that_searches_with_no_footage_and_no_cache(drive, tmp_path, monkeypatch):
    library = Library(tmp_path / "library")
    pets, _, space = library.entries()
    add_label(library, pets, "my pet", (6, 11), absent=False)
    add_label(library, space, "my pet", (13, 18), absent=False)
    add_label(library, pets, "my pet", (20, 24), absent=False)
    assert add_label(library, space, "my pet", (13, 18), absent=True) == 3
    drive.rename(tmp_path / "unplugged")
    Cache().trim(0)
    model = whenwhere.train(library.folder, tmp_path / "model", epochs=2)
    (tmp_path / "s.txt").write_text("a cat\na rocket\n")
    whenwhere.adapt(
        library.folder, tmp_path / "adapted", sentences=tmp_path / "s.txt", model=model, epochs=1, recipe=QUICK
    )

    def scores(**options):
        moments = whenwhere.search("my pet", library.folder, top=50, **options).moments
        return [max(m.score for m in moments if m.video == str(entry.path)) for entry in (pets, space)]

    assert np.subtract(*scores(model=model)) > np.subtract(*scores()) + 0.1
    assert whenwhere.search("a cat", library.folder, model=tmp_path / "adapted").found


def test_a_newer_library_is_refused(drive, tmp_path, cli):
    with Library(tmp_path / "library").database() as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer whenwhere" in cli("search", "a cat", "--library", tmp_path / "library", status=2)


def test_every_occurrence_in_hours_of_footage_is_found(tmp_path):
    encoder, random = load_encoder("clip-b32"), np.random.default_rng(0)
    pictures = [np.asarray(read_picture(FOOTAGE / f"{name}.jpg").resize(encoder.size)) for name in ("bricks", "cat")]
    wall, cat = encoder.encode_images(pictures)
    library, events = Library.create(tmp_path, "clip-b32"), [(100, 102), (900, 945), (2000, 2180), (2190, 2195)]
    library.add_root(Path("/unplugged"))
    for hour in range(3):
        vectors = wall + random.normal(0, 0.004, (3600, 512))
        for start, end in events:
            vectors[start:end] += cat - wall
        streams = {"frames": VideoFeatures(vectors, np.arange(3601.0), "clip-b32")}
        library.put_video(f"{hour:064}", streams, SegmentIndex.of(vectors, bank_vectors(encoder)), "even", False)
        library.put(Entry(0, Path(f"/unplugged/{hour}.mp4"), "", f"{hour:064}", 3600))
    found = whenwhere.search("a cat", tmp_path, every=True).moments
    assert sorted((moment.start, moment.end) for moment in found) == sorted(3 * events)
