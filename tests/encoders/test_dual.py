import subprocess
import sys

import numpy as np
import pytest
import torch
from clips import encode
from tiny_encoders import save_tiny

from whenwhere import InputError
from whenwhere.core.boxes import corners
from whenwhere.datasets.demo import shot_pictures
from whenwhere.encoders.checkpoints import load_checkpoint
from whenwhere.encoders.detector import Regions, load_detector
from whenwhere.encoders.dual import load_encoder
from whenwhere.encoders.exposure import restore_exposure
from whenwhere.encoders.glove import read_glove
from whenwhere.encoders.names import choose_encoder
from whenwhere.encoders.runtime import torch_network
from whenwhere.encoders.towers import ImageTower
from whenwhere.store.close_looks import detect

PICTURES = np.random.default_rng(0).integers(0, 255, (11, 32, 32, 3), np.uint8)


@pytest.mark.parametrize("kind", ["clip", "siglip", "siglip2"])
def test_both_runtimes_agree_with_transformers(tmp_path, kind):
    model = save_tiny(tmp_path, kind)
    pixels = (torch.tensor(PICTURES) / 255 - 0.5) / 0.25
    inputs = {"pixel_values": pixels.permute(0, 3, 1, 2)}
    if kind == "siglip2":
        patches = pixels.reshape(11, 4, 8, 4, 8, 3).transpose(2, 3).reshape(11, 16, -1)
        inputs = {
            "pixel_values": patches,
            "pixel_attention_mask": torch.ones(11, 16),
            "spatial_shapes": torch.full((11, 2), 4),
        }
    with torch.no_grad():
        expected = model(input_ids=torch.tensor([[2, 3, 5, 6] + [0] * 4 * (kind != "clip")]), **inputs)

    encoder = load_encoder(str(tmp_path))
    assert encoder.encode_text("A red square").vector == pytest.approx(expected.text_embeds[0].numpy(), abs=0.02)
    assert np.stack(list(encoder.encode_images(PICTURES))) == pytest.approx(expected.image_embeds.numpy(), abs=0.02)
    [through_torch] = torch_network(ImageTower(*load_checkpoint(tmp_path, (kind,))), "cpu")(PICTURES)
    assert through_torch == pytest.approx(expected.image_embeds.numpy(), abs=1e-4)


@pytest.mark.parametrize("kind", ["owlvit", "owlv2"])
def test_cached_regions_give_the_detectors_own_logits_and_boxes(tmp_path, kind):
    model = save_tiny(tmp_path, kind)
    pixels = ((torch.tensor(PICTURES[:1]) / 255 - 0.5) / 0.25).permute(0, 3, 1, 2)
    for head in (model.class_head, model.box_head):
        for parameter in head.parameters():
            parameter.data.normal_(std=0.1)
    model.save_pretrained(tmp_path)
    with torch.no_grad():
        expected = model(input_ids=torch.tensor([[2, 3, 5, 6]]), pixel_values=pixels)
    detector = load_detector(str(tmp_path))
    regions = Regions.unpack(next(detector.encode_images(PICTURES[:1])))
    assert regions.logits(detector.encode_text("a red square").vector[None]) == pytest.approx(
        expected.logits[0].numpy(), abs=0.1
    )
    assert regions.boxes == pytest.approx(corners(expected.pred_boxes[0].numpy()).clip(0, 1), abs=0.02)


