"""A sample of the target's footage, for the techniques that read it themselves."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from whenwhere.core.progress import track
from whenwhere.models.moment.inputs import windows
from whenwhere.pipeline.footage import Footage
from whenwhere.training.moment_correction_task import CorrectionTask
from whenwhere.training.protocol import Run

_WINDOW_STEPS = 120
_PICTURE_STEPS, _FEATURE_STEPS = 2000, 30_000
"""A larger target is sampled, in windows. The second stage makes steps with pictures the costlier."""


def target_windows(run: Run[CorrectionTask]) -> Iterator[tuple[Path, Footage]]:
    """Windows of the target's videos, in a random order, until there are enough. No video gives over a fifth."""
    random, paths, spent = np.random.default_rng(0), sorted(run.footage.videos), 0.0
    for number in track(random.permutation(len(paths)), "Mining", len(paths)):
        whole = run.task.finder.footage(paths[number], run.footage.videos[paths[number]], None, None)
        if (original := run.footage.originals.get(paths[number])) and original.is_file():
            whole = replace(whole, path=original, has_pictures=True)
        limit, edges = _PICTURE_STEPS if whole.has_pictures else _FEATURE_STEPS, whole.features.edges
        bounds = random.permutation(list(pairwise(edges[windows(len(edges) - 1, _WINDOW_STEPS)])))
        for start, end in bounds[: max(1, limit // min(5, len(paths)) // _WINDOW_STEPS)]:
            yield paths[number], replace(whole, features=(features := whole.features.within(start, end)))
            spent += len(features.vectors) / limit
        if spent >= 1:
            return
