"""Each test set, by a prior that was fitted without any of that set's labels. The priors are kept in runs/."""

import sys
from pathlib import Path

from benchmarks.accuracy.fit_prior import FIRST, fit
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
            file.write_text(fit(name).model_dump_json())
        prior = Prior.model_validate_json(file.read_bytes())
        moments(MomentFinder(FIRST, CorrectedPrior(FIRST, prior)), "test", TESTS[name])
