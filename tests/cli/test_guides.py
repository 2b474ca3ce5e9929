import re
import shlex
from pathlib import Path

import pytest

import whenwhere
from whenwhere.training.recipe import read_recipe

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Without the second stage, which would take minutes here and has tests of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("whenwhere.pipeline.moments.can_rerank", lambda *_: False)
        yield whenwhere.demo(tmp_path_factory.mktemp("demo"))


def test_the_demo(demo):
    rabbit, _, cat, tennis, tube = demo.answers
    assert [(a.moments[0].start, a.moments[0].end) for a in (rabbit, cat)] == [(18, 23), (30, 36)]
    assert (rabbit.found, tennis.found, len(tube.moments[0].boxes)) == (True, False, 60)
    assert demo.evaluation["R1@0.5"] > demo.evaluation.baselines["fixed_window"]["R1@0.5"]
    assert demo.evaluation["mIoU"] > max(demo.source_only["mIoU"], demo.evaluation.baselines["untrained"]["mIoU"])


@pytest.mark.parametrize("guide", ["find.md", "library.md", "train.md"])
def test_the_guides_commands_run(demo, guide, cli, monkeypatch):
    monkeypatch.chdir(demo.folder)
    blocks = re.findall(r"```(sh|python|toml)\n(.*?)```", (DOCS / guide).read_text(), re.S)
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, {})
        elif language == "toml":
            Path("recipe.toml").write_text(code)
            assert read_recipe(Path("recipe.toml")).techniques
        for line in code.splitlines() if language == "sh" else []:
            command, _, file = line.partition(" > ")
            program, *arguments = shlex.split(command)
            printed = cli(*arguments, raw=True) if program == "whenwhere" else arguments[0].replace("\\n", "\n")
            assert printed
            if file:
                Path(file).write_text(printed)
