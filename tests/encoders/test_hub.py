from fnmatch import fnmatch

import huggingface_hub
import pytest

from whenwhere.encoders.hub import ModelUnavailable, model_files
from whenwhere.encoders.names import HUB_NAMES, REVISIONS


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The files of a stand-in repository, which are downloaded to `tmp_path`, and the revisions asked for."""
    files, revisions = {}, set()

    def download(_, *, revision, cache_dir, local_files_only, allow_patterns):
        revisions.add(revision)
        for name, text in files.items():
            if not local_files_only and any(fnmatch(name, pattern) for pattern in allow_patterns):
                (tmp_path / name).write_text(text)
        return tmp_path

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(huggingface_hub, "model_info", lambda *_, **__: None)
    return files, revisions


@pytest.mark.parametrize(
    ("config", "weights"),
    [('{"architecture": "vit"}', "open_clip_model.safetensors"), ('{"model_type": "clip"}', "model.safetensors")],
)
def test_only_the_weights_of_the_whole_model_are_downloaded_at_the_pinned_revision(hub, config, weights):
    files, revisions = hub
    files |= {"config.json": config, "model.safetensors": "", "open_clip_model.safetensors": ""}
    assert [file.name for file in model_files(HUB_NAMES["clip-b32"]).glob("*.safetensors")] == [weights]
    assert revisions == {REVISIONS[HUB_NAMES["clip-b32"]]}


def test_no_download_starts_when_the_hub_cannot_be_reached(hub, tmp_path, monkeypatch):
    def unreachable(*_, **__):
        raise TimeoutError

    hub[0]["open_clip_model.safetensors"] = ""
    monkeypatch.setattr(huggingface_hub, "model_info", unreachable)
    with pytest.raises(ModelUnavailable, match="TimeoutError"):
        model_files("some/model")
    assert not list(tmp_path.iterdir())


def test_a_timeout_of_years_is_cut_to_one_that_a_socket_can_wait(hub, monkeypatch):
    hub[0]["open_clip_model.safetensors"] = ""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    model_files("some/model")
    assert 3600 < huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT < 2**31 / 1000
