"""Rows as windows of detections, for the default tube network."""

from collections.abc import Sequence

import numpy as np

from whenwhere.core.progress import track
from whenwhere.core.sample import Sample
from whenwhere.core.spans import span_iou
from whenwhere.models.tube.linked import LinkedClip
from whenwhere.pipeline.tubes import TubeFinder
from whenwhere.training.tube_task import Origin, TubeTask, View, truth_at


class LinkedTask(TubeTask):
    finder: TubeFinder

    def __init__(self, finder: TubeFinder) -> None:
        assert finder.model
        super().__init__(finder.model)
        self.finder = finder

    def examples(self, rows: Sequence[Sample]) -> list[View]:
        return [self._example(row) for row in track(rows, "Detecting", len(rows))]

    def view(self, example: View, random: np.random.Generator | None) -> View:
        return example

    def _example(self, row: Sample) -> View:
        """The window that inference would look in. Where that misses a label, the one around the label."""
        best = self.finder.moments.answer(row, 1).moments[0]
        span = best.start, best.end
        if row.windows and span_iou(span, row.windows[0]) < 0.1:
            span = row.windows[0]
        window = self.finder.window(row, span)
        return View(
            LinkedClip(window, self.finder.words(row.query)), *truth_at(row, window.times), Origin(row, window.times)
        )
