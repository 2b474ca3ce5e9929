"""Rows as snippets of tracks, for the corrected tube prior."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from whenwhere.core.boxes import box_iou
from whenwhere.core.progress import track
from whenwhere.core.sample import Sample
from whenwhere.core.spans import span_iou
from whenwhere.models.tube.linked import LinkedModel
from whenwhere.models.tube.snippet import LinkedClip, best_span
from whenwhere.pipeline.tubes import TubeFinder
from whenwhere.training.tube_task import Origin, TubeTask, View, truth_at

_MISSED_IOU = 0.1  # Below this, the snippet holds too little of the labelled span to learn from.


class LinkedTask(TubeTask):
    model: LinkedModel
    finder: TubeFinder

    def prior(self) -> dict[str, Any]:
        return asdict(self.model.prior)

    def examples(self, rows: Sequence[Sample]) -> list[View]:
        return [self._example(row) for row in track(rows, "Detecting", len(rows))]

    def row(self, example: View) -> Sample:
        return example.origin.row

    def view(self, example: View, random: np.random.Generator | None) -> View:
        return example

    def augment_strongly(self, clip: LinkedClip, random: np.random.Generator) -> LinkedClip:
        """Half the time the student lacks the stronger encoder's scores, which the teacher always has."""
        found = clip.snippet.found
        shown = [name != "crop" or random.random() < 0.5 for name, _ in found.prior.weights]
        return clip._replace(snippet=replace(clip.snippet, found=replace(found, terms=found.terms * shown)))

    def agreement(self, examples: Sequence[View]) -> np.ndarray:
        """A label-free score: each tube's expected IoU with a detection that is drawn by the prior's scores."""
        scores = []
        for example in examples:
            (boxes, timing, *_), found = self.model.correct(example.clip), example.clip.snippet.found
            expected = found.expectation(box_iou(boxes[:, None], found.boxes)[..., None])
            scores.append(expected[slice(*best_span(timing))].mean())
        return np.array(scores)

    def _example(self, row: Sample) -> View:
        """The snippet that inference would look in. Where that misses a label, the one around the label."""
        best = self.finder.moments.answer(row, 1).moments[0]
        span = best.start, best.end
        missed = row.windows and span_iou(span, row.windows[0]) < _MISSED_IOU
        clip = self.finder.clip(row, row.windows[0] if missed else span)
        return View(clip, *truth_at(row, clip.snippet.times), Origin(row, clip.snippet.times))
