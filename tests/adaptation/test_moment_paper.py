"""The presets `paper` and `paper-small`, and the events that they mine and splice."""

from pathlib import Path

import numpy as np
import pytest
import torch
from planted_features import load_rows

import whenwhere
from whenwhere.adaptation.domain import _restyle
from whenwhere.models.moment.encoders import Sequences
from whenwhere.models.moment.inputs import Clip
from whenwhere.training.events import events_of, spliced
from whenwhere.training.moment_examples import MomentExample


@pytest.fixture(autouse=True)
def findings(monkeypatch):
    """What each run would have put in its report."""
    seen = []
    monkeypatch.setattr("whenwhere.api.train.write_report", lambda folder, card, own: seen.append(own))
    return seen


def test_preset_paper_keeps_a_model_that_has_mined(planted, tmp_path):
    """Only the network is shrunk. It is too small to improve, so patience runs out as early as it can."""
    options = {"source": planted / "source/rows.jsonl", "preset": "paper", "glove": planted / "glove.txt"}
    recipe = {"network": {"width": 2, "heads": 1, "steps": 2, "interaction_width": 1}}
    model = whenwhere.adapt(
        planted / "target/rows.jsonl", tmp_path, unpaired=True, techniques=["mining"], recipe=recipe, **options
    )
    outcome = model.card.outcome
    assert outcome["curves"]["loss/target_contrastive"][0][0] == 11 <= outcome["kept_epoch"]
    assert outcome["epochs"] == outcome["kept_epoch"] + 10


def test_paper_small_needs_no_glove_and_mines_events(planted, tmp_path, findings):
    recipe = {"training": {"epochs": 3}, "adapting": {"epochs": 1, "min_epoch_steps": 3}}
    target, source = planted / "target/rows.jsonl", planted / "source/rows.jsonl"
    model = whenwhere.adapt(target, tmp_path, source=source, unpaired=True, preset="paper-small", recipe=recipe)
    assert model.card.network["word_encoder"] == "clip-b32"
    assert (tmp_path / "source/model.json").exists()
    assert whenwhere.evaluate(planted / "test/rows.jsonl", model=model)["R1@0.5"] > 60

    truth = {(row["video"], row["query"]): row for row in load_rows(target)}
    mined = [(truth.get((pair.path.name, pair.query)), pair.segment) for pair in findings[-1].pairs]
    assert len(mined) > 5
    assert np.mean([bool(row) and row["start"] - 1 < a < b < row["end"] + 1 for row, (a, b) in mined]) > 0.7

    with pytest.raises(whenwhere.InputError, match="Leave out --glove"):
        whenwhere.train(source, tmp_path / "more", model=model, glove=planted / "glove.txt")


def test_a_short_video_is_cut_where_its_picture_changes():
    vectors = np.repeat(np.eye(3), [2, 7, 3], axis=0) + np.random.default_rng(0).normal(0, 0.05, (12, 3))
    clip = Clip(vectors, 5 + np.arange(13) / 2)
    assert [(*event.edges[[0, -1]], len(event.vectors)) for event in events_of(clip, 2)] == [
        (5, 6, 2),
        (6, 9.5, 7),
        (9.5, 11, 3),
    ]
    assert [len(events_of(clip, seconds)) for seconds in (0.01, 100)] == [12, 1]


@pytest.mark.parametrize("window", [(2, 5), (0, 10)])
def test_a_spliced_label_follows_its_moment(window):
    def example(values, window):
        return MomentExample(Path(), Clip(np.array(values)[:, None], np.arange(11)), None, (window,))

    own, other, random = example(range(10), window), example([-1] * 10, (0, 2)), np.random.default_rng(0)
    made = [spliced(own, [other], random) for _ in range(20)]
    for new in made:
        [(first, last)] = new.windows
        assert new.clip.vectors[:, 0].tolist() == [-1] * first + list(range(*window)) + [-1] * (10 - last)
    assert (len({new.windows for new in made}) > 2) == (window == (2, 5))


@pytest.mark.parametrize("alpha", [0.2, 0.8])
def test_alpha_places_the_bridge_between_the_domains(alpha):
    states, mask = torch.tensor([-1.0, 1.0]).reshape(2, 1, 1), torch.ones(2, 1, dtype=torch.bool)
    source, target = (Sequences(own, mask, own) for own in (states, 3 * states + 10))
    mean, deviation = 10 * alpha, 1 + 2 * alpha
    between = _restyle(source, target, alpha).states.flatten().tolist()
    assert between == pytest.approx([mean - deviation, mean + deviation], abs=1e-3)
