from types import SimpleNamespace

import pytest
import torch
from blinking import write_blinking
from torch.nn.functional import normalize

import whenwhere
from whenwhere.adaptation.adversarial import reverse
from whenwhere.adaptation.expansion import TemporalExpansion
from whenwhere.adaptation.graph import graph_distance
from whenwhere.adaptation.threshold import ThresholdFilter
from whenwhere.models.tube.losses import TubeLabels


def step_with(x, confidence):
    """A step whose teacher put boxes at these x, [B, 12], and the span on frames 4 to 8."""
    x = torch.tensor(x)
    boxes, real = torch.stack([x, *[torch.full_like(x, 0.2)] * 3], -1), torch.ones_like(x).bool()
    inside = real & (torch.arange(12) >= 4) & (torch.arange(12) < 8)
    labels = TubeLabels(
        boxes, inside, inside, torch.zeros(0), real, real[:, 0], torch.tensor(confidence)[:, None] * real
    )
    output = SimpleNamespace(output=SimpleNamespace(tokens=SimpleNamespace(frame_mask=real)))
    return SimpleNamespace(pseudo_labels=labels, notes={}, target=SimpleNamespace(output=output))


def test_filtering_drops_unsure_tubes_and_hopping_ones_but_not_fast_ones():
    step = step_with([[0.2 * n - 0.6 for n in range(12)], [0.5] * 12, [0.2, 0.8] * 6], [0.9, 0.6, 0.9])
    ThresholdFilter(ThresholdFilter.Options(), None).refine(step)
    assert step.pseudo_labels.kept.tolist() == [True, False, False]


def test_expansion_widens_only_the_boxes_and_stops_at_a_jump():
    step = step_with([[0.5] * 12, [0.1] * 3 + [0.5] * 9], [0.9, 0.9])
    TemporalExpansion(TemporalExpansion.Options(), None).refine(step)
    labels = step.pseudo_labels
    assert [row.nonzero()[[0, -1], 0].tolist() for row in labels.boxed] == [[2, 9], [3, 9]]
    assert labels.inside.sum(1).tolist() == [4, 4]


def test_the_graph_distance_ignores_order_but_not_roles_and_can_be_learned():
    torch.manual_seed(0)
    source = normalize(torch.randn(1, 8, 32), dim=-1)
    assert graph_distance(source, source[:, [3, 0, 1, 2, 5, 4, 7, 6]]) < 0.01
    assert graph_distance(source, source.roll(4, 1)) > 0.3
    target = torch.randn(1, 8, 32, requires_grad=True)
    optimiser = torch.optim.Adam([target], 0.2)
    for _ in range(25):
        optimiser.zero_grad()
        (distance := graph_distance(source, normalize(target, dim=-1))).backward()
        optimiser.step()
    assert distance < 0.05


TECHNIQUES = ["teacher", "adversarial", "threshold", "graph", "expansion"]


@pytest.fixture(scope="module")
def haze(tiny_paper, tmp_path_factory):
    """Hazy test rows, and a function that adapts a model trained in clear air to other hazy rows."""
    source, target, test = (
        write_blinking(tmp_path_factory.mktemp("blinking"), clips, seed, haze)
        for seed, (clips, haze) in enumerate([(48, 0), (48, 0.5), (16, 0.5)])
    )
    sizes = {"width": 32, "heads": 2, "layers": 1, "feed_forward": 32, "frames": 6, "short_side": 32}
    calm = {"dropout": 0, "head_dropout": 0, "input_dropout": 0.1, "augment": False}
    recipe = {"network": sizes | calm | {"backbone": tiny_paper["backbone"]}}

    def options(steps):
        training = {"min_epoch_steps": steps, "learning_rate": 3e-3}
        return {"out": tmp_path_factory.mktemp("model"), "epochs": 1, "recipe": recipe | {"training": training}}

    def adapt(steps, techniques):
        return whenwhere.adapt(target, source=source, model=start, techniques=techniques, **options(steps))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("whenwhere.api.train.write_report", lambda *arguments: None)
        start = whenwhere.train(source, preset="paper-small", **options(120))
        yield test, adapt


@pytest.mark.slow
def test_the_whole_method_beats_source_only_on_rows_that_it_did_not_train_on(haze, tmp_path):
    test, adapt = haze
    scores = []
    for techniques in (TECHNIQUES, []):
        whenwhere.predict(test, answers := tmp_path / f"{len(techniques)}.jsonl", model=adapt(50, techniques))
        scores.append(whenwhere.evaluate(test, predictions=answers)["m_vIoU"])
    assert scores[0] > scores[1] + 1


@pytest.mark.slow
def test_each_technique_changes_the_predictions(haze):
    test, adapt = haze
    tubes = {
        tuple(answer.moments[0].boxes for answer in whenwhere.predict(test, model=adapt(6, TECHNIQUES[:count])))
        for count in range(len(TECHNIQUES) + 1)
    }
    assert len(tubes) == len(TECHNIQUES) + 1


def test_reversal_passes_values_and_turns_gradients_round():
    features = torch.tensor([2.0], requires_grad=True)
    (reversed_features := reverse(features, 0.25)).backward()
    assert (reversed_features.item(), features.grad.item()) == (2, -0.25)


def test_a_refinement_needs_its_teacher(shapes, tmp_path, cli):
    arguments = ["--target", shapes / "target-train/rows.jsonl", "--task", "tube", "--out", tmp_path]
    assert "output of teacher" in cli("adapt", *arguments, "--techniques", "threshold", status=2)
