import json
import os
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"
    if hasattr(os, "sched_setaffinity"):  # The runtimes' threads spin, so each worker keeps to cores of its own.
        cores, number = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER"][2:])
        os.sched_setaffinity(0, cores[number :: int(os.environ["PYTEST_XDIST_WORKER_COUNT"])] or cores)

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Each worker has its own feature cache. Converted models are shared, and kept in WHENWHERE_TEST_MODELS if set."""
    cache = tmp_path_factory.mktemp("cache")
    if kept := os.environ.get("WHENWHERE_TEST_MODELS"):
        (cache / "models").symlink_to(kept)
    elif "PYTEST_XDIST_WORKER" in os.environ:
        (models := tmp_path_factory.getbasetemp().parent / "models").mkdir(exist_ok=True)
        (cache / "models").symlink_to(models)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WHENWHERE_CACHE", str(cache))
        patch.setenv("WHENWHERE_DEVICE", os.environ.get("WHENWHERE_TEST_DEVICE", "cpu"))
        patch.setenv("WHENWHERE_SENTENCE_ENCODER", "none")  # The default is too large to fetch for every test run.
        yield


@pytest.fixture(autouse=True)
def ordinary_priority():
    """Run as root, the SVT-AV1 encoder leaves its caller at real-time priority, which starves the browser."""
    yield
    if hasattr(os, "sched_setscheduler"):
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("WHENWHERE_DATA", "absent"))
    if not folder.is_dir():
        pytest.skip("WHENWHERE_DATA does not name the evaluation data")
    return folder


@pytest.fixture(scope="session")
def film(tmp_path_factory):
    """Real photographs: coffee for 0-6 s, a cat for 6-11 s, a rocket for 11-19 s."""
    from whenwhere.datasets.demo import write_film

    file = tmp_path_factory.mktemp("film") / "film.mp4"
    write_film(file, [("coffee", 6), ("cat", 5), ("rocket", 8)], rate=4)
    return file


@pytest.fixture
def own_cache(film, tmp_path, monkeypatch):
    """Empty, but for the converted models."""
    import whenwhere
    from whenwhere.core.files import cache_root

    whenwhere.find(film, "a cat")
    (folder := tmp_path / "cache").mkdir()
    (folder / "models").symlink_to(cache_root() / "models")
    monkeypatch.setenv("WHENWHERE_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """Two labelled domains of feature files, and word vectors. See `planted_features`."""
    from planted_features import write_domain, write_glove

    folder = tmp_path_factory.mktemp("planted")
    for seed, (name, shift) in enumerate([("source", 0), ("test", 0), ("target", 1)]):
        write_domain(folder / name, seed, shift)
    write_glove(folder / "glove.txt")
    return folder


@pytest.fixture
def cli(capsys):
    """Run a command in this process, check its exit status, and return what it printed."""
    from whenwhere.cli.main import run

    def command(*arguments, status=0, raw=False):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert code == status, printed.err
        if status:
            return printed.err
        return json.loads(printed.out) if "--json" in arguments and not raw else printed.out

    return command


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    import whenwhere

    folder = tmp_path_factory.mktemp("shapes")
    whenwhere.shapes(folder, clips=6)
    return folder


@pytest.fixture(scope="session")
def tiny_paper(tmp_path_factory):
    from tiny_tubes import tiny_network

    return tiny_network(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def footage(tmp_path_factory):
    """A tree of three videos. The cat appears three times, and browsers cannot play `old/tape.avi`."""
    from clips import encode

    from whenwhere.datasets.demo import write_film
    from whenwhere.video.reader import open_video

    folder = tmp_path_factory.mktemp("footage")
    write_film(folder / "home/pets.mp4", [("grass", 6), ("cat", 5), ("bricks", 9), ("cat", 4), ("coffee", 5)], rate=4)
    write_film(folder / "space.mp4", [("galaxies", 7), ("rocket", 6), ("photographer", 5)], rate=4)
    write_film(
        tape := folder / "old/tape.mp4", [("photographer", 10), ("cat", 3), ("bricks", 5), ("rabbit", 5)], rate=4
    )
    video = open_video(tape)
    encode(tape.with_suffix(".avi"), video.times, "mpeg4", 4, [frame.pixels for frame in video.frames()])
    tape.unlink()
    return folder


@pytest.fixture(scope="session")
def library(footage, tmp_path_factory):
    import whenwhere

    whenwhere.index(footage, folder := tmp_path_factory.mktemp("library"))
    return folder
