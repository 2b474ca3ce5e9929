import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from planted_features import load_rows, weights_of, write_rows

import whenwhere
from whenwhere.models.folder import read_card, read_weights
from whenwhere.models.tube.prior import CURRENT
from whenwhere.pipeline.answers import load_finder
from whenwhere.training.augmentation import crop_space, crop_time, flip
from whenwhere.training.data import Data, Target, read_labels
from whenwhere.training.tube_setup import tube_task


@pytest.mark.slow
def test_an_untrained_tube_model_gives_exactly_the_priors_answer(shapes, tmp_path):
    rows = shapes / "source-train/rows.jsonl"
    model = whenwhere.train(rows, tmp_path, epochs=0)
    assert model.card.task == "tube"
    assert whenwhere.predict(rows, model=model, boxes=True) == whenwhere.predict(rows, boxes=True)


def test_a_later_prior_changes_no_saved_model(shapes, tmp_path, monkeypatch):
    rows = write_rows(shapes / "source-train/one.jsonl", load_rows(shapes / "source-train/rows.jsonl")[:1])
    old = Path(__file__).parents[1] / "stored/tube-format-2"
    monkeypatch.setattr("whenwhere.api.train.write_report", lambda *arguments: None)
    before = whenwhere.predict(rows, model=old)
    later = replace(CURRENT, version=3, choice=replace(CURRENT.choice, looseness=(0, 0)), candidates=8)
    for module in ("pipeline.tubes", "training.tube_setup"):
        monkeypatch.setattr(f"whenwhere.{module}.CURRENT", later)
    migrated = whenwhere.train(rows, tmp_path / "migrated", model=old, epochs=0)
    assert dict(migrated.card.prior["weights"])["size"] == 0.55
    assert whenwhere.predict(rows, model=old) == whenwhere.predict(rows, model=migrated) == before

    new, untrained = whenwhere.train(rows, tmp_path / "new", epochs=0), whenwhere.predict(rows, boxes=True)
    for module in ("pipeline.tubes", "training.tube_setup"):
        monkeypatch.setattr(f"whenwhere.{module}.CURRENT", CURRENT)
    assert whenwhere.predict(rows, model=new, top=1) == untrained != whenwhere.predict(rows, boxes=True)
    with pytest.raises(whenwhere.InputError, match="--overwrite"):
        whenwhere.train(rows, tmp_path / "new", epochs=0)


@pytest.mark.slow
def test_the_default_network_learns_and_validation_scores_it_as_evaluate_does(shapes, tmp_path, cli):
    rows = shapes / "source-train/rows.jsonl"
    cli("train", rows, "--task", "tube", "--out", tmp_path, "--epochs", 3)
    result = cli("evaluate", rows, "--model", tmp_path, "--json")
    assert result["m_vIoU"] > max(65, result["baselines"]["untrained"]["m_vIoU"] + 20)
    data = Data(read_labels(rows, None, None), [], Target())
    card = read_card(tmp_path)
    task = tube_task(data, card.network, load_finder(tmp_path, None, []).moments, tmp_path, None)
    assert 100 * task.quality(task.examples(data.source)).mean() == pytest.approx(result["m_vIoU"], abs=0.01)