def test_owlv2_sees_a_padded_frame_and_gives_boxes_as_fractions_of_the_frame(tmp_path):
    model = save_tiny(folder := tmp_path / "model", "owlv2")
    for parameter in [*model.class_head.parameters(), *model.box_head.parameters()]:
        parameter.data.normal_(std=0.02)
    model.save_pretrained(folder)
    video = encode(tmp_path / "wide.mp4", [0, 0.1], pictures=[np.full((32, 64, 3), 255, np.uint8)] * 2)
    padded = torch.cat([torch.ones(1, 3, 16, 32), torch.zeros(1, 3, 16, 32)], dim=2)
    with torch.no_grad():
        expected = model(input_ids=torch.tensor([[2, 3, 5, 6]]), pixel_values=(padded - 0.5) / 0.25)
    boxes, logits = expected.pred_boxes[0].numpy() * [1, 2, 1, 2], expected.logits[0].numpy()
    detector, inside = load_detector(str(folder)), boxes[:, 1] < 1
    regions = Regions.unpack(detect(video, detector, np.zeros(1))[0])
    found = regions.logits(detector.encode_text("a red square").vector[None])
    assert regions.boxes[inside] == pytest.approx(corners(boxes[inside]).clip(0, 1), abs=0.02)
    assert found[inside] == pytest.approx(logits[inside], abs=0.05)
    assert found[~inside].max() < -19


def test_a_pictures_vector_does_not_depend_on_its_batch():
    pictures = np.random.default_rng(0).integers(0, 255, (10, 224, 224, 3), np.uint8)
    encoder = load_encoder("clip-b32")
    assert np.array_equal(list(encoder.encode_images(pictures))[7:], list(encoder.encode_images(pictures[7:])))


def test_a_sentences_features_do_not_depend_on_its_batch():
    encoder, sentences = load_encoder("clip-b32"), ["a cat sleeps", "a man opens the door", "a dog runs", "rain " * 99]
    for sentence, together in zip(sentences, encoder._text(sentences), strict=True):
        [alone] = encoder._text([sentence])
        assert together.vector == pytest.approx(alone.vector, abs=1e-6)
        assert together.words.shape == alone.words.shape


def test_an_underexposed_picture_is_brightened_and_a_normal_one_is_not():
    picture = next(shot_pictures("rabbit", 1))[:224, 128:352]
    assert restore_exposure(picture) is picture
    (dark := picture // 12)[:40, :40] = 255  # A lamp.
    restored = restore_exposure(dark)
    assert restored[40:].mean() > 4 * dark[40:].mean() and (restored[:40, :40] == 255).all()
    assert not restore_exposure(0 * picture).any()


def test_loading_two_networks_leaves_the_locale_alone():
    code = (
        "import locale; from whenwhere.encoders.dual import load_encoder; before = locale.getencoding();"
        "both = [*map(load_encoder, ['siglip2-b16', 'clip-b32'])]; [own.preload_text() for own in both];"
        "[own.encode_text('a cat') for own in both]; assert locale.getencoding() == before"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_end_of_a_long_paragraph_is_read():
    encoder, start = load_encoder("clip-b32"), "it was a long day and " * 20
    cat, rocket = (encoder.encode_text(start + ending).vector for ending in ("a cat slept", "a rocket took off"))
    assert cat @ rocket < 0.99


def test_another_script_names_the_encoder_that_reads_it():
    with pytest.raises(InputError, match="siglip2-b16"):
        load_encoder("clip-b32").encode_text("一只狗在跳")


def test_the_rule_that_picks_an_encoder():
    assert choose_encoder({"--encoder": None}) == "clip-b32"
    assert choose_encoder({"a": "google/siglip2-base-patch16-224", "b": "SigLIP2-B16"}) == "siglip2-b16"
    with pytest.raises(InputError, match="the model has c3d"):
        choose_encoder({"--encoder": "clip-b32", "the model": "c3d"})


def test_a_model_that_cannot_be_fetched_says_what_to_do(film, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    command = [sys.executable, "-m", "whenwhere", "find", film, "a cat", "--encoder", "nobody/nothing"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert "hf download nobody/nothing" in done.stderr


def test_glove_passes_over_headers_and_entries_of_several_words(tmp_path):
    (tmp_path / "g.txt").write_text("3 2\ndog 1 2\nat name@x 9 9\ncat 3 4\n")
    vectors = read_glove(tmp_path / "g.txt", ["A dog."])
    assert vectors("Dog, cat at").tolist() == [[1, 2], [3, 4], [2, 3]]
