import json
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from planted_features import QUICK, SMALL_PAPER, weights_of
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import whenwhere
from whenwhere.encoders import dual
from whenwhere.training.loop import Loop
from whenwhere.training.moment_task import MomentTask


def test_an_untrained_model_gives_exactly_the_zero_shot_answers(planted, tmp_path):
    model = whenwhere.train(planted / "source/rows.jsonl", tmp_path / "m", epochs=0)
    assert whenwhere.predict(planted / "test/rows.jsonl", model=model) == whenwhere.predict(planted / "test/rows.jsonl")
    np.save(tmp_path / "long.npy", np.random.default_rng(0).normal(size=(900, 512)))
    (tmp_path / "features.json").write_text('{"encoder": "clip-b32", "seconds_per_step": 1}')
    assert whenwhere.find(tmp_path / "long.npy", "a cat", model=model) == whenwhere.find(tmp_path / "long.npy", "a cat")


@pytest.mark.slow
def test_the_default_preset_learns_and_logs(planted, tmp_path, cli):
    cli("train", planted / "source/rows.jsonl", "--out", tmp_path, "--epochs", 15)
    result = cli("evaluate", planted / "test/rows.jsonl", "--model", tmp_path, "--json")
    assert result["R1@0.5"] > 85 > 50 > result["baselines"]["untrained"]["R1@0.5"]
    board = EventAccumulator(str(tmp_path / "logs")).Reload()
    assert {"step/loss/frame", "step/loss/contrastive", "step/loss/span", "epoch/validation"} <= set(
        board.Tags()["scalars"]
    )
    assert {file.suffix for file in tmp_path.iterdir() if file.is_file()} == {".html", ".json", ".safetensors"}


def test_preset_paper_learns_and_needs_no_glove_file_afterwards(planted, tmp_path):
    glove = tmp_path / "glove.txt"
    glove.write_bytes((planted / "glove.txt").read_bytes())
    model = whenwhere.train(
        planted / "source/rows.jsonl", tmp_path / "m", preset="paper", glove=glove, epochs=50, recipe=SMALL_PAPER
    )
    glove.unlink()
    assert whenwhere.evaluate(planted / "test/rows.jsonl", model=model)["R1@0.5"] > 80


def test_a_seed_fixes_the_model(planted, tmp_path):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        whenwhere.train(planted / "source/rows.jsonl", tmp_path / name, seed=seed, epochs=2, recipe=QUICK)
    assert weights_of(tmp_path / "a") == weights_of(tmp_path / "b") != weights_of(tmp_path / "c")


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_model(planted, tmp_path, cli, monkeypatch):
    arguments = ["train", planted / "source/rows.jsonl", "--epochs", "3", "--out"]
    with subprocess.Popen([sys.executable, "-m", "whenwhere", *arguments, tmp_path / "killed"]) as process:
        while process.poll() is None and not (tmp_path / "killed/checkpoint.safetensors").exists():
            time.sleep(0.01)
        process.kill()
    assert not (tmp_path / "killed/model.json").exists()
    cli(*arguments, tmp_path / "whole")
    steps, step = [], Loop._step
    monkeypatch.setattr(Loop, "_step", lambda loop, number: steps.append(number) or step(loop, number))
    cli(*arguments, tmp_path / "killed")
    assert steps[0] > 0
    assert weights_of(tmp_path / "killed") == weights_of(tmp_path / "whole")


def test_another_runs_model_is_replaced_only_when_asked(planted, tmp_path, cli):
    arguments = ["train", planted / "source/rows.jsonl", "--out", tmp_path, "--epochs", 0]
    cli(*arguments)
    before = weights_of(tmp_path)
    assert "--overwrite" in cli(*arguments, "--seed", 1, status=2)
    assert weights_of(tmp_path) == before
    cli(*arguments, "--seed", 1, "--overwrite")
    assert weights_of(tmp_path) != before


def test_a_nan_loss_stops_the_run_and_keeps_the_last_good_model(planted, tmp_path, monkeypatch):
    calls, supervised = [], MomentTask.supervised

    def failing(*arguments):
        calls.append(1)
        return {name: loss * (np.nan if len(calls) > 25 else 1) for name, loss in supervised(*arguments).items()}

    monkeypatch.setattr(MomentTask, "supervised", failing)
    with pytest.raises(whenwhere.WhenwhereError, match="NaN in epoch 2"):
        whenwhere.train(planted / "source/rows.jsonl", tmp_path, epochs=6)
    assert json.loads((tmp_path / "model.json").read_text())["outcome"]["kept_epoch"] == 1
    assert np.isfinite(whenwhere.find(planted / "test/0.npy", "someone eats", model=tmp_path).moments[0].score)


def test_a_newer_format_is_refused(film, tmp_path, cli):
    (tmp_path / "model.json").write_text('{"format_version": 99}')
    assert "newer whenwhere" in cli("find", film, "a cat", "--model", tmp_path, status=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [("[training]\nepoch = 3", "training.epoch: no such setting"), ("[network]\nheads = 5", "multiple"), ("[", "TOML")],
)
def test_a_bad_recipe_is_named(planted, tmp_path, cli, text, message):
    (tmp_path / "r.toml").write_text(text)
    arguments = ["train", planted / "source/rows.jsonl", "--out", tmp_path / "m", "--recipe", tmp_path / "r.toml"]
    assert message in cli(*arguments, status=2)


def test_a_model_of_format_1_opens_and_trains_on(planted, tmp_path, monkeypatch):
    """In floating point, as its own release ran. In int8, one of the 48 rows can tip the other way."""
    monkeypatch.setenv("WHENWHERE_INT8", "0")
    monkeypatch.setattr(dual, "_shared", cache(dual.Encoder))
    stored = Path(__file__).parents[1] / "stored/model-format-1"
    assert whenwhere.evaluate(planted / "test/rows.jsonl", model=stored)["mIoU"] == pytest.approx(91.3, abs=2)
    later = whenwhere.train(planted / "source/rows.jsonl", tmp_path, model=stored, epochs=1, recipe=QUICK)
    assert whenwhere.evaluate(planted / "test/rows.jsonl", model=later)["mIoU"] > 75


@pytest.mark.parametrize(("name", "own"), [("moment-default-format-2", 63.72), ("moment-paper-format-2", 100)])
def test_models_of_format_2_open_whole(planted, name, own):
    result = whenwhere.evaluate(planted / "test/rows.jsonl", model=Path(__file__).parents[1] / "stored" / name)
    assert result["mIoU"] == pytest.approx(own, abs=1)  # What its own release gave.
