import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    [wheel] = tmp_path.glob("*.whl")
    files = [file for file in (ROOT / "src").rglob("*") if file.is_file() and "__pycache__" not in file.parts]
    assert {file.relative_to(ROOT / "src").as_posix() for file in files} <= set(zipfile.ZipFile(wheel).namelist())


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "whenwhere", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "find" in done.stdout
    assert not {"numpy", "torch", "av"} & {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_the_pages_scripts_keep_their_type_whatever_the_system_says():
    code = "import mimetypes; mimetypes.add_type('text/plain', '.js')\n"
    code += "import whenwhere.web.server; print(mimetypes.guess_type('page.js'))"
    assert "text/javascript" in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_a_command_that_has_used_torch_exits_quietly():
    code = "import torch._dynamo; from whenwhere.cli.main import main; main()"
    assert not subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, check=True).stderr
