"""Timing whole processes, and printing the figures."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


class Timed(NamedTuple):
    seconds: float
    gigabytes: float
    printed: str


def timed(*arguments):
    """Python with these arguments."""
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {arguments}")
    return Timed(time.perf_counter() - began, usage.ru_maxrss / 1e6, printed)


def ours(*arguments):
    return timed("-m", "whenwhere", *arguments, "--quiet")


def peer(*arguments):
    """The whole process, and the seconds of it that came after the imports and the loading of the model."""
    run = timed(Path(__file__).with_name("peer.py"), *arguments)
    return run.seconds, float(run.printed.split()[-1])


@contextmanager
def unseen():
    """A folder to work in, and a cache of the benchmarks' own that has converted models and no footage."""
    from whenwhere.encoders.dual import load_encoder
    from whenwhere.grounding.background import background_vectors

    os.environ["WHENWHERE_CACHE"] = str(cache := Path("runs/cache").resolve())
    shutil.rmtree(cache / "features", ignore_errors=True)
    background_vectors(load_encoder("clip-b32"))
    with tempfile.TemporaryDirectory(dir="runs") as folder:
        yield Path(folder).resolve()


def row(*cells):
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
