import argparse
import os

import pytest
import torch
from torch import nn

from whenwhere import InputError
from whenwhere.models.tube.blocks import box_code
from whenwhere.models.tube.checkpoints import import_checkpoint
from whenwhere.models.tube.decoders import BoxLayer, TimeLayer
from whenwhere.models.tube.encoder import Memory
from whenwhere.models.tube.losses import TubeLabels, tube_losses
from whenwhere.models.tube.pixels import PixelClip, PixelNetwork
from whenwhere.models.tube.settings import TubeSettings

SETTINGS = TubeSettings(prior=False, width=16, heads=2)


@pytest.fixture
def network(tiny_paper):
    torch.manual_seed(0)
    network = PixelNetwork.from_hub(TubeSettings(**tiny_paper), weights=True).eval()
    nn.init.normal_(network.stcat.bbox_embed.layers[-1].weight, std=0.1)
    return network


@pytest.fixture
def memory():
    torch.manual_seed(0)
    tokens, position = torch.randn(2, 1, 3, 5, 16)
    return Memory(
        tokens, position, torch.ones(1, 5).bool(), torch.randn(1, 3, 16), torch.ones(1, 3).bool(), torch.randn(1, 16)
    )


def test_the_time_decoders_cheap_cross_attention_equals_the_plain_one(memory):
    layer, (states, time, content) = TimeLayer(SETTINGS).eval(), torch.randn(3, 1, 3, 16)
    nn.init.normal_(layer.cross_attn_image.in_proj_bias)
    mixed, _ = layer.attend_to_self(states, states + content + time, states + content + time, states, memory.frame_mask)
    tokens = memory.tokens[0].transpose(0, 1)
    read, _ = layer.cross_attn_image(mixed + content, tokens + memory.position[0].transpose(0, 1), tokens)
    torch.testing.assert_close(layer(states, memory, time, content)[0], layer.finish(mixed, read))


@pytest.mark.parametrize("first", [True, False])
def test_the_box_decoders_cheap_cross_attention_equals_the_plain_one(memory, first):
    layer, (states, time, place, centre) = BoxLayer(SETTINGS, first).eval(), torch.randn(4, 1, 3, 16)
    query = layer.sa_qcontent_proj(states) + layer.sa_qtime_proj(time) + layer.sa_qpos_proj(place)
    key = layer.sa_kcontent_proj(states) + layer.sa_ktime_proj(time) + layer.sa_kpos_proj(place)
    mixed, _ = layer.attend_to_self(states, query, key, layer.sa_v_proj(states), memory.frame_mask)

    def heads(*parts):
        return torch.cat([part.reshape(3, -1, 2, 8) for part in parts], -1).transpose(1, 2)

    where = layer.ca_kpos_proj(memory.position)
    query = heads(
        layer.ca_qcontent_proj(mixed) + (layer.ca_qpos_proj(place) if first else 0), layer.ca_qpos_sine_proj(centre)
    )
    key = heads(layer.ca_kcontent_proj(memory.tokens) + first * where, where)
    read = nn.functional.scaled_dot_product_attention(query, key, heads(layer.ca_v_proj(memory.tokens))).reshape(
        1, 3, 16
    )
    expected = layer.finish(mixed, layer.cross_attn["out_proj"](read))
    torch.testing.assert_close(layer(states, memory, time, place, centre), expected)


def test_the_anchor_code_is_y_x_w_h_with_sines_and_cosines_interleaved():
    code = box_code(torch.tensor([0.25, 0.5, 0, 0.75]), 4)
    torch.testing.assert_close(code, torch.tensor([0.0, -1, 1, 0, 0, 1, -1, 0]))


def test_padding_changes_no_output_and_no_loss(network):
    small, large = (
        PixelClip(torch.rand(3, 3, 16, 24), "the square"),
        PixelClip(torch.rand(6, 3, 32, 32), "the red circle moves"),
    )

    def losses(clips):
        output = network(clips)
        real = output.tokens.frame_mask
        inside = torch.zeros_like(real)
        inside[0, 1] = True
        labels = TubeLabels.true(torch.full((*real.shape, 4), 0.4), inside, real, 2)
        terms = tube_losses(output, labels, network.settings)
        return (
            output.boxes[:, 0, :3],
            output.timing[:, 0, :3],
            {name: len(clips) * loss for name, loss in terms.items()},
        )

    assert len(losses([small])[2]) == 5
    torch.testing.assert_close(losses([small, large]), losses([small]), atol=1e-4, rtol=1e-4)


