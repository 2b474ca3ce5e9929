"""The paper's inference: grow a span outwards from the best step."""

import numpy as np

from whenwhere.core.spans import suppress

_OTHER_FLOORS = (0.3, 0.5, 0.7, 0.9)


def grow(scores: np.ndarray, seed: int, ratio: float, floor: float) -> tuple[int, int]:
    """Steps [first, last) around `seed`.

    A neighbour joins while it scores at least `ratio` of the boundary step (the paper prints "less than",
    which would cross cliffs) and at least `floor` of the seed (ours: it stops a slide down a gentle slope).
    """

    def reach(outwards: np.ndarray) -> int:
        joins = (outwards[1:] >= ratio * outwards[:-1]) & (outwards[1:] >= floor * outwards[0])
        return int(np.append(joins, False).argmin())

    return seed - reach(scores[seed::-1]), seed + 1 + reach(scores[seed:])


def grown_spans(scores: np.ndarray, top: int, ratio: float, floor: float) -> np.ndarray:
    """[N, 2] spans of steps, best first. The paper gives the first; the ranking of the rest is ours.

    The others grow from every local maximum, and rank by their mean score above that of their flanks.
    """
    best = grow(scores, int(scores.argmax()), ratio, floor)
    if top == 1:
        return np.array([best])
    padded = np.pad(scores, 1, constant_values=-np.inf)
    peaks = np.flatnonzero((scores > padded[:-2]) & (scores >= padded[2:]))
    others = sorted({grow(scores, int(peak), ratio, other) for peak in peaks for other in _OTHER_FLOORS})

    def contrast(span: tuple[int, int]) -> float:
        first, last = span
        reach = max(1, (last - first) // 4)
        flanks = np.concatenate([scores[max(0, first - reach) : first], scores[last : last + reach]])
        return float(scores[first:last].mean() - (flanks.mean() if len(flanks) else 0))

    spans = np.array([best, *sorted(others, key=contrast, reverse=True)])
    return spans[suppress(spans, 0.5, top)]
