import numpy as np
import pytest

from whenwhere.datasets.demo import shot_pictures
from whenwhere.encoders.converted import converted_folder
from whenwhere.encoders.dual import Encoder, load_encoder
from whenwhere.encoders.hardware import prefers_int8


@pytest.mark.skipif(not prefers_int8(), reason="this processor runs no int8")
def test_int8_stays_near_floating_point_on_footage_that_it_was_not_calibrated_on(monkeypatch):
    quantised = load_encoder("clip-b32")
    monkeypatch.setenv("WHENWHERE_INT8", "0")
    plain = Encoder("clip-b32", converted_folder(quantised.hub_name))
    pictures = [picture[:224, 128:352] for picture in shot_pictures("rabbit", 8)]
    first, second = (np.float32(list(encoder.encode_images(pictures))) for encoder in (quantised, plain))
    assert 0.98 < (first * second).sum(axis=1).mean() < 0.9995
    assert quantised.identity != plain.identity


def test_a_processor_held_to_avx2_runs_no_int8(monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "avx2")
    assert not prefers_int8()