@pytest.mark.slow
def test_the_paper_network_learns_end_to_end_and_is_saved_whole(shapes, tiny_paper, tmp_path):
    backbone = shutil.copytree(tiny_paper["backbone"], tmp_path / "resnet")
    rows = write_rows(shapes / "source-train/two.jsonl", load_rows(shapes / "source-train/rows.jsonl")[:2])
    network = tiny_paper | {"augment": False, "dropout": 0, "head_dropout": 0, "backbone": str(backbone)}
    training = {"batch": 2, "batches_per_step": 1, "learning_rate": 3e-3, "min_epoch_steps": 150, "clip_norm": 1}
    model = whenwhere.train(
        rows, tmp_path / "m", preset="paper", epochs=1, recipe={"network": network, "training": training}
    )
    shutil.rmtree(backbone)
    whenwhere.predict(rows, tmp_path / "p.jsonl", model=model)
    assert whenwhere.evaluate(rows, predictions=tmp_path / "p.jsonl")["m_vIoU"] > 40


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.slow
def test_adaptation_runs_every_technique_and_never_reads_target_labels(shapes, tiny_paper, tmp_path, preset):
    target = shapes / "target-train"
    rows = load_rows(target / "rows.jsonl")[:3]
    write_rows(target / "true.jsonl", rows)
    write_rows(target / "false.jsonl", [row | {"start": 0, "end": 1, "boxes": [[0, 1, 1, 2, 2]]} for row in rows])
    recipe = {
        "training": {"min_epoch_steps": 4, "batch": 2, "batches_per_step": 1},
        "network": tiny_paper if preset == "paper" else {},
        "adapting": {"fallback": False},
    }
    for name in ("true", "false"):
        source = shapes / "source-train/rows.jsonl"
        model = whenwhere.adapt(
            target / f"{name}.jsonl", tmp_path / name, source=source, preset=preset, epochs=1, recipe=recipe
        )
    assert weights_of(tmp_path / "true") == weights_of(tmp_path / "false") != weights_of(tmp_path / "true/source")
    adapted, trained = (read_weights(own, read_card(own)) for own in (tmp_path / "true", tmp_path / "true/source"))
    assert adapted.keys() == trained.keys()
    logged = {"loss/target_giou", "loss/adversarial_visual", "discriminator/video", "tubes/kept", "tubes/frames_added"}
    assert logged <= model.card.outcome["curves"].keys()
    assert "Pseudo-tubes dropped" in model.report.read_text()


@pytest.mark.slow
def test_with_nothing_to_check_a_trained_tube_model_by_it_is_kept(shapes, tmp_path):
    options = {"recipe": {"training": {"min_epoch_steps": 2, "batch": 2}}, "epochs": 1}
    start = whenwhere.train(shapes / "source-train/rows.jsonl", tmp_path / "start", **options)
    (tmp_path / "s.txt").write_text("a red square\na green circle\na blue square")
    model = whenwhere.adapt(
        shapes / "source-train", tmp_path / "m", sentences=tmp_path / "s.txt", model=start, **options
    )
    assert model.verdict.count("Kept the starting model") == 2
    assert weights_of(model.folder) == weights_of(start.folder)


def test_a_tube_model_holds_the_model_of_its_moments_and_passes_it_on(shapes, tmp_path, monkeypatch):
    monkeypatch.setattr("whenwhere.api.train.write_report", lambda *arguments: None)
    rows = write_rows(shapes / "source-train/one.jsonl", load_rows(shapes / "source-train/rows.jsonl")[:1])
    options = {"recipe": {"training": {"min_epoch_steps": 1, "batch": 1}}, "epochs": 1}
    model = whenwhere.train(rows, tmp_path / "tubes", **options)
    assert model.verdict.startswith("Moments: Kept the model of 1 sentence")
    [moments] = whenwhere.predict(rows, model=model.folder / "moments", top=1)
    shutil.rmtree(model.folder / "moments")
    adapted = whenwhere.adapt(rows, tmp_path / "adapted", model=model, techniques=["teacher"], **options)
    scores = [whenwhere.predict(rows, model=own, boxes=True)[0].moments[0].score for own in (None, model, adapted)]
    assert scores[0] < scores[1] == scores[2] == moments.moments[0].score


def test_a_flip_swaps_whole_words_and_moves_the_box():
    pixels, boxes, sentence = flip(torch.arange(4.0)[None], np.array([[0, 0.1, 0.25, 0.2]]), "Left of the bright light")
    assert (pixels[0, 3], sentence) == (0, "right of the bright light")
    assert boxes[0] == pytest.approx([0.75, 0.1, 1, 0.2])


@pytest.mark.parametrize("seed", range(5))
def test_crops_keep_the_span_and_the_box_on_its_object(seed):
    random, inside = np.random.default_rng(seed), np.array([0, 0, 1, 1, 0, 0], bool)
    assert inside[crop_time(inside, random)].sum() == 2
    pixels = torch.zeros(6, 3, 100, 200)
    pixels[..., 30:60, 20:70] = 1
    cropped, boxes = crop_space(pixels, np.tile([0.1, 0.3, 0.35, 0.6], (6, 1)), inside, random)
    left, top, right, bottom = (boxes[2] * np.tile(cropped.shape[:1:-1], 2)).round().astype(int)
    assert cropped[2, 0].sum() == cropped[2, 0, top:bottom, left:right].sum() == (right - left) * (bottom - top) > 0
