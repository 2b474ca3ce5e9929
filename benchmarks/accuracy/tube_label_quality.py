"""A plugin that logs how good the teacher's tubes really are. It adds no loss, so it changes no model."""

from pathlib import Path

import numpy as np

from whenwhere.core.boxes import box_iou, corners
from whenwhere.core.settings import Settings
from whenwhere.datasets.rows import read_rows
from whenwhere.training.protocol import Technique
from whenwhere.training.tube_task import truth_at


class LabelQuality(Technique):
    name, tasks, needs = "label_quality", ("tube",), ("teacher",)

    class Options(Settings):
        truth: str
        """The target's rows, with their labels."""

    def __init__(self, options, run):
        super().__init__(options, run)
        self.truth = read_rows(Path(options.truth), labelled=True)

    def loss(self, step):
        labels, overlaps = step.pseudo_labels, []
        for view, boxes, inside in zip(step.target.output.views, labels.boxes.cpu(), labels.inside.cpu(), strict=True):
            row, times = self.truth[view.origin.row.row], view.origin.times
            true_boxes, _ = truth_at(row, times)
            (start, end), inside = row.windows[0], inside.numpy()[: len(times)]
            within = (times >= start) & (times < end)
            ious = box_iou(corners(boxes.numpy()[: len(times)]), true_boxes)
            overlaps.append((ious * (inside & within)).sum() / (inside | within).sum())
        kept = labels.kept.cpu().numpy()
        step.notes["truth/all"] = 100 * float(np.mean(overlaps))
        if kept.any():
            step.notes["truth/kept"] = 100 * float(np.mean(overlaps, where=kept))
        return {}
