import os
import shutil

import huggingface_hub
import numpy as np
import pytest
from tiny_encoders import save_tiny

import whenwhere
from whenwhere.encoders.converted import converted_folder, is_intact
from whenwhere.encoders.dual import Encoder, load_encoder
from whenwhere.encoders.names import HUB_NAMES
from whenwhere.models.moment.bank import bank_sentences, bank_vectors

PICTURE = np.random.default_rng(0).integers(0, 255, (32, 32, 3), np.uint8)
DAMAGE = {
    "image/network.bin": lambda file: os.truncate(file, file.stat().st_size // 2),
    "vocabulary/tokenizer.json": lambda file: file.write_bytes(b""),
    "vocabulary/tokens.npy": lambda file: file.write_bytes(bytes(file.stat().st_size)),
    "vocabulary/positions.npy": lambda file: file.unlink(),
    "vocabulary/manifest.json": lambda file: file.write_bytes(b""),
}


def vectors(source):
    encoder = Encoder(str(source), converted_folder(str(source)))
    return [encoder.encode_text("a red square").vector, *encoder.encode_images([PICTURE])]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    save_tiny(folder := tmp_path_factory.mktemp("clip"), "clip")
    return folder


@pytest.fixture
def folder(source, tmp_path, monkeypatch):
    """A copy of the converted model, in a cache of its own."""
    vectors(source)
    original = converted_folder(str(source))
    monkeypatch.setenv("WHENWHERE_CACHE", str(tmp_path))
    monkeypatch.setitem(HUB_NAMES, "tiny", str(source))
    return shutil.copytree(original, converted_folder(str(source)), copy_function=shutil.copy)


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_file_is_reported_and_converted_again(source, folder, name):
    expected = vectors(source)
    assert whenwhere.doctor().models["tiny"]
    DAMAGE[name](folder / name)
    assert not whenwhere.doctor().models["tiny"]
    assert np.array_equal(vectors(source), expected)
    assert whenwhere.doctor().models["tiny"]


def test_a_copied_cache_is_intact(folder):
    (folder / "image/network.bin").touch()
    assert is_intact(folder / "image")


def test_read_only_blobs_are_cleared_under_the_rule_of_windows(source, folder, monkeypatch):
    def unlink(path, *, dir_fd=None, real=os.unlink):
        if not os.stat(path, dir_fd=dir_fd).st_mode & 0o200:
            raise PermissionError(path)
        real(path, dir_fd=dir_fd)

    (folder / "image/1.blob").touch(0o440)
    monkeypatch.setattr(os, "unlink", unlink)
    assert whenwhere.clear_cache(models=True) > 0
    assert not folder.exists()


def test_three_encoders_stay_loaded():
    names = ["clip-b32", "siglip2-b16", "some/other"]
    assert [load_encoder(name) for name in names] == [load_encoder(name) for name in names]


def test_the_default_encoders_keep_the_identity_in_stored_cache_keys():
    assert load_encoder("clip-b32").identity.startswith("vit_base_patch32_clip_224-openai-83867ff3cdd2")
    assert load_encoder("siglip2-b16").identity.startswith("siglip2-base-patch16-224-962521c7bae4")


def test_fetch_keeps_only_the_converted_copy_which_then_runs_offline(source, tmp_path, monkeypatch, cli):
    def download(name, *, cache_dir, local_files_only, **_):
        if local_files_only and not (cache_dir and cache_dir.exists()):
            raise FileNotFoundError(name)
        return shutil.copytree(source, cache_dir / "snapshot", dirs_exist_ok=True)

    expected = vectors(source)
    monkeypatch.setenv("WHENWHERE_CACHE", str(tmp_path))
    monkeypatch.setitem(HUB_NAMES, "tiny", "some/tiny")
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(huggingface_hub, "model_info", lambda *_, **__: None)
    assert "tiny" in cli("fetch", "tiny")
    assert not list(tmp_path.rglob("*.safetensors"))
    monkeypatch.delattr(huggingface_hub, "model_info")
    assert np.array_equal(vectors("some/tiny"), expected)
    assert "no model called big" in cli("fetch", "big", status=2)


def test_the_query_bank_is_encoded_by_fetch_and_outlives_the_features(source, folder, monkeypatch):
    whenwhere.fetch("tiny")
    expected = (encoder := load_encoder("tiny")).text_vectors(bank_sentences())
    whenwhere.clear_cache()
    with monkeypatch.context() as patch:
        patch.delattr(Encoder, "text_vectors")
        assert np.array_equal(bank_vectors(encoder), expected)
    assert np.array_equal(bank_vectors(encoder, bank_sentences()[:2]), expected[:2])
    for file in folder.glob("sentences-*/vectors.npy"):
        file.write_bytes(bytes(file.stat().st_size))
    assert np.array_equal(bank_vectors(encoder), expected)
