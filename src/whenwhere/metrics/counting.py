"""How well events are counted. Each case is one sentence on one video."""

from collections.abc import Sequence

import numpy as np

from whenwhere.core.spans import Span, span_iou

MATCH_IOU = 0.3


def counting_scores(true: Sequence[Sequence[Span]], found: Sequence[Sequence[Span]]) -> dict[str, float]:
    """Event precision, recall and F1 in per cent, and the mean absolute errors of a case's count and seconds."""
    hits = sum(map(_matched, true, found, strict=True))
    counts, seconds = (
        np.array([[measure(spans) for spans in cases] for cases in (true, found)])
        for measure in (len, lambda spans: sum(end - start for start, end in spans))
    )
    events, bouts = counts.sum(axis=1)
    scores = {
        "event_F1": 200 * hits / max(1, events + bouts),
        "precision": 100 * hits / max(1, bouts),
        "recall": 100 * hits / max(1, events),
        "count_error": np.abs(counts[0] - counts[1]).mean(),
        "seconds_error": np.abs(seconds[0] - seconds[1]).mean(),
    }
    return {name: round(float(value), 2) for name, value in scores.items()}


def _matched(true: Sequence[Span], found: Sequence[Span]) -> int:
    """Pairs are matched one to one, greedily by IoU."""
    ious, count = span_iou(np.reshape(true, (-1, 1, 2)), np.reshape(found, (-1, 2))), 0
    while ious.max(initial=0) >= MATCH_IOU:
        row, column = np.unravel_index(ious.argmax(), ious.shape)
        ious[row], ious[:, column], count = 0, 0, count + 1
    return count
