"""Timing whole processes, and printing the figures."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

_STAND_BETWEEN = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, sep="\\n")
"""
_WITH_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}
"""As users have it. Compiling torch and transformers afresh would add eight seconds to each of the peer's runs."""


class Timed(NamedTuple):
    seconds: float
    gigabytes: float
    printed: str


def timed(*arguments):
    """Python with these arguments."""
    # A child starts with its parent's peak memory, so a small process stands between.
    command = [sys.executable, "-c", _STAND_BETWEEN, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, env=os.environ | _WITH_BYTECODE)
    *printed, seconds, kilobytes = done.stdout.splitlines()
    return Timed(float(seconds), float(kilobytes) / 1e6, "\n".join(printed))


def ours(*arguments):
    return timed("-m", "whenwhere", *arguments, "--quiet")


def peer(*arguments):
    """The whole process, and the seconds of it that came after the imports and the loading of the model."""
    run = timed(Path(__file__).with_name("peer.py"), *arguments)
    return run.seconds, float(run.printed.split()[-1])


@contextmanager
def unseen():
    """A folder to work in, and a cache of the benchmarks' own that has converted models and no footage."""
    import whenwhere

    os.environ["WHENWHERE_CACHE"] = str(
        cache := Path("runs/cache" + os.environ.get("ONEDNN_MAX_CPU_ISA", "")).resolve()
    )
    shutil.rmtree(cache / "features", ignore_errors=True)
    whenwhere.fetch("clip-b32", "siglip2-b16")
    with tempfile.TemporaryDirectory(dir="runs") as folder:
        yield Path(folder).resolve()


def row(*cells):
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
