"""Fitting an event adapter to labels, in closed form, quickly enough to run between two clicks. This is ours."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from whenwhere.core.features import VideoFeatures, unit
from whenwhere.core.spans import Span, coverage
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.events import LABEL_RIDGE, TARGET, Domain, EventAdapter, Examples
from whenwhere.models.moment.query import COMPETITION
from whenwhere.models.moment.wording import actors

_MOST_EXAMPLES, _MOST_STEPS = 1000, 20_000
"""Of one event, and of a domain. More add little, and are sampled evenly."""
_SURE_ODDS = 2.0
"""A label that the model gets badly wrong pulls harder, so as to leave its own moment about this sure."""
_LEAST_TO_COMPETE = 3
"""Labelled actions of one subject are taken for alternatives once each has this many examples."""


class Labelled(NamedTuple):
    sentence: str
    vector: np.ndarray
    """[D], the mean embedding of its span."""
    absent: bool

    @classmethod
    def of(cls, features: VideoFeatures, sentence: str, span: Span, absent: bool) -> Labelled:
        shares = coverage(features.edges, [span]) + 1e-9
        steps = np.flatnonzero(shares >= shares.max() / 2)
        return cls(sentence, unit(features.vectors[steps]).mean(axis=0), absent)


def sampled_steps(videos: Iterable[np.ndarray]) -> np.ndarray:
    """[N, D] unit embeddings, spread over the [T, D] of all these videos."""
    steps = np.concatenate([vectors[:: 1 + len(vectors) // _MOST_STEPS] for vectors in videos])
    return unit(steps[:: 1 + len(steps) // _MOST_STEPS])


def event_name(sentence: str) -> str:
    return sentence.casefold().rstrip(".")


def labelled_examples(model: CorrectedPrior, sentence: str, labels: Sequence[Labelled], mean: np.ndarray) -> Examples:
    """From the labels of one sentence, in a domain whose mean embedding is given."""
    labels = labels[:: 1 + len(labels) // _MOST_EXAMPLES]
    vectors = np.reshape([label.vector for label in labels], (-1, len(mean)))
    signs, odds = np.array([1 - 2 * label.absent for label in labels]), model.encode_text(sentence).log_odds(vectors)
    targets = signs * np.maximum(TARGET, (1 + LABEL_RIDGE) * (_SURE_ODDS - signs * odds))
    return Examples(vectors - mean, targets, np.full(len(labels), LABEL_RIDGE))


def event_adapter(
    model: CorrectedPrior, texts: Sequence[str], terms: np.ndarray, competes: Sequence[bool], odds: np.ndarray
) -> EventAdapter:
    """`odds` holds the events' [N, K] log-odds on the domain, terms included.

    An alternative's offset is what competition usually costs the winner, so that on average a score keeps its level.
    """
    subjects = [actor if may else None for actor, may in zip(actors(texts), competes, strict=True)]
    groups = np.array([subjects.index(own) if own is not None and subjects.count(own) > 1 else -1 for own in subjects])
    offsets = np.zeros(len(texts), np.float32)
    for group in set(groups.tolist()) - {-1}:
        offsets[groups == group] = (
            COMPETITION * np.logaddexp.reduce(np.sort(odds[:, groups == group])[:, :-1], axis=1).mean()
        )
    anchors = unit(np.stack([model.encode_text(text).centred for text in texts]))
    return EventAdapter(np.array(texts), anchors, terms, groups, offsets)


def learn_labels(model: CorrectedPrior, labels: Sequence[Labelled], steps: np.ndarray, domain: Domain) -> EventAdapter:
    """One term for each labelled sentence. `domain` holds the statistics of the footage's [N, D] `steps`."""
    by_event: dict[str, list[Labelled]] = {}
    for label in labels:
        by_event.setdefault(event_name(label.sentence), []).append(label)
    texts = list(by_event)
    terms = np.stack([domain.fit(labelled_examples(model, text, by_event[text], domain.mean)) for text in texts])
    counts = Counter(event_name(label.sentence) for label in labels if not label.absent)
    steps = steps[:: 1 + len(steps) // _MOST_EXAMPLES]
    only_wrong = np.array([not counts[text] for text in texts])  # Wrong labels alone must not raise other moments.
    terms[:, -1] -= only_wrong * np.percentile(steps @ terms[:, :-1].T + terms[:, -1], 90, axis=0).clip(min=0)
    odds = (
        np.column_stack([model.encode_text(text).log_odds(steps) for text in texts])
        + steps @ terms[:, :-1].T
        + terms[:, -1]
    )
    return event_adapter(model, texts, terms, [counts[text] >= _LEAST_TO_COMPETE for text in texts], odds)
