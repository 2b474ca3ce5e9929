import pytest
import torch

from whenwhere import InputError
from whenwhere.encoders import hardware


@pytest.mark.parametrize(
    ("card", "builds", "expected"),
    [
        ((6, 1), ["sm_75", "sm_86", "sm_120", "compute_120"], "cpu"),
        ((8, 9), ["sm_75", "sm_86", "sm_120"], "cuda"),
        ((12, 0), ["sm_86", "sm_90a"], "cpu"),
        ((12, 0), ["sm_90", "compute_90"], "cuda"),
        ((11, 0), ["gfx1100"], "cuda"),
    ],
)
def test_a_gpu_is_chosen_only_if_torch_has_kernels_for_it(monkeypatch, card, builds, expected):
    facts = {"is_available": True, "device_count": 1, "get_device_capability": card, "get_arch_list": builds}
    for name, fact in facts.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, fact=fact: fact)
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(hardware, "_cuda_problem", hardware._cuda_problem.__wrapped__)
    monkeypatch.delenv("WHENWHERE_DEVICE")
    assert hardware.device_name() == expected

    monkeypatch.setenv("WHENWHERE_DEVICE", "cuda" if expected == "cpu" else "cuda:1")
    with pytest.raises(InputError, match="no kernels" if expected == "cpu" else "no such GPU"):
        hardware.device_name()
