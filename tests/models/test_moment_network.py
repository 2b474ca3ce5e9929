import numpy as np
import pytest
import torch

from whenwhere.models.moment.inputs import Clip, TokenFeatures
from whenwhere.models.moment.interaction import StepScores
from whenwhere.models.moment.losses import contrastive_loss, domain_distance, frame_loss
from whenwhere.models.moment.paper import PaperNetwork
from whenwhere.models.moment.settings import MomentSettings

RANDOM = np.random.default_rng(0)
CLIPS = [Clip(RANDOM.normal(size=(steps, 6)), np.arange(steps + 1)) for steps in (5, 30, 12)]
PHRASES = [TokenFeatures("", RANDOM.normal(size=(words, 4))) for words in (2, 7, 3)]


def network(**changes):
    torch.manual_seed(0)
    return PaperNetwork(MomentSettings(prior=False, width=8, heads=2, video_width=6, word_width=4, **changes)).eval()


def test_scores_follow_equations_6_to_8():
    net = network()
    videos, sentences, part = net.video(CLIPS[:1]), net.sentence(PHRASES[:1]), net.interaction
    v, q = videos.states[0], sentences.states[0]
    c = torch.stack([torch.cat([part.w(torch.tanh(part.w1(v_i) + part.w2(q_j))) for q_j in q]) for v_i in v])
    u = torch.sigmoid(part.w3(c.softmax(1) @ q)) * v
    r = (part.mlp1(u).softmax(0) * part.mlp2(u).sigmoid()).sum()
    assert part(videos, sentences).pair_score().item() == pytest.approx(r.item(), abs=1e-6)


@pytest.mark.parametrize("interaction", ["additive", "dot"])
def test_padding_changes_nothing(interaction):
    net = network(interaction=interaction)
    together = net.interaction.all_pairs(net.video(CLIPS), net.sentence(PHRASES))
    alone = [[net.interaction.all_pairs(net.video([c]), net.sentence([p])).item() for p in PHRASES] for c in CLIPS]
    torch.testing.assert_close(together, torch.tensor(alone))


def test_chunked_scores_and_gradients_equal_whole_ones(monkeypatch):
    def scores_and_gradient():
        net = network()
        scores = net.interaction.all_pairs(net.video(CLIPS), net.sentence(PHRASES))
        scores.square().sum().backward()
        return scores, net.video.project.weight.grad

    whole = scores_and_gradient()
    monkeypatch.setattr("whenwhere.models.moment.interaction._CHUNK_VALUES", 2000)
    torch.testing.assert_close(scores_and_gradient(), whole)


def test_the_domain_distance_sees_shifts_and_ignores_scale():
    source = torch.randn(32, 8, generator=torch.Generator().manual_seed(0))
    assert domain_distance(source, source) == 0
    assert domain_distance(source, source + 1) > 0.5
    assert domain_distance(source / 10, (source + 1) / 10) == pytest.approx(
        domain_distance(source, source + 1).item(), rel=0.01
    )


def test_a_repeated_sentence_is_not_a_negative():
    scores, none = torch.tensor([[0.9, 0.9], [0.9, 0.9]]), torch.zeros(2, 2, dtype=torch.bool)
    assert contrastive_loss(scores, none, 0.1) == pytest.approx(2 * np.log(2))
    assert contrastive_loss(scores, ~none, 0.1) == 0


def test_the_frame_loss_of_equation_12():
    p, a = (
        torch.tensor([[0.8, 0.5, 0.1, 0.9], [0.6, 0.3, 0.3, 0.2]]),
        torch.tensor([[0.5, 0.3, 0.2, 1e-30], [0.25] * 4]),
    )
    covered, mask = torch.tensor([[1, 0.5, 0, 0], [1.0, 0, 0, 0]]), torch.tensor([[True] * 3 + [False], [True] * 4])
    first = -np.log(0.8 * 0.5 * 0.9) / 3 - (2 * np.log(0.5) + np.log(0.3)) / 3
    second = -np.log(0.6 * 0.7 * 0.7 * 0.8) / 4 - np.log(0.25)
    assert frame_loss(StepScores(p, a.log(), p.logit()), covered, mask).item() == pytest.approx((first + second) / 2)
