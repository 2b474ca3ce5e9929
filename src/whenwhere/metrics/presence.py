"""How well `found` tells rows whose event is there from rows whose event is absent."""

from collections.abc import Sequence

import numpy as np


def presence_scores(present: Sequence[bool], found: Sequence[bool]) -> dict[str, float | None]:
    """Precision and recall in per cent (None when undefined), and the numbers of rows."""
    hits = int(np.logical_and(present, found).sum())

    def share(total: int) -> float | None:
        return round(100 * hits / total, 2) if total else None

    counts = {"present": sum(present), "absent": len(present) - sum(present)}
    return {"precision": share(sum(found)), "recall": share(sum(present))} | counts
