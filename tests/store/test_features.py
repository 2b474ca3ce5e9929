import json
import os
import time

import h5py
import numpy as np
import pytest
from clips import encode, told_time

from whenwhere import InputError
from whenwhere.core.cache import Cache, settled_state
from whenwhere.store.feature_files import read_features
from whenwhere.store.video_features import encode_video

ARRAY = np.random.default_rng(0).normal(size=(10, 4)).astype(np.float32)


class Clock:
    """An encoder that reads the time off each picture, and counts them."""

    name, identity, size = "clock", "clock", (32, 32)

    def __init__(self, fail_after=None):
        self.seen, self.fail_after = 0, fail_after

    def encode_images(self, pictures):
        for pixels in pictures:
            if self.seen == self.fail_after:
                raise KeyboardInterrupt
            self.seen += 1
            yield np.array([told_time(pixels)], np.float16)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WHENWHERE_CACHE", str(tmp_path / "cache"))


def test_only_what_has_not_been_seen_is_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr("whenwhere.store.video_features._CHUNK_FRAMES", 64)
    file = encode(tmp_path / "a.mp4", np.arange(200) / 2, rate=2)
    with pytest.raises(KeyboardInterrupt):
        encode_video(file, Clock(fail_after=70))
    resumed, again = Clock(), Clock()
    features = encode_video(file, resumed)
    assert np.array_equal(encode_video(file.rename(tmp_path / "moved.mp4"), again).vectors, features.vectors)
    assert (resumed.seen, again.seen) == (len(features.vectors) - 64, 0)
    assert features.vectors[:12, 0] == pytest.approx(features.middles[:12], abs=0.5)


def test_a_changed_file_is_noticed_even_with_its_size_and_time_put_back(tmp_path, monkeypatch):
    monkeypatch.setattr("whenwhere.core.cache._SETTLE_SECONDS", 0)
    file = tmp_path / "a.mp4"
    file.write_bytes(b"one")
    status, before = file.stat(), Cache().fingerprint(file)
    file.write_bytes(b"two")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert Cache().fingerprint(file) != before


def test_the_cap_evicts_what_has_gone_unused_longest(monkeypatch):
    monkeypatch.setenv("WHENWHERE_CACHE_GB", str(2.5 * ARRAY.nbytes / 1e9))
    cache = Cache()
    cache.put("a", ARRAY)
    cache.put("b", ARRAY)
    cache.get(["a"])
    cache.put("c", ARRAY)
    assert [array is not None for array in cache.get(["a", "b", "c"])] == [True, False, True]


@pytest.mark.parametrize("whole_bytes", [0, 128, 200])
def test_a_zero_filled_array_is_computed_again(whole_bytes):
    (cache := Cache()).put("a", ARRAY)
    [file] = cache.folder.glob("*/*.npy")
    file.write_bytes(file.read_bytes()[:whole_bytes].ljust(file.stat().st_size, b"\0"))
    assert np.array_equal(cache.remember("a", lambda: ARRAY), ARRAY)
    cache.put("zeros", 0 * ARRAY)
    assert all(array is not None for array in cache.get(["a", "zeros"]))


def test_a_file_just_written_is_unsettled_though_it_was_created_long_ago(tmp_path, monkeypatch):
    """On Windows, `st_ctime` is the creation time."""
    monkeypatch.setattr("whenwhere.core.cache.file_state", lambda _: (3, time.time_ns(), 0, 1))
    assert not settled_state(tmp_path)
    monkeypatch.setattr("whenwhere.core.cache.file_state", lambda _: (3, 5, 0, 1))
    assert settled_state(tmp_path) == "[3, 5, 0, 1]"


def test_every_published_layout_of_features(tmp_path):
    np.save(tmp_path / "a.npy", ARRAY)
    np.savez(tmp_path / "a.npz", features=ARRAY, other=ARRAY[:1])
    with h5py.File(tmp_path / "all.hdf5", "w") as archive:
        archive["s1.avi"], archive["v_x/c3d_features"] = ARRAY, ARRAY
    for name in ["a.npy", "a.npz", "all.hdf5/s1.avi", "all.hdf5/v_x"]:
        features = read_features(tmp_path / name, 25.0, "c3d")
        assert np.array_equal(features.vectors, ARRAY)
        assert features.edges == pytest.approx(np.arange(11) * 2.5)


@pytest.mark.parametrize(
    ("array", "duration", "message"),
    [
        (ARRAY * np.nan, 10, "NaN"),
        (ARRAY[0], 10, r"\[steps, width\]"),
        (ARRAY, 60, "seconds_per_step"),
        (np.array([{"runs": "code"}]), 10, "cannot be read"),
    ],
)
def test_bad_features_are_refused_by_name(tmp_path, array, duration, message):
    np.save(tmp_path / "a.npy", array)
    (tmp_path / "features.json").write_text(json.dumps({"encoder": "c3d", "seconds_per_step": 1}))
    with pytest.raises(InputError, match=rf"a\.npy.*{message}"):
        read_features(tmp_path / "a.npy", duration, "c3d")
