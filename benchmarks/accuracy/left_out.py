"""Each test set, by a prior that was fitted without any of that set's labels. The priors are kept in runs/."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.accuracy.fit_prior import FIRST
from benchmarks.accuracy.untrained import moments
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.prior import Prior
from whenwhere.pipeline.moments import MomentFinder

TESTS = {
    "actions": ["actions/day-test-events", "actions/day-test", "actions/cctv-test-events", "actions/cctv-test"],
    "reels": ["reels/test"],
    "swings": ["swings/test"],
    "charades": ["charades/test", "charades/videos"],
}

if __name__ == "__main__":
    for name in sys.argv[1:] or TESTS:
        if not (file := Path(f"runs/prior-without-{name}.json")).exists():
            file.parent.mkdir(exist_ok=True)
            command = [sys.executable, "-m", "benchmarks.accuracy.fit_prior", file, name]
            subprocess.run(command, env=os.environ | {"WHENWHERE_INT8": "0"}, check=True)  # As the shipped one is.
        prior = Prior.model_validate_json(file.read_bytes())
        moments(MomentFinder(FIRST, CorrectedPrior(FIRST, prior)), "test", TESTS[name])
