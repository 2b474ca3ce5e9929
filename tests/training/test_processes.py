"""Two processes under Accelerate, on loopback, make the model that one makes."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from planted_features import weights_of
from safetensors.numpy import load

import whenwhere

SCRIPT = "import json, sys, whenwhere\nfor run in json.loads(sys.argv[1]): whenwhere.adapt(**run)"


@pytest.mark.slow
def test_two_processes_agree_with_one(planted, shapes, tiny_paper, tmp_path):
    training = {"batches_per_step": 2, "batch": 2, "min_epoch_steps": 3, "holdout": 0}
    runs = {
        "moment": {
            "target": str(planted / "target/rows.jsonl"),
            "source": str(planted / "source/rows.jsonl"),
            "unpaired": True,
            "techniques": ["domain", "mining"],
            "recipe": {"training": training | {"batch": 8}},
        },
        "tube": {
            "target": str(shapes / "target-train/rows.jsonl"),
            "source": str(shapes / "source-train/rows.jsonl"),
            "preset": "paper",
            "recipe": {"training": training | {"learning_rate": 1e-3}, "network": tiny_paper},
        },
    }

    def listed(name):
        return [
            run | {"out": str(tmp_path / name / task), "epochs": 2, "fallback": False} for task, run in runs.items()
        ]

    alone = [whenwhere.adapt(**run) for run in listed("one")]
    assert {"mining/pairs", "loss/target_giou"} <= {name for model in alone for name in model.card.outcome["curves"]}
    with socket.create_server(("127.0.0.1", 0)) as free:
        group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "WORLD_SIZE": "2"}
    group |= {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0", "OMP_NUM_THREADS": "1"}
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", SCRIPT, json.dumps(listed("two"))],
            env=os.environ | group | {"RANK": n, "LOCAL_RANK": n},
        )
        for n in "01"
    ]
    try:
        assert [process.wait(240) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    for task in runs:
        one, two = (load(weights_of(tmp_path / name / task)) for name in ("one", "two"))
        assert np.mean(np.concatenate([np.isclose(one[key], two[key], atol=1e-5).ravel() for key in one])) > 0.99