def published(network, kind):
    """Random weights under the documented keys, and the same tensors under the network's own."""
    weights, expected = {}, {}

    def add(prefix, module):
        for name, tensor in module.state_dict(keep_vars=True).items():
            if "num_batches" not in name:
                weights[f"{prefix}.{name}"] = expected[tensor] = torch.randn_like(tensor)

    def unit(prefix, convolution, norm, module):
        add(f"{prefix}.{convolution}", module.convolution)
        add(f"{prefix}.{norm}", module.normalization)

    stcat, body = network.stcat, "backbone.0.body" if kind == "mdetr" else "vis_encoder.0.body"
    unit(body, "conv1", "bn1", network.backbone.embedder.embedder)
    for s, stage in enumerate(network.backbone.encoder.stages, 1):
        for b, block in enumerate(stage.layers):
            for n, layer in enumerate(block.layer, 1):
                unit(f"{body}.layer{s}.{b}", f"conv{n}", f"bn{n}", layer)
            if not b:
                unit(f"{body}.layer{s}.{b}.downsample", "0", "1", block.shortcut)
    add("input_proj", network.input_proj)
    add("bbox_embed", stcat.bbox_embed)
    if kind == "mdetr":
        add("transformer.text_encoder", network.text_model)
        add("transformer.resizer", network.resizer)
        add("transformer.encoder.layers", stcat.encoder.spatial_layers)
        add("transformer.decoder.norm", stcat.decoder.norm)
        for n, layer in enumerate(stcat.decoder.layers):
            for name in ("self_attn", "linear1", "linear2", "norm1", "norm3", "norm4"):
                add(f"transformer.decoder.layers.{n}.{name}", getattr(layer, name))
        unused = ["query_embed.weight", "transformer.decoder.layers.0.cross_attn_image.in_proj_bias"]
    else:
        add("text_encoder.body", network.text_model)
        add("text_encoder.resizer", network.resizer)
        add("ground_encoder.encoder", stcat.encoder)
        for name in ("template_generator", "decoder", "temp_decoder"):
            add(f"ground_decoder.{name}", getattr(stcat, name))
        add("temp_embed", stcat.temp_embed)
        add("action_embed", stcat.action_embed)
        assert {
            "ground_encoder.encoder.local_pos_embed.weight",
            "ground_decoder.template_generator.gamma_proj.bias",
            "ground_decoder.decoder.layers.1.cross_attn.out_proj.weight",
            "ground_decoder.decoder.layers.0.ca_qpos_proj.weight",
            "ground_decoder.decoder.ref_point_head.layers.1.weight",
            "ground_decoder.temp_decoder.layers.1.cross_attn_image.in_proj_weight",
        } <= weights.keys()
        unused = ["ground_encoder.fusion.weight", "ground_decoder.decoder.bbox_embed.layers.0.weight"]
    return weights | {key: torch.zeros(1) for key in unused}, expected


@pytest.mark.parametrize("kind", ["mdetr", "stcat"])
def test_published_checkpoints_import_their_averaged_weights(network, tmp_path, kind):
    weights, expected = published(network, kind)
    torch.save(
        {"model": {}, "model_ema": weights, "args": argparse.Namespace(lr=1, output_dir=tmp_path)}, tmp_path / "c.pth"
    )
    import_checkpoint(tmp_path / "c.pth", network)
    assert all(torch.equal(own, wanted) for own, wanted in expected.items())


def test_a_checkpoint_of_a_deeper_resnet_is_refused(network, tmp_path):
    weights, _ = published(network, "mdetr")
    torch.save({"model": weights | {"backbone.0.body.layer2.9.conv1.weight": torch.zeros(1)}}, tmp_path / "c.pth")
    with pytest.raises(InputError, match=r"layer2\.9"):
        import_checkpoint(tmp_path / "c.pth", network)


def test_a_checkpoint_cannot_run_code(network, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": {}, "extra": Trap()}, tmp_path / "c.pth")
    with pytest.raises(InputError, match="could run code"):
        import_checkpoint(tmp_path / "c.pth", network)
    assert not (tmp_path / "ran").exists()
