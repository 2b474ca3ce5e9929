"""The `whenwhere` command."""

import errno
import gc
import logging
import os
import sys
from collections.abc import Callable
from io import TextIOWrapper
from typing import cast

from cyclopts import App, CycloptsError, Parameter

from whenwhere.cli import asking, data, learning, library, upkeep
from whenwhere.core.errors import InputError, WhenwhereError

app = App(
    name="whenwhere",
    help="Find when and where a sentence happens in a video.",
    help_epilogue="With any command, --quiet hides progress and --verbose lists every row left out.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
COMMANDS: list[Callable[..., None]] = [
    *(upkeep.demo, asking.find, library.index, asking.search, library.serve, asking.scan, asking.export),
    *(learning.train, learning.adapt, asking.predict, learning.evaluate, learning.grid),
    *(upkeep.doctor, upkeep.fetch, upkeep.clear_cache),
]
for order, command in enumerate(COMMANDS):
    app.command(command, sort_key=order)
app.command(library.app)
app.command(data.app)


def run(arguments: list[str]) -> int:
    """Run a command and return its exit status: 2 for bad input, 1 for any other failure."""
    log, handler = logging.getLogger("whenwhere"), logging.StreamHandler()
    level = logging.DEBUG if "--verbose" in arguments else logging.ERROR if "--quiet" in arguments else logging.INFO
    log.setLevel(level)
    log.addHandler(handler)
    try:
        app([a for a in arguments if a not in ("--verbose", "--quiet")], exit_on_error=False, print_error=False)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # The reader, such as `head`, has left.
    except (CycloptsError, WhenwhereError, OSError) as error:
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        print(f"error: {error}" + ". Make room, and run the same command to go on." * is_full, file=sys.stderr)
        return 2 if isinstance(error, CycloptsError | InputError) else 1
    except KeyboardInterrupt:
        print("Stopped. Run the same command to go on from here.", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
    return 0


def main() -> None:
    # NumPy's products here are small, and its idle threads would spin on the cores that the networks need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Looking for them reads every package's metadata.
    gc.set_threshold(50_000)  # Imports make many objects and little garbage.
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    if "torch" not in sys.modules:  # Triton, which torch loads, would list every frozen object as a leak.
        gc.freeze()  # Otherwise Python spends a quarter of a second on collecting it all before it exits.
    sys.exit(status)
