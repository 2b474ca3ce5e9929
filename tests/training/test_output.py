"""A run replaces and deletes only what it wrote, and repairs what is damaged."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from planted_features import QUICK, weights_of
from safetensors.numpy import save
from torch import nn

import whenwhere
from whenwhere.training.checkpoint import Progress, restore_checkpoint, save_checkpoint

WEIGHTS = save({"mine": np.ones(3)})


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    for plot in ("curves", "answers"):
        monkeypatch.setattr(f"whenwhere.reports.run_plots.{plot}", lambda _: b"")


def plant(file, contents=b"mine"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(contents)
    return file


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("report.html", b"<title>Mine</title>"),
        ("model.json", b'{"layers": 3}'),
        ("checkpoint.safetensors", WEIGHTS),
        ("logs", b"mine"),
        ("logs/events.out.tfevents.1.host", b"mine"),
    ],
    ids=["report", "card", "checkpoint", "logs", "events"],
)
def test_a_folder_with_anothers_file_in_the_way_is_refused_before_any_work(tmp_path, cli, name, contents):
    file = plant(tmp_path / name, contents)
    assert str(file) in cli("train", "unread.jsonl", "--out", tmp_path, "--overwrite", status=2)
    assert files_in(tmp_path) == {file: contents}


@pytest.mark.parametrize("name", ["source", "source/report.html", "report.html"])
def test_so_is_one_in_the_way_of_the_source_model(shapes, tmp_path, name):
    file, rows = plant(tmp_path / name), shapes / "source-train/rows.jsonl"
    with pytest.raises(whenwhere.InputError, match=file.name):
        whenwhere.adapt(rows, tmp_path, source=rows, overwrite=True)
    assert files_in(tmp_path) == {file: b"mine"}


def test_a_grid_refuses_anothers_tables(tmp_path):
    file = plant(tmp_path / "tables.md", b"| Mine | too |\n|---|---|\n")
    with pytest.raises(whenwhere.InputError, match=r"tables\.md"):
        whenwhere.grid("moment-paper", tmp_path, tmp_path)
    assert file.read_bytes().startswith(b"| Mine")


def test_only_the_earlier_models_weights_are_deleted(planted, tmp_path):
    names = ["weights-my_best_2026.safetensors", "weights-0123456789ab.safetensors", ".mine.part.safetensors"]
    mine = {plant(tmp_path / name, WEIGHTS) for name in names}
    for seed in (0, 1):
        model = whenwhere.train(planted / "source/rows.jsonl", tmp_path, epochs=0, seed=seed, overwrite=True)
    assert {file for file in tmp_path.iterdir() if file.suffix == ".safetensors"} == {
        *mine,
        tmp_path / model.card.weights,
    }


def test_the_starting_model_is_never_replaced(planted, tmp_path):
    start = shutil.copytree(Path(__file__).parents[1] / "stored/model-format-1", tmp_path / "m")
    before = files_in(start)
    with pytest.raises(whenwhere.InputError, match="starts from"):
        whenwhere.train(planted / "source/rows.jsonl", start, model=start, overwrite=True)
    assert files_in(start) == before


def test_damaged_weights_are_trained_again(planted, tmp_path):
    def train():
        return whenwhere.train(planted / "source/rows.jsonl", tmp_path, epochs=0)

    file, whole = tmp_path / train().card.weights, weights_of(tmp_path)
    for damaged in (whole[:999], whole[:-9999] + b"\1" * 9999, None):
        file.write_bytes(damaged) if damaged else file.unlink()
        train()
        assert weights_of(tmp_path) == whole


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's list of mapped files")
def test_a_restored_checkpoint_is_not_left_mapped(tmp_path):
    network = nn.Linear(99, 99)
    optimiser = torch.optim.AdamW(network.parameters())
    network(torch.ones(99)).sum().backward()
    optimiser.step()
    save_checkpoint(tmp_path, Progress("run"), network, optimiser, {"weight": network.weight + 0})
    kept = restore_checkpoint(tmp_path, network, optimiser)
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()
    assert torch.equal(kept["weight"], network.weight)


def test_a_network_with_a_gru_trains_in_full_precision(planted, tmp_path, monkeypatch):
    casts, forward = [], nn.GRU.forward
    monkeypatch.setattr("whenwhere.training.objective.torch_precision", lambda device: torch.bfloat16)
    monkeypatch.setattr(nn.GRU, "forward", lambda *a: casts.append(torch.is_autocast_enabled("cpu")) or forward(*a))
    whenwhere.train(planted / "source/rows.jsonl", tmp_path, epochs=1, recipe=QUICK)
    assert set(casts) == {False}


def test_another_versions_run_is_not_taken_for_this_ones(planted, tmp_path, monkeypatch):
    whenwhere.train(planted / "source/rows.jsonl", tmp_path, epochs=0)
    monkeypatch.setattr("whenwhere.training.run.version", lambda package: "99")
    with pytest.raises(whenwhere.InputError, match="another version"):
        whenwhere.train(planted / "source/rows.jsonl", tmp_path, epochs=0)
