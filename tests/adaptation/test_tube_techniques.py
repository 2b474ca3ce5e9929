from types import SimpleNamespace

import pytest
import torch
from torch.nn.functional import normalize

import whenwhere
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


@pytest.fixture
def curves(shapes, tiny_paper, tmp_path):
    """The curves of a short adaptation of one tiny source model."""
    source, network = shapes / "source-train/rows.jsonl", tiny_paper | {"augment": False, "frames": 6, "layers": 1}
    start = whenwhere.train(source, tmp_path / "start", preset="paper", epochs=0, recipe={"network": network})

    def adapt(**techniques):
        training = {"batch": 2, "batches_per_step": 1, "learning_rate": 3e-3, "min_epoch_steps": 10, "clip_norm": 1}
        recipe = {"training": training, "techniques": techniques}
        options = {"source": source, "model": start, "epochs": 4, "recipe": recipe, "overwrite": True}
        outcome = whenwhere.adapt(shapes / "target-train/rows.jsonl", tmp_path / "m", **options).card.outcome
        return {name: [value for _, value in curve] for name, curve in outcome["curves"].items()}

    return adapt


def test_discriminators_learn_and_reversal_fights_them(curves):
    levels = ["visual", "textual", "frame", "video"]
    free, fought = (curves(adversarial=dict.fromkeys(levels, weight)) for weight in (0, 30))
    assert free["discriminator/visual"][-1] > 0.9
    assert (
        sum(fought[f"loss/adversarial_{n}"][-1] for n in levels)
        > sum(free[f"loss/adversarial_{n}"][-1] for n in levels) + 0.3
    )


def test_the_student_learns_the_teachers_boxes_and_graphs_draw_together(curves):
    def run(weight):
        logged = curves(teacher={"momentum": 1, "weight": weight}, graph={"weight": 30 * weight})
        return logged["loss/target_l1"][-1] / weight, logged["loss/graph"][-1] / weight

    assert all(taught < 0.8 * untaught for taught, untaught in zip(run(3), run(1e-6), strict=True))


def test_a_refinement_needs_its_teacher(shapes, tmp_path, cli):
    arguments = ["--target", shapes / "target-train/rows.jsonl", "--task", "tube", "--out", tmp_path]
    assert "output of teacher" in cli("adapt", *arguments, "--techniques", "threshold", status=2)
