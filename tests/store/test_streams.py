"""Named streams, and the libraries of earlier formats.

`stored/library-format-N` were written from `stored/library-footage` (stills from the demo) by the releases of those
formats. Their root is /footage, and they have two labels. Format 2 sampled `rocket.mp4` sparsely.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import whenwhere
from whenwhere.core.features import VideoFeatures
from whenwhere.indexing import tasks, update
from whenwhere.store.feature_files import read_features
from whenwhere.store.library import FORMAT_VERSION, Entry, Library
from whenwhere.store.library_labels import add_label
from whenwhere.store.segment_index import SegmentIndex

STORED = Path(__file__).parents[1] / "stored"


def held(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def old_library(number, folder):
    return Library(shutil.copytree(STORED / f"library-format-{number}", folder / "library"))


def plug_in(library, folder):
    whenwhere.relink("/footage", shutil.copytree(STORED / "library-footage", folder / "footage"), library.folder)


def test_each_stream_has_its_own_edges_width_and_type(tmp_path):
    library, random = Library.create(tmp_path / "library", "clip-b32"), np.random.default_rng(0)
    frames = VideoFeatures(random.normal(size=(3, 8)).astype(np.float16), np.array([0, 0.04, 2.5, 9]), "clip-b32")
    cuts = VideoFeatures(np.array([[0.0], [100000.04]]), np.array([0, 2.5, 9]), "cuts")
    library.put_video(digest := "a" * 64, {"frames": frames}, SegmentIndex.of(frames.vectors, np.eye(8)), "mine", False)
    library.put_stream(digest, "structure", cuts)
    library.put(entry := Entry(0, Path("/a.mp4"), "", digest, 9))
    copied = shutil.copytree(library.arrays, tmp_path / "copied") / f"{digest}.npy"
    for read, written in [
        (library.stream(entry, "frames"), frames),
        (library.stream(entry, "structure"), cuts),
        (read_features(library.array_file(digest), 9, "clip-b32"), frames),
        (read_features(copied, None, "clip-b32"), frames),
    ]:
        assert np.array_equal(read.vectors, written.vectors)
        assert (read.edges.tolist(), read.encoder) == (written.edges.tolist(), written.encoder)
    assert np.array_equal(library.steps(entry, [range(1), range(2, 3)], 8), np.load(copied)[[0, 2]])
    assert (library.stream(entry, "speech"), library.samplings()) == (None, {digest: "mine"})
    library.forget(library.entries(), [])
    assert [file.name for file in library.arrays.iterdir()] == ["features.json"]


@pytest.mark.parametrize("number", [1, 2])
def test_an_old_library_is_searched_without_a_write(number, tmp_path):
    library = old_library(number, tmp_path)
    before, (cat, rocket) = held(library.folder), library.entries()
    best = whenwhere.search("a cat", library.folder).moments[0]
    assert (Path(best.video).name, best.start, best.end) == ("cat.mp4", 4, 8)
    assert library.stream(rocket, "frames").edges.tolist() == list(range(65))
    assert read_features(library.array_file(cat.digest), 12, "clip-b32").edges.tolist() == list(range(13))
    assert library.stream(cat, "structure") is None
    assert library.samplings() == {cat.digest: "even", rocket.digest: "even"}
    assert held(library.folder) == before


@pytest.mark.parametrize("number", [1, 2])
def test_an_old_library_is_migrated_without_encoding(number, tmp_path, monkeypatch):
    monkeypatch.setattr(update, "SAMPLING", "even")
    monkeypatch.setattr(tasks, "load_encoder", None)
    plug_in(library := old_library(number, tmp_path), tmp_path)
    arrays, sparse = held(library.arrays), library.sparse()
    assert whenwhere.index(None, library.folder) == update.Indexed(unchanged=2)
    with library.database() as database:
        assert database.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)
    assert (held(library.arrays), library.sparse(), len(library.with_segments())) == (arrays, sparse, 2)
    assert add_label(library, library.entries()[0], "a drink", (0, 4), absent=False) == 3
    rows = [json.loads(line) for line in (library.folder / "labels.jsonl").read_text().splitlines()]
    assert [(row["query"], "absent" in row) for row in rows] == [("my pet", 0), ("my pet", 1), ("a drink", 0)]


def test_another_sampling_rereads_online_videos_and_keeps_them_dense(tmp_path, monkeypatch):
    def read(task):
        result = tasks.IndexResult("", tasks.Cache().fingerprint(task.file), {})
        frames = VideoFeatures(np.ones((2, 512)), np.array([0, 0.5, 7]), "clip-b32")
        return result if task.arrays else tasks.IndexResult(*result[:2], {"frames": frames}, not task.thorough, "new")

    monkeypatch.setattr(update, "SAMPLING", "new")
    monkeypatch.setattr(tasks, "read_video", read)
    library = old_library(2, tmp_path)
    sparse = library.sparse()
    assert whenwhere.index(None, library.folder) == update.Indexed(offline=2)
    assert set(library.samplings().values()) == {"even"}
    plug_in(library, tmp_path)
    assert whenwhere.index(None, library.folder) == update.Indexed(changed=2)
    assert (set(library.samplings().values()), library.sparse()) == ({"new"}, sparse)
    assert [(e.duration, library.features(e).edges.tolist()) for e in library.entries()] == 2 * [(7, [0, 0.5, 7])]
    assert whenwhere.index(None, library.folder) == update.Indexed(unchanged=2)
