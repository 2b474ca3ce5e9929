"""A plugin that logs how many of the mined pairs are right. It adds no loss, so it changes no model."""

from pathlib import Path

import numpy as np

from whenwhere.core.settings import Settings
from whenwhere.core.spans import coverage
from whenwhere.datasets.rows import read_rows
from whenwhere.training.protocol import Technique


class PairQuality(Technique):
    """A pair is right if at least half of its footage lies in a labelled moment of its sentence."""

    name, tasks, needs = "pair_quality", ("moment",), ("mining",)

    class Options(Settings):
        truth: str
        """The target's rows, with their labels."""

    def __init__(self, options, run):
        super().__init__(options, run)
        self.truth = {}
        for row in read_rows(Path(options.truth), labelled=True):
            self.truth.setdefault((row.path, row.query), []).extend(row.windows)

    def is_right(self, example, sentence):
        windows = self.truth.get((example.video, sentence))
        return bool(windows) and coverage(example.clip.edges[[0, -1]], windows)[0] >= 0.5

    def begin_epoch(self, run, progress):
        if not (mining := run.techniques["mining"]).pairs:
            return {}
        sentences = {example.phrase.text for example in run.target}
        return {
            "truth/mined": 100 * np.mean([self.is_right(pair, pair.phrase.text) for pair in mining.pairs]),
            "truth/random": 100 * np.mean([self.is_right(e, text) for e in mining.candidates for text in sentences]),
        }
