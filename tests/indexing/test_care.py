"""`index` leaves out nothing in silence, destroys nothing, and mends what is damaged."""

import os
import shutil
import threading
from concurrent.futures import Executor, Future
from pathlib import Path

import numpy as np
import pytest
from clips import encode

import whenwhere
from whenwhere.core.errors import Cancelled
from whenwhere.core.progress import progress
from whenwhere.datasets.media import list_media
from whenwhere.indexing import tasks
from whenwhere.indexing.update import Indexed
from whenwhere.store.feature_files import read_features
from whenwhere.store.library import Library
from whenwhere.store.library_labels import add_label
from whenwhere.store.library_view import LibraryView


def clip(file, number=0):
    """Each number gives other contents."""
    file.parent.mkdir(parents=True, exist_ok=True)
    return encode(file.with_name("draft.mp4"), np.arange(4), rate=1, offset=number).rename(file)


def listed(library, top):
    return [entry.path.relative_to(top).as_posix() for entry in Library(library).entries()]


@pytest.fixture
def small(tmp_path):
    whenwhere.index(clip(tmp_path / "drive/a.mp4").parent, tmp_path / "library")
    return Library(tmp_path / "library")


@pytest.mark.parametrize("name", ["arrays/features.json", "arrays/clip.part.npy", "labels.jsonl", "writer.lock"])
def test_a_folder_with_something_in_the_way_is_refused(tmp_path, name):
    (mine := tmp_path / "proj" / name).parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(whenwhere.InputError, match=name.split("/")[0]):
        whenwhere.index(tmp_path, tmp_path / "proj")
    assert {file: file.read_text() for file in tmp_path.rglob("*") if file.is_file()} == {mine: "mine"}


def test_only_the_librarys_own_files_are_deleted_or_replaced(small, tmp_path):
    mine = [small.arrays / "clip.part.npy", small.arrays / f"{'0' * 64}.npy", small.folder / "labels.jsonl"]
    for file in mine:
        file.write_text('{"video": "b.mp4", "query": "mine", "start": 0, "end": 1}\n')
    (draft := small.arrays / f".{'0' * 32}.part.npy").touch()
    with pytest.raises(whenwhere.InputError, match="did not write"):
        add_label(small, small.entries()[0], "ours", (0, 1), absent=False)
    whenwhere.index(None, small.folder)
    whenwhere.remove(tmp_path / "drive", small.folder)
    assert all("mine" in file.read_text() for file in mine) and not draft.exists()
    mine[-1].unlink()
    whenwhere.index(None, small.folder)
    assert "ours" in mine[-1].read_text()


def test_links_are_followed_and_what_is_skipped_is_named(tmp_path, caplog, monkeypatch):
    drive, library = tmp_path / "drive", tmp_path / "drive/library"
    wanted = ["a.3gpp", "b.MOD", "c.h264", "d.insv", "e.m2t", "f.qt", "own/g.mp4"]
    for name in [*wanted, "@eaDir/x.mp4", "#recycle/x.mp4", "$RECYCLE.BIN/x.mp4", "locked/x.mp4", "x.xyz", "../up.mp4"]:
        clip(drive / name)
    clip(tmp_path / "other/h.mp4", 1)
    for name, target in {"link": "../other", "again": "own", "own/up": "../..", "link/back": drive, "no": "?"}.items():
        (drive / name).symlink_to(target)
    scandir = os.scandir

    def forbidding(folder):  # File modes do not bind the superuser.
        if str(folder).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", forbidding)
    report = whenwhere.index(drive, library)
    assert listed(library, drive) == sorted([*wanted, "link/h.mp4"])
    assert {Path(name).name for name in report.unreadable} == {"locked", "no"}
    assert {Path(name).name for name in report.skipped} == {"@eaDir", "#recycle", "$RECYCLE.BIN", "x.xyz", "up", "back"}
    assert all(words in caplog.text for words in ["locked cannot be read", "1 .xyz", "3 system folder"])
    assert list_media(drive) == [drive / "a.3gpp", drive / "link/h.mp4"]
    assert "b.MOD is a copy" in caplog.text

    (tmp_path / "other").rename(tmp_path / "unplugged")
    assert whenwhere.index(drive, library).offline == 1
    (drive / "link").unlink()
    assert whenwhere.index(drive, library).removed == 1


