import json
import subprocess
from pathlib import Path

from uv import find_uv_bin


def ask_otio(*call):
    """The result of a function of `otio_script`, given its name and arguments."""
    command = [find_uv_bin(), "run", "--quiet", "--script", Path(__file__).with_name("otio_script.py")]
    return json.loads(subprocess.check_output(command, input=json.dumps(call), text=True))
