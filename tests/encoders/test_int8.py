import os
import subprocess
import sys

import numpy as np
import pytest

from whenwhere.datasets.demo import shot_pictures
from whenwhere.encoders.converted import converted_folder
from whenwhere.encoders.dual import Encoder, load_encoder
from whenwhere.encoders.hardware import AVX2_INT8, VNNI_INT8, WEIGHTS_INT8, int8_form

PICTURES = [picture[:224, 128:352] for picture in shot_pictures("rabbit", 8)]


@pytest.mark.skipif(not int8_form(), reason="this processor runs no int8")
def test_int8_stays_near_floating_point_on_footage_that_it_was_not_calibrated_on(monkeypatch):
    quantised = load_encoder("clip-b32")
    monkeypatch.setenv("WHENWHERE_INT8", "0")
    plain = Encoder("clip-b32", converted_folder(quantised.hub_name))
    first, second = (np.float32(list(encoder.encode_images(PICTURES))) for encoder in (quantised, plain))
    assert 0.98 < (first * second).sum(axis=1).mean() < 0.9995
    assert quantised.identity != plain.identity


@pytest.mark.skipif(not int8_form(), reason="this processor runs no int8")
def test_a_text_tower_in_int8_is_half_the_size_and_gives_nearly_the_same_vectors(monkeypatch):
    quantised, sentences = load_encoder("clip-b32"), ["a cat", "someone opens the door and walks out into the rain"]
    monkeypatch.setenv("WHENWHERE_INT8", "0")
    plain = Encoder("clip-b32", folder := converted_folder(quantised.hub_name))
    first, second = (encoder.text_vectors(sentences) for encoder in (quantised, plain))
    assert (first != second).any() and (first * second).sum(axis=1).min() > 0.999
    small, large = ((folder / part / "network.bin").stat().st_size for part in ("texts" + WEIGHTS_INT8, "texts"))
    assert small < 0.55 * large


def test_each_kind_of_processor_has_its_own_form(monkeypatch):
    monkeypatch.setattr("numkong.get_capabilities", lambda: {"haswell": True, "icelake": True})
    monkeypatch.delenv("WHENWHERE_INT8", raising=False)
    for limit, form in [("", VNNI_INT8), ("avx2", AVX2_INT8), ("SSE41", "")]:
        monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", limit)
        assert int8_form() == form


@pytest.mark.skipif(not int8_form(), reason="this processor runs no int8")
def test_int8_without_vnni_does_not_overflow(tmp_path):
    """In a process of its own, since OpenVINO reads its limit once."""
    np.save(tmp_path / "in.npy", PICTURES)
    code = (
        "import numpy as np; from whenwhere.encoders.dual import load_encoder; encoder = load_encoder('clip-b32');"
        "np.save('out.npy', list(encoder.encode_images(np.load('in.npy')))); print(encoder.identity)"
    )
    held = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    identity = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=held, text=True)
    usual = np.float32(list(load_encoder("clip-b32").encode_images(PICTURES)))
    assert identity.strip().endswith(AVX2_INT8) and (np.load(tmp_path / "out.npy") * usual).sum(axis=1).min() > 0.98
