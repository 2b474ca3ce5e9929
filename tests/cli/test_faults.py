"""A full disk, a shared or damaged cache, and no network."""

import json
import resource
import shutil
import subprocess
import sys

import pytest
from planted_features import weights_of

import whenwhere
from whenwhere.core.cache import Cache
from whenwhere.core.files import cache_root


def with_room(size, *arguments):
    """Run a command that can write no file past `size` bytes. It must fail with one plain message."""
    done = subprocess.run(
        [sys.executable, "-m", "whenwhere", *map(str, arguments), "--quiet"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr[:7], "room" in done.stderr) == (1, "error: ", True), done.stderr


@pytest.mark.slow
def test_a_full_disk_leaves_a_library_whole(footage, film, library, tmp_path):
    copy = shutil.copytree(library, tmp_path / "library")
    with_room(10_000, "index", film.parent, "--library", copy)
    assert len(whenwhere.contents(copy).videos) == 3
    assert whenwhere.search("a rocket", copy).found
    assert whenwhere.index(film.parent, copy).added == 1


@pytest.mark.slow
def test_a_full_disk_leaves_the_earlier_model(planted, tmp_path, own_cache):
    whenwhere.train(planted / "source/rows.jsonl", tmp_path / "m", epochs=0)
    before = weights_of(tmp_path / "m")
    with_room(300_000, "train", planted / "source/rows.jsonl", "--out", tmp_path / "m", "--epochs", 1, "--overwrite")
    assert weights_of(tmp_path / "m") == before
    assert not list((tmp_path / "m").glob(".*"))


@pytest.mark.parametrize("suffix", [".mp4", ".jpg", ".otio", ".csv"])
@pytest.mark.slow
def test_a_full_disk_leaves_the_earlier_export(film, tmp_path, suffix):
    (tmp_path / "a.json").write_text(json.dumps(whenwhere.find(film, "a cat").to_dict(), indent=2))
    (out := tmp_path / f"out{suffix}").write_text("earlier")
    with_room(100, "export", tmp_path / "a.json", "--out", out, "--overwrite")
    assert out.read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.slow
def test_processes_share_a_cache_and_a_library(footage, tmp_path, own_cache, library):
    index = [sys.executable, "-m", "whenwhere", "index", footage, "--json", "--library"]
    processes = [subprocess.Popen([*index, tmp_path / name], stdout=subprocess.PIPE) for name in "aab"]
    assert sorted(json.loads(process.communicate()[0])["added"] for process in processes) == [0, 3, 3]
    assert whenwhere.search("a cat", tmp_path / "a") == whenwhere.search("a cat", library)


@pytest.mark.slow
def test_clearing_mends_a_damaged_cache_and_spares_other_files(film, own_cache, cli):
    answer = whenwhere.find(film, "a cat")
    (own_cache / "features/catalogue.sqlite").write_text("no database " * 100)
    (mine := own_cache / "features/mine.npy").write_text("not the cache's")
    assert "clear-cache" in cli("find", film, "a cat", status=2)
    cli("clear-cache")
    assert [file for file in (own_cache / "features").rglob("*") if file.is_file()] == [mine]
    assert Cache().size() == 0
    assert whenwhere.find(film, "a cat") == answer


def test_once_cached_nothing_opens_a_socket(film, own_cache):
    refuse = "import sys; sys.addaudithook(lambda event, _: event.startswith('socket.') and 1 / 0)"
    script = f"{refuse}; import whenwhere; assert whenwhere.find(sys.argv[1], 'a cat').found"
    subprocess.run([sys.executable, "-c", script, film], check=True)


def test_doctor(film, cli):
    whenwhere.find(film, "a cat")
    found = cli("doctor", "--json")
    assert found["device"].startswith("cpu") and found["models"]["clip-b32"] and all(found["codecs"].values())
    assert found["cache_gb"]["models"] > 0.2
    assert str(cache_root()) in cli("doctor")
