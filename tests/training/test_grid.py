"""The shipped grids, on generated stand-ins that have the official files' names, keys and widths."""

import json
import shutil

import h5py
import numpy as np
import pytest
from PIL import Image
from planted_features import WORDS

import whenwhere

TINY = {
    "network": {"width": 8, "heads": 2, "steps": 8, "interaction_width": 4},
    "training": {"epochs": 2, "batch": 4, "holdout": 0.25},
}
PUBLISHED = {
    "activitynet": ("sub_activitynet_v1-3.c3d.hdf5", "v_{}", "/c3d_features", 500, ["train", "val_1", "val_2"]),
    "tacos": ("tall_c3d_features.hdf5", "s{}.avi", "", 4096, ["train", "val", "test"]),
    "charades": ("vgg_rgb_features.hdf5", "ID{}", "", 4096, ["train", "test"]),
}


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr("whenwhere.api.train.write_report", lambda *arguments: None)


@pytest.fixture(scope="module")
def official(tmp_path_factory, film):
    root, random = tmp_path_factory.mktemp("official"), np.random.default_rng(0)
    for name, (file, key, inner, width, parts) in PUBLISHED.items():
        (root / name / "videos").mkdir(parents=True)
        videos = {key.format(n): f"someone {WORDS[n]}" for n in range(4)}
        with h5py.File(root / name / file, "w") as archive:
            for video in videos:
                archive[video + inner] = random.normal(size=(12, width)).astype(np.float32)
                shutil.copy(film, root / name / "videos" / (video if "." in video else f"{video}.mp4"))
        timing = (
            {"fps": 30, "num_frames": 570, "timestamps": [[60, 300]]}
            if name == "tacos"
            else {"duration": 19, "timestamps": [[2, 10]]}
        )
        described = json.dumps({video: timing | {"sentences": [sentence]} for video, sentence in videos.items()})
        for part in parts:
            if name == "charades":
                (root / name / f"charades_sta_{part}.txt").write_text(
                    "".join(f"{v} 2 10##{s}\n" for v, s in videos.items())
                )
            (root / name / ("charades.json" if name == "charades" else f"{part}.json")).write_text(described)
    return root


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.slow
def test_the_six_moment_transfers(official, planted, tmp_path, published):
    options = {"glove": planted / "glove.txt", "recipe": TINY, "seeds": [0], "published": published}
    result = whenwhere.grid("moment-paper", official, tmp_path, tables=["table-1"], **options)
    assert len(result.scores) == 6
    assert list(result.scores["charades-tacos"]["full"]) == ["R1@0.3", "R1@0.5", "R5@0.3", "R5@0.5"]
    cards = [json.loads(file.read_text()) for file in (tmp_path / "charades-activitynet").glob("*/model.json")]
    assert sorted(list(card["techniques"]) for card in cards) == [[], ["domain", "mining"]]
    for card in cards:
        assert not card["data"]["target_paired"] and not card["training"]["fallback"]
        widths = card["network"]["video_width"], card["network"]["target_width"]
        assert widths == ((4096, 500) if published else (512, 512))


@pytest.mark.slow
def test_ablations_seeds_and_rivals_resume(official, planted, tmp_path, cli, monkeypatch):
    (rivals := official / "predictions/charades-activitynet").mkdir(parents=True)
    (rivals / "Oracle.jsonl").write_text(4 * '{"moments": [{"start": 2, "end": 10}]}\n')
    options = {"glove": planted / "glove.txt", "recipe": TINY, "transfers": ["charades-activitynet"], "published": True}
    first = whenwhere.grid("moment-paper", official, tmp_path, seeds=[0], **options)
    assert first.scores["charades-activitynet"]["Oracle"]["R1@0.7"] == [100]
    assert len(list(tmp_path.glob("*/*/model.json"))) == 16
    assert Image.open(tmp_path / "figure-3.png").size == (840, 480)
    assert (
        " ± "
        in whenwhere.grid(
            "moment-paper", official, tmp_path / "two", seeds=[0, 1], tables=["table-1"], **options
        ).markdown
    )
    monkeypatch.setattr("whenwhere.training.run.Loop", None)
    assert whenwhere.grid("moment-paper", official, tmp_path, seeds=[0], **options) == first
    assert (tmp_path / "tables.md").read_text().strip() == first.markdown
    assert "table-9" in cli(
        "grid", "moment-paper", "--data", official, "--out", tmp_path, "--tables", "table-9", status=2
    )
    (tmp_path / "figure-3.png").write_text("a user's file")
    with pytest.raises(whenwhere.InputError, match="was not written by"):
        whenwhere.grid("moment-paper", official, tmp_path, seeds=[0], **options)


@pytest.mark.slow
def test_the_two_tube_transfers(shapes, tiny_paper, tmp_path):
    for transfer in ("indoor-outdoor", "real-movie"):
        (tmp_path / transfer).mkdir()
        for part in ("source-train", "source-val", "target-train", "target-test"):
            folder = shapes / part.replace("val", "test")
            rows = [json.loads(line) for line in (folder / "rows.jsonl").read_text().splitlines()[:2]]
            rows = [
                r | {"video": str(folder / r["video"]), "kind": k}
                for r, k in zip(rows, ["declarative", "interrogative"], strict=True)
            ]
            (tmp_path / transfer / f"{part}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    recipe = {"network": tiny_paper, "training": {"epochs": 1, "batches_per_step": 1}}
    result = whenwhere.grid("tube-paper", tmp_path, tmp_path / "runs", recipe=recipe, seeds=[0])
    assert list(result.scores["real-movie"]) == ["source only", "AFA + TFT", "+ GBA", "+ TEX", "+ both"]
    assert len(result.scores["indoor-outdoor"]["+ both"]["interrogative m_vIoU"]) == 1
    assert len(list(tmp_path.glob("runs/*/*/model.json"))) == 10