def test_a_recycle_bin_that_was_indexed_before_is_dropped(small, tmp_path):
    small.put(small.entries()[0]._replace(id=0, path=clip(tmp_path / "drive/#recycle/a.mp4")))
    assert whenwhere.index(None, small.folder) == Indexed(unchanged=1, removed=1)


def test_files_that_differ_only_at_the_end_are_not_copies(tmp_path):
    for name, last in {"a.mp4": b"1", "b.mp4": b"2", "c.mp4": b"1"}.items():
        (tmp_path / name).write_bytes(bytes(100_000) + last)
    assert list_media(tmp_path) == [tmp_path / "a.mp4", tmp_path / "b.mp4"]


def test_the_view_gives_one_copy_and_prefers_one_that_is_there(small, tmp_path):
    def chosen(folder=None):
        return [entry.path.parent.name for entry in LibraryView(small).entries(folder)]

    for name in ("backup", "spare"):
        whenwhere.index(shutil.copytree(tmp_path / "drive", tmp_path / name), small.folder)
    assert (len(small.entries()), chosen(), chosen(tmp_path / "spare")) == (3, ["backup"], ["spare"])
    clip(tmp_path / "backup/a.mp4", 1)
    shutil.rmtree(tmp_path / "drive")
    assert chosen() == ["spare"]
    clip(tmp_path / "spare/a.mp4", 1)
    assert chosen() == ["drive"]


DAMAGE = {
    "deleted": None,
    "empty": lambda data: b"",
    "truncated": lambda data: data[:1500],
    "zeros": lambda data: bytes(len(data)),
    "zeros after the header": lambda data: data[:128].ljust(len(data), b"\0"),
    "zeros in the middle": lambda data: data[:1000] + bytes(2048) + data[3048:],
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damaged_features_are_announced_and_repaired(small, damage, caplog, monkeypatch):
    monkeypatch.setattr("whenwhere.core.cache._SETTLE_SECONDS", 0)
    assert not small.verify()
    file = small.array_file(small.entries()[0].digest)
    whole = file.read_bytes()
    file.write_bytes(damage(whole)) if damage else file.unlink()
    assert not whenwhere.search("a grey picture", small.folder).moments
    assert caplog.text.count("a.mp4 are missing or damaged") == 1
    with pytest.raises(whenwhere.InputError, match="whenwhere index"):
        read_features(file, None, "clip-b32")
    assert whenwhere.index(None, small.folder) == Indexed(changed=1)
    assert file.read_bytes() == whole


def test_damage_that_cannot_be_repaired_yet_is_named(small, tmp_path, caplog):
    small.array_file(small.entries()[0].digest).unlink()
    shutil.rmtree(tmp_path / "drive")
    assert whenwhere.index(None, small.folder) == Indexed(offline=1)
    assert "while that video is online" in caplog.text


def test_cancelling_keeps_what_was_finished(tmp_path):
    for number in range(3):
        clip(tmp_path / f"drive/{number}.mp4", number)
    told, cancel = [], threading.Event()

    def sink(*report):
        told.append(report)
        if report == ("Indexing", 1, 3):
            cancel.set()

    with pytest.raises(Cancelled), progress(sink), progress(cancel=cancel):
        whenwhere.index(tmp_path / "drive", tmp_path / "library")
    assert [done for label, done, _ in told if label == "Indexing"] == [0, 1]
    assert whenwhere.index(None, tmp_path / "library") == Indexed(added=2, unchanged=1)
    assert told[-1] == ("Indexing", 1, 3)


class KilledWorker(Exception):
    pass


class Dying(Executor):
    """Its workers are killed by some functions."""

    def __init__(self, *deadly):
        self.deadly = deadly

    def submit(self, function, *arguments):
        future = Future()
        future.set_exception(KilledWorker()) if function in self.deadly else future.set_result(None)
        return future


def test_a_video_is_not_blamed_for_workers_that_cannot_load_the_encoder(tmp_path):
    drive = clip(tmp_path / "drive/a.mp4").parent
    with pytest.raises(whenwhere.WhenwhereError, match=r"loading clip-b32.*--memory-limit 0"):
        whenwhere.index(drive, tmp_path / "library", cluster=Dying(tasks.read_video, tasks._encode_blank))
    report = whenwhere.index(drive, tmp_path / "library", cluster=Dying(tasks.read_video))
    assert list(report.unreadable) == [str(drive / "a.mp4")]
