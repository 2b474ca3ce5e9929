"""Adaptation keeps what helps and nothing else, on features in which the encoder's idea of each event is faint."""

import json
import re

import numpy as np
import pytest
from planted_features import WORDS, load_rows, write_domain, write_rows

import whenwhere
from whenwhere.core.features import unit
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.bank import bank_vectors
from whenwhere.training.selection import paired_test

SENTENCES = ["a mouse drinks", "a mouse digs", "two mice fight", "a hand opens the cage", "<b>a wheel</b> turns"]
FAINT = {"techniques": {"events": {"least_contrast": 0}}}


def write_cage(folder, seed, videos, steps, own_look=1.0):
    """Each event has a look of its own, which only the footage can teach, and a faint likeness to its sentence."""
    encoder, random = load_encoder("clip-b32"), np.random.default_rng(seed)
    typical = bank_vectors(encoder).mean(axis=0)
    looks = [0.11 * unit(encoder.encode_text(sentence).vector - typical) for sentence in SENTENCES]
    looks += own_look * 0.5 * unit(np.random.default_rng(99).normal(size=(len(SENTENCES), 512)))
    folder.mkdir()
    (folder / "features.json").write_text('{"encoder": "clip-b32", "seconds_per_step": 1.0}')
    rows = []
    for video in range(videos):
        features = unit(random.normal(size=(steps, 512))) + 2 * unit(np.ones(512))
        for slot in range(0, steps, 96):
            for event, start in zip(
                random.permutation(len(SENTENCES)), slot + random.integers(5, size=2) + [1, 13], strict=False
            ):
                features[start : start + 6] += looks[event]
                rows.append(
                    {"video": f"{video}.npy", "query": SENTENCES[event], "start": int(start), "end": int(start) + 6}
                )
        np.save(folder / f"{video}.npy", features.astype(np.float16))
    return write_rows(folder / "rows.jsonl", rows)


@pytest.fixture(scope="module")
def cage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cage")
    write_cage(folder / "train", 0, 60, 24)
    write_cage(folder / "test", 1, 40, 24)
    return folder


def gain(cage, model):
    return whenwhere.evaluate(cage / "test/rows.jsonl", model=model).gains["untrained"]["mIoU"]


def test_pairs_with_no_labels_or_source_improve_the_model(cage, tmp_path):
    calibrated = whenwhere.adapt(cage / "train/rows.jsonl", tmp_path / "c", techniques=["calibration"])
    assert calibrated.verdict.startswith("Kept the calibration") and gain(cage, calibrated) > 2
    model = whenwhere.adapt(cage / "train/rows.jsonl", tmp_path / "m", recipe=FAINT)
    assert model.verdict.startswith("Kept the model of 5 events")
    assert gain(cage, model) > 5
    page = model.report.read_text()
    assert "Kept the model of 5 events" in page
    assert page.count("data:image/png") == 1


def test_events_that_the_encoder_can_hardly_tell_apart_are_not_mined(cage, tmp_path):
    verdict = whenwhere.adapt(cage / "train/rows.jsonl", tmp_path).verdict
    assert verdict.startswith("Kept the starting model") and "can hardly tell" in verdict


def test_long_recordings_and_a_few_sentences_improve_the_model(cage, tmp_path):
    write_cage(tmp_path / "hours", 2, 4, 1800)
    (tmp_path / "s.txt").write_text("\n".join(SENTENCES))
    model = whenwhere.adapt(tmp_path / "hours", tmp_path / "m", sentences=tmp_path / "s.txt", recipe=FAINT)
    assert model.card.outcome["candidates"][0]["rows"] > 4 * len(SENTENCES)
    assert gain(cage, model) > 2
    assert "&lt;b&gt;a wheel" in model.report.read_text()


def test_a_few_labels_help_further(cage, tmp_path):
    few = write_rows(cage / "train/few.jsonl", load_rows(cage / "train/rows.jsonl")[:60])
    plain, helped = (
        whenwhere.adapt(cage / "train/rows.jsonl", tmp_path / str(n), labels=labels)
        for n, labels in enumerate([None, few])
    )
    assert "learned from 60 labels" in helped.verdict
    assert gain(cage, helped) > gain(cage, plain)


def test_a_source_teaches_what_mining_cannot(planted, tmp_path):
    """The encoder knows nothing of the planted events, and the target has another look."""
    (tmp_path / "s.txt").write_text("\n".join(f"someone {word}" for word in WORDS))
    given = {"sentences": tmp_path / "s.txt", "source": planted / "source/rows.jsonl"}
    model = whenwhere.adapt(planted / "target", tmp_path / "m", **given)
    assert "48 source labels" in model.verdict and model.card.outcome["epochs"] == 0
    assert whenwhere.evaluate(planted / "target/rows.jsonl", model=model).gains["untrained"]["R1@0.5"] > 50


def test_a_source_is_not_thrown_away_for_a_list_of_one_event(cage, tmp_path):
    (tmp_path / "s.txt").write_text(SENTENCES[0])
    model = whenwhere.adapt(
        cage / "test", tmp_path / "m", sentences=tmp_path / "s.txt", source=cage / "train/rows.jsonl"
    )
    assert model.verdict.startswith("Kept the model of 1 sentence") and gain(cage, model) > 1


