"""No output replaces an input, and a stopped export can be repeated."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from clips import encode

import whenwhere
from whenwhere.api.arguments import new_file
from whenwhere.core.files import staged_together


@pytest.fixture
def answers(tmp_path):
    """Two moments, of `a.mp4` and of `b.mp4`, in a file whose name is also that of an export."""
    videos = [encode(tmp_path / f"{name}.mp4", np.arange(10) / 10) for name in "ab"]
    moments = [{"video": str(video), "start": 0, "end": 0.5} for video in videos]
    (file := tmp_path / "answers.csv").write_text(json.dumps({"query": "grey", "moments": moments}))
    return file


@pytest.mark.parametrize("name", ["answers.csv", "a.mp4", "b.mp4", "hard.mp4", "soft.mp4", "folder/b.mp4"])
def test_an_export_replaces_no_input_by_any_name(answers, tmp_path, name):
    os.link(tmp_path / "b.mp4", tmp_path / "hard.mp4")
    (tmp_path / "soft.mp4").symlink_to("b.mp4")
    (tmp_path / "folder").symlink_to(".")
    before = (tmp_path / name).read_bytes()
    with pytest.raises(whenwhere.InputError, match="input itself"):
        whenwhere.export(answers, tmp_path / name, overwrite=True)
    assert (tmp_path / name).read_bytes() == before


def test_inputs_that_are_folders_or_entries(tmp_path):
    for name in ("0001.png", "model.json", "all.hdf5", "earlier.csv"):
        (tmp_path / name).touch()
    for name, given in [("0001.png", tmp_path), ("model.json", tmp_path), ("all.hdf5", tmp_path / "all.hdf5/key")]:
        with pytest.raises(whenwhere.InputError, match="input itself"):
            new_file(tmp_path / name, True, given)
    assert new_file(tmp_path / "earlier.csv", True, tmp_path, tmp_path / "absent") == tmp_path / "earlier.csv"
    (tmp_path / "link.csv").symlink_to("unplugged")
    with pytest.raises(whenwhere.InputError, match="already exists"):
        new_file(tmp_path / "link.csv", False)


def test_a_killed_export_runs_again_and_leaves_no_draft(answers, tmp_path):
    script = """
import os, sys, whenwhere
from whenwhere.core.progress import progress
with progress(lambda label, done, _: "002" in label and done == 3 and os._exit(9)):
    whenwhere.export(*sys.argv[1:])
"""
    out = tmp_path / "clips"
    assert subprocess.run([sys.executable, "-c", script, answers, out]).returncode == 9
    assert list(out.iterdir())
    files = whenwhere.export(answers, out)
    assert sorted(out.iterdir()) == files and len(files) == 2


def test_the_drafts_of_a_running_export_are_spared(answers, tmp_path):
    with staged_together([tmp_path / "slow.txt"]) as [draft]:
        draft.write_text("whole")
        whenwhere.export(answers, tmp_path / "quick.csv")
    assert (tmp_path / "slow.txt").read_text() == "whole"


def test_ctrl_c_prints_its_message(answers, tmp_path, cli, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("whenwhere.reports.clips.save_clip", interrupted)
    assert "Stopped." in cli("export", answers, "--out", tmp_path / "clips", status=130)
    assert not list((tmp_path / "clips").iterdir())
