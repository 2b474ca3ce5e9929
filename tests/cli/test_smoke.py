"""The main commands, once each."""

import json
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from PIL import Image

from whenwhere.store.feature_files import read_features
from whenwhere.video.reader import open_video

CAT = pytest.approx([6, 11], abs=1)


def span(answer):
    return [answer["moments"][0][edge] for edge in ("start", "end")]


def test_find_and_export(cli, film, tmp_path):
    answer = cli("find", film, "a cat", "--top", 1, "--json")
    assert span(answer) == CAT
    (tmp_path / "answer.json").write_text(json.dumps(answer))
    for name in ("cat.mp4", "cat.jpg", "cat.xml"):
        cli("export", tmp_path / "answer.json", "--out", tmp_path / name)
    assert open_video(tmp_path / "cat.mp4").duration == pytest.approx(np.ptp(span(answer)), abs=0.3)
    assert np.std(Image.open(tmp_path / "cat.jpg")) > 10
    assert film.name in ElementTree.parse(tmp_path / "cat.xml").findtext(".//pathurl")


def test_index_and_search(cli, film, tmp_path):
    cli("index", film.parent, "--library", tmp_path / "library")
    assert span(cli("search", "a cat", "--library", tmp_path / "library", "--top", 1, "--json")) == CAT


def test_hdf5_features_are_read(tmp_path):
    with h5py.File(tmp_path / "all.hdf5", "w") as archive:
        archive["clip"] = np.eye(3)
    assert np.array_equal(read_features(tmp_path / "all.hdf5/clip", 3, "c3d").vectors, np.eye(3))