@pytest.mark.slow
def test_a_source_of_like_sentences_is_calibrated_to_and_an_unlike_one_is_not(data, tmp_path):
    for name, is_alike in [("charades", True), ("reels", False)]:
        rows = [row | {"video": str(data / name / row["video"])} for row in load_rows(data / name / "train.jsonl")]
        (folder := tmp_path / name).mkdir()
        source = write_rows(folder / "source.jsonl", rows[: 1200 if is_alike else 50])
        model = whenwhere.adapt(data / "charades/test.jsonl", folder / "m", source=source)
        assert ("Kept the calibration to the labels" in model.verdict) == is_alike


def test_a_source_counts_where_it_rewords_an_event(cage, tmp_path):
    wordings = ["a white mouse is drinking", "the small mouse drinks water", "a man rides a horse", "it snows"]
    own = [row for row in load_rows(cage / "train/rows.jsonl") if row["query"] == SENTENCES[0]]
    rows = [row | {"query": text} for row, text in zip(own, 2 * wordings, strict=False)]
    (tmp_path / "s.txt").write_text("\n".join(SENTENCES))
    given = {"sentences": tmp_path / "s.txt", "source": write_rows(cage / "train/reworded.jsonl", rows)}
    assert "learned from 4 source labels" in whenwhere.adapt(cage / "test", tmp_path / "m", **given).verdict


@pytest.mark.parametrize("count", [1, 6])
def test_a_few_labels_help_their_own_sentence_and_no_other(cage, tmp_path, count):
    rows = load_rows(cage / "train/rows.jsonl")
    own = write_rows(cage / f"train/{count}.jsonl", [row for row in rows if row["query"] == SENTENCES[0]][:count])
    model, test = whenwhere.train(own, tmp_path), load_rows(cage / "test/rows.jsonl")
    before, after = (whenwhere.predict(cage / "test/rows.jsonl", model=which, top=1) for which in (None, model))
    is_own = np.array([row["query"] == SENTENCES[0] for row in test])
    assert [first != second for first, second in zip(before, after, strict=True)] == is_own.tolist()
    asked = write_rows(cage / f"test/{count}.jsonl", [row for row in test if row["query"] == SENTENCES[0]])
    assert whenwhere.evaluate(asked, model=model).gains["untrained"]["mIoU"] > 1 + count / 2


def test_labels_reach_scan_and_found(cage, tmp_path):
    model = whenwhere.train(cage / "train/rows.jsonl", tmp_path)
    counting = whenwhere.evaluate(cage / "test/rows.jsonl", model=model, count=True).counting
    assert counting["model"]["event_F1"] > counting["untrained"]["event_F1"] + 30


def test_with_nothing_to_learn_the_starting_model_is_kept_exactly(planted, tmp_path, cli):
    noise = write_cage(tmp_path / "noise", 3, 24, 24, own_look=0)
    (tmp_path / "r.toml").write_text("[techniques.events]\nleast_contrast = 0")
    arguments = ["adapt", "--target", noise, "--source", planted / "source/rows.jsonl", "--recipe", tmp_path / "r.toml"]
    assert cli(*arguments, "--out", tmp_path / "safe").startswith("Kept the starting model")
    assert whenwhere.predict(noise, model=tmp_path / "safe") == whenwhere.predict(noise)
    assert len(json.loads((tmp_path / "safe/model.json").read_text())["outcome"]["candidates"]) == 1
    assert (tmp_path / "safe/report.html").read_text().count("data:image/png") >= 1
    assert "fallback was off" in " ".join(cli(*arguments, "--out", tmp_path / "raw", "--no-fallback").split())
    assert whenwhere.predict(noise, model=tmp_path / "raw") != whenwhere.predict(noise)


@pytest.mark.slow
def test_a_network_that_the_target_bears_out_is_kept(planted, tmp_path):
    options = {"source": planted / "source/rows.jsonl", "techniques": ["domain"], "epochs": 12}
    folders = [planted / "test", planted / "target", tmp_path / "plain", tmp_path / "shifted"]
    for shift, folder in enumerate(folders[2:]):  # With half as many held-out rows, the gain is barely significant.
        write_domain(folder, 3 + shift, shift)
    rows = [row | {"video": str(own / row["video"])} for own in folders for row in load_rows(own / "rows.jsonl")]
    target = write_rows(tmp_path / "rows.jsonl", rows)
    model = whenwhere.adapt(target, tmp_path / "m", **options)
    assert model.verdict.startswith("Kept the network")
    assert whenwhere.evaluate(target, model=model).gains["untrained"]["R1@0.5"] > 20


@pytest.mark.slow
def test_footage_alone_needs_no_sentences(library, tmp_path, film):
    model = whenwhere.adapt(library, tmp_path)
    assert model.verdict.startswith("Kept the starting model") and "--sentences" in model.verdict
    assert re.search("pets.mp4|tape.avi|space.mp4", model.report.read_text().partition("Mined pairs")[2])
    assert whenwhere.find(film, "a cat", model=model) == whenwhere.find(film, "a cat")


def test_rows_of_one_video_count_as_one_witness():
    gains = np.repeat([1.0, 1.0, 1.0, -1.0], 50)
    for groups, passes in [(range(200), True), (np.arange(200) // 50, False)]:
        assert paired_test("", gains, groups, 2.5, labelled=False).passed == passes
