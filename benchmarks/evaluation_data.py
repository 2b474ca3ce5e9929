"""Where the benchmarks find the labelled data."""

import os
import sys
from pathlib import Path


def data_folder() -> Path:
    folder = Path(os.environ.get("WHENWHERE_DATA", "")).resolve()
    if not (folder / "charades").is_dir():
        print("Skipped: set WHENWHERE_DATA to the evaluation data (see docs/accuracy.md).")
        sys.exit()
    return folder
