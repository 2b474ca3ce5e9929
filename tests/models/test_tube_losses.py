"""STCAT's five losses, against values worked out by hand for a clip of four frames whose span is the middle two."""

from dataclasses import replace
from math import exp, log
from types import SimpleNamespace

import pytest
import torch

from whenwhere.models.tube.losses import TubeLabels, continuity, tube_losses
from whenwhere.models.tube.settings import TubeSettings

REAL, INSIDE = torch.ones(1, 4).bool(), torch.tensor([[False, True, True, False]])
LABELS = TubeLabels.true(torch.tensor([0.5, 0.5, 0.2, 0.2]).expand(1, 4, 4), INSIDE, REAL, 1)
WEIGHTS = {"l1": 5, "giou": 3, "boundary": 10, "attention": 1, "actionness": 2}
BUMP = [exp(-d * d / 2) / (1 + 2 * exp(-0.5) + exp(-2)) for d in (1, 0, 1, 2)]


def losses(labels=LABELS, layers=1, **settings):
    """One frame's box is half off its label and one is clear of it. Every frame attends alike, and is 3 to 1 inside."""
    boxes = torch.tensor([[0.9, 0.9, 0.1, 0.1], [0.6, 0.5, 0.2, 0.2], [0.8, 0.5, 0.2, 0.2], [0.1, 0.1, 0.1, 0.1]])
    output = SimpleNamespace(
        tokens=SimpleNamespace(frame_mask=REAL),
        boxes=boxes.expand(layers, 1, 4, 4),
        boundaries=torch.zeros(layers, 1, 4, 2),
        actionness=torch.full((layers, 1, 4), log(3)),
        attention=torch.tensor([0.1, 0.2, 0.3, 0.4]).expand(layers, 1, 4, 4),
    )
    terms = tube_losses(output, labels, TubeSettings(**settings))
    return {name: terms[name].item() / weight for name, weight in WEIGHTS.items()}


def test_the_five_losses_on_true_labels():
    expected = {
        "l1": (0.1 + 0.3) / 2,
        "giou": ((1 - 1 / 3) + (1 + 0.02 / 0.1)) / 2,
        "boundary": 2 * sum(0.25 * log(0.25 / share) for share in BUMP) / 4,
        "attention": -log(0.9) - log(0.6),
        "actionness": (2 * -log(0.75) + 2 * 0.3 * -log(0.25)) / 4,
    }
    assert losses() == pytest.approx(expected, rel=1e-4)
    assert losses(layers=3) == pytest.approx({name: 3 * value for name, value in expected.items()}, rel=1e-4)
    assert losses(attention_loss="rows")["attention"] == pytest.approx(-log(0.9 * 0.8 * 0.7 * 0.6), rel=1e-4)


def test_soft_labels_reverse_the_divergence_and_weigh_all_frames_alike():
    soft = losses(replace(LABELS, soft=True))
    assert soft["boundary"] == pytest.approx(2 * sum(share * log(share / 0.25) for share in BUMP) / 4, rel=1e-4)
    assert soft["actionness"] == pytest.approx(-(log(0.75) + log(0.25)) / 2, rel=1e-4)


def test_expansion_changes_only_the_box_losses_and_a_dropped_clip_has_none():
    plain, expanded = losses(), losses(replace(LABELS, boxed=REAL))
    assert expanded["l1"] == pytest.approx((1.0 + 0.1 + 0.3 + 1.0) / 4)
    assert {name for name in plain if expanded[name] != plain[name]} == {"l1", "giou"}
    assert set(losses(replace(LABELS, kept=torch.tensor([False]))).values()) == {0}


def test_continuity_allows_steady_motion_and_not_a_hop():
    x = torch.tensor([[0.1, 0.3, 0.5, 0.7], [0.2, 0.2, 0.8, 0.8]])
    linked = continuity(torch.stack([x, *[torch.full_like(x, 0.1)] * 3], -1))
    torch.testing.assert_close(linked, torch.tensor([[1.0, 1, 1], [1, 0, 1]]))
