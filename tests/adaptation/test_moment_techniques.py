import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from planted_features import QUICK, SMALL_PAPER, load_rows, weights_of, write_rows

import whenwhere
from whenwhere.models.moment.correction import CorrectionNetwork
from whenwhere.models.moment.inputs import PriorClip, PriorTokens
from whenwhere.models.moment.settings import MomentSettings
from whenwhere.training.pairs import Scored, choose_pairs, score_pairs

SCORES = np.array([[0.9, 0.8, 0.1], [0.7, 0.2, 0.3], [0.1, 0.1, 0.6]])
EXAMPLES = Path(__file__).parents[2] / "examples"
LAST = {"training": QUICK["training"] | {"keep": "last"}}


@pytest.mark.parametrize(
    ("rule", "per_video", "share", "pairs"),
    [
        ("mutual", 1, 1, {(0, 0), (2, 2)}),
        ("mutual", 2, 1, {(0, 0), (0, 1), (2, 2)}),
        ("mutual", 2, 0.3, {(0, 1)}),
        ("text", 1, 1, {(0, 0), (1, 0), (2, 2)}),
        ("video", 1, 1, {(0, 0), (0, 1), (2, 2)}),
    ],
)
def test_mining_rules(rule, per_video, share, pairs):
    scored = Scored(*np.divmod(np.arange(9), 3), SCORES.ravel())
    assert {divmod(int(n), 3) for n in choose_pairs(scored, rule, per_video, share)} == pairs


def test_the_shortlist_keeps_the_true_pairs_and_their_exact_scores():
    vectors = np.eye(80, dtype=np.float32)
    clips = [PriorClip(np.tile(vector, (3, 1)), np.arange(4), np.zeros((3, 4)), np.ones(3), None) for vector in vectors]
    phrases = [PriorTokens("", np.ones((2, 4)), vector, 5 * vector) for vector in vectors]
    network = CorrectionNetwork(MomentSettings(video_width=80, word_width=4), 1)
    scored = score_pairs(network, clips, phrases, shortlist=3)
    with torch.no_grad():
        exact = network.interaction.all_pairs(network.video(clips), network.sentence(phrases)).numpy()
    assert len(scored.score) <= 6 * 80
    assert scored.score == pytest.approx(exact[scored.video, scored.sentence], abs=1e-6)
    kept = choose_pairs(scored, "mutual", 1, 1)
    assert sorted(scored.video[kept]) == list(range(80))
    assert (scored.video[kept] == scored.sentence[kept]).all()


@pytest.mark.parametrize("unpaired", [False, True])
def test_the_targets_times_and_row_order_change_nothing(planted, tmp_path, unpaired):
    target = shutil.copytree(planted / "target", tmp_path / "target")
    rows = load_rows(target / "rows.jsonl")
    write_rows(target / "other.jsonl", [row | {"start": 99, "end": "never"} for row in reversed(rows)])
    for name in ("rows", "other"):
        source = planted / "source/rows.jsonl"
        whenwhere.adapt(
            target / f"{name}.jsonl", tmp_path / name, source=source, unpaired=unpaired, epochs=2, recipe=LAST
        )
    assert (tmp_path / "rows/model.json").read_text() == (tmp_path / "other/model.json").read_text()
    assert weights_of(tmp_path / "rows") == weights_of(tmp_path / "other")


@pytest.mark.parametrize("mode", ["intermediate", "bridge", "direct"])
@pytest.mark.slow
def test_the_domain_loss_draws_the_domains_together(planted, tmp_path, mode):
    def distances(name, weight):
        recipe = SMALL_PAPER | {"techniques": {"domain": {"mode": mode, "weight": weight}}}
        options = {"source": planted / "source/rows.jsonl", "preset": "paper", "glove": planted / "glove.txt"}
        model = whenwhere.adapt(planted / "target/rows.jsonl", tmp_path / name, epochs=8, recipe=recipe, **options)
        curves = model.card.outcome["curves"]
        assert ("loss/bridge" in curves) == (mode == "bridge")
        return curves["loss/domain_video"][-1][1] / weight

    assert distances("on", 1) < distances("off", 1e-6) / 2


def test_a_folder_and_sentences_are_mined_with_no_source(planted, tmp_path, cli):
    (tmp_path / "s.txt").write_text("someone eats\n\nsomeone waves\nsomeone reads\nsomeone sings\n")
    cli(
        "adapt",
        "--target",
        planted / "target",
        "--sentences",
        tmp_path / "s.txt",
        "--out",
        tmp_path / "m",
        "--epochs",
        2,
        "--techniques",
        "mining",
    )
    assert '"mining/pairs"' in (tmp_path / "m/model.json").read_text()


@pytest.mark.slow
def test_the_example_technique_is_trained_with_the_options_of_its_recipe(planted, tmp_path):
    def distance(name, recipe):
        options = {"source": planted / "source/rows.jsonl", "plugin": EXAMPLES / "coral.py", "fallback": False}
        model = whenwhere.adapt(planted / "target/rows.jsonl", tmp_path / name, recipe=recipe, epochs=2, **options)
        return model.card.outcome["curves"]["coral/distance"][-1][1]

    assert distance("on", EXAMPLES / "coral.toml") < distance("off", {"techniques": {"coral": {"weight": 0}}}) / 2


def test_a_recurring_sentence_keeps_many_windows():
    scored = Scored(np.arange(6), np.zeros(6, int), np.array([0.9, 0.1, 0.8, 0.2, 0.7, 0.3]))
    assert choose_pairs(scored, "mutual", 1, 1, per_sentence=3).tolist() == [0, 2, 4]
