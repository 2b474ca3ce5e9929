"""Parting a brief event from a neighbour that the prior joined to it, since few events are so brief. Ours."""

import numpy as np

from whenwhere.models.moment.query import QueryEmbedding
from whenwhere.models.moment.terms import SpanScores

_PLAIN_DROP, _PLAIN_DEVIATIONS = 0.5, 3


def refine_span(scores: SpanScores, query: QueryEmbedding, first: int, last: int) -> tuple[int, int]:
    """The span or, if the rest of it would hide a match or is only padding, the part that matches."""
    vectors, (start, end) = scores.video.vectors, _without_flat_ends(scores.relevance, first, last)
    if (start, end) == (first, last) or query.span_odds(vectors[start:end]) < 0:
        return first, last
    rest = query.log_odds(np.concatenate([vectors[first:start], vectors[end:last]]))
    # A real event has dull stretches too, so only a stray step, or the greater part of the span, is padding.
    is_padding = rest.max() < 0 and (len(rest) == 1 or len(rest) >= end - start)
    return (start, end) if is_padding or query.span_odds(vectors[first:last]) < 0 else (first, last)


def _without_flat_ends(relevance: np.ndarray, first: int, last: int) -> tuple[int, int]:
    """Steps [first, last), less either end that is flat, and far below every other step."""
    for _ in range(2):
        scores = relevance[first:last]
        if len(scores) < 3:
            break
        counts, totals = np.arange(1, len(scores)), scores.cumsum()[:-1]
        drops = totals / counts - (scores.sum() - totals) / counts[::-1]
        cut = int((drops**2 * counts * counts[::-1]).argmax())
        before, after = scores[: cut + 1], scores[cut + 1 :]
        higher, lower = (before, after) if drops[cut] > 0 else (after, before)
        if len(higher) < 2 or higher.min() - lower.max() < _PLAIN_DROP + _PLAIN_DEVIATIONS * lower.std():
            break
        first, last = (first, first + cut + 1) if drops[cut] > 0 else (first + cut + 1, last)
    return first, last
