"""The default adaptation of moments: the paper's two ideas in closed form, for a list of recurring events. Ours.

The domains' statistics are matched: each is centred on its own mean embedding, and each event on its mean score.
Segments and sentences that prefer each other are mined. A linear term for each event is then fitted to those pairs
and to the source's labels together.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt

from whenwhere.adaptation._footage import target_windows
from whenwhere.core.features import unit
from whenwhere.core.sample import Sample
from whenwhere.core.settings import Fraction, Settings
from whenwhere.core.spans import Span
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.events import MINED_RIDGE, Domain, Examples
from whenwhere.models.moment.inputs import windows
from whenwhere.models.moment.wording import opposite
from whenwhere.pipeline.learning import event_adapter, event_name, labelled_examples, sampled_steps
from whenwhere.pipeline.question import Question
from whenwhere.pipeline.scanning import MAX_SENTENCES
from whenwhere.training.findings import Findings
from whenwhere.training.moment_correction_task import CorrectionTask
from whenwhere.training.protocol import Run, Technique, footage_group
from whenwhere.training.selection import FOLDS, LABEL_FREE_Z, Candidate, deal_folds, paired_test

_SEGMENT_STEPS = 3
_MOST_PAIRS, _LEAST_Z = 24, 1.0
"""An event mines no more segments than this, and only those that stand out for it, since most footage may show none."""
_MINED_TARGET = 5.0
"""Half a label's. A stronger pull learns the scenes in which an event was mined, and loses on other scenes."""
_RECURRING, _RECURRING_SHARE = 4, 0.8
"""A sentence is an event once it has this many rows, in both domains together. Events must make up such a share."""
_REWORDING, _REWORDING_LEAD = 0.6, 0.1
"""A sentence's centred cosine to an event, and its lead on the next, at which 97% of `actions/day-train` are right."""


class Segments(NamedTuple):
    """N segments of the target: up to three steps of one shot."""

    places: list[tuple[Path, Span]]
    vectors: np.ndarray
    """[N, D]."""
    odds: np.ndarray
    """[N, K], by the whole pipeline."""


class Events(Technique):
    name, tasks, needs, trains, mines = "events", ("moment",), ("prior",), False, True

    class Options(Settings):
        centring: Fraction = 0.7
        """How much of each event's mean score on the target, above that of all events, is taken off."""
        least_contrast: NonNegativeFloat = 0.75
        """Below this `_contrast`, mined pairs can follow the scenery and not the events, which does harm."""
        rounds: NonNegativeInt = 2
        """Of mining and fitting."""
        share: Fraction = 0.8
        """The share of the target's segments that the events may mine between them."""

    mined: Sequence[Sample] = ()
    is_kept = False

    def end_run(self, run: Run[CorrectionTask]) -> Candidate | None:
        model, texts = run.task.model, _event_list(run)
        if not 2 <= len(texts) <= MAX_SENTENCES:
            return None
        segments, source = _segments(run, texts), _source_examples(run, texts)
        domain = Domain(segments.vectors, [examples.vectors for examples in source])
        shifts = -self.options.centring * (segments.odds.mean(axis=0) - segments.odds.mean())
        if (contrast := _contrast(segments.odds)) < self.options.least_contrast:
            reason = f"the encoders can hardly tell these events apart here (a contrast of {contrast:.2f})"
            candidate = Candidate("", 0, 0, 0, labelled=False, passed=False, reason=reason)
        else:
            candidate = _recurrence(run, segments, shifts, domain, source, texts, self.options.share)
        may_mine, labels = candidate.passed or not run.settings.fallback, sum(len(own.vectors) for own in source)
        centred, pairs = segments.vectors - domain.mean, [np.zeros(0, int)] * len(texts)
        for remaining in range(self.options.rounds * may_mine, -1, -1):
            terms = np.stack(
                [
                    domain.fit(Examples.joined([own, _mined(centred[rows])]))
                    for own, rows in zip(source, pairs, strict=True)
                ]
            )
            added = segments.vectors @ terms[:, :-1].T + terms[:, -1]
            if remaining:
                pairs = mutual_pairs(segments.odds + shifts + added, self.options.share)
        terms[:, -1] += shifts
        adapter = event_adapter(model, texts, terms, [True] * len(texts), segments.odds + shifts + added)
        # Mining says which segments are best, and not that the event occurs. So without labels the best only keep
        # their scores, and the rest lose.
        for event, (own, rows) in enumerate(zip(source, pairs, strict=True)):
            if len(rows) and not len(own.vectors):
                adapter.offsets[event] -= added[rows, event].mean() + max(0, shifts[event])
        self.mined = [
            Sample(str(path), text, path, duration=run.footage.videos[path], segment=span)
            for text, rows in zip(texts, pairs, strict=True)
            for path, span in (segments.places[row] for row in rows)
        ]
        parts = {"mined pairs": len(self.mined), "source labels": labels}
        learned = " and ".join(f"{count} {kind}" for kind, count in parts.items() if count) or "their scores alone"
        self.is_kept = may_mine or labels > 0
        if self.is_kept:
            run.task.set_events([*model.events, adapter])
        name = f"model of {len(texts)} events" + f", learned from {learned}" * self.is_kept
        return replace(candidate, name=name, kept=self.is_kept)

    def report(self, run: Run, findings: Findings) -> None:
        if self.is_kept:
            findings.pairs = list(self.mined)


def mutual_pairs(odds: np.ndarray, share: float) -> list[np.ndarray]:
    """For each of K events, those of its best segments for which it is also the best event, from [N, K] log-odds."""
    margins = odds - np.logaddexp.reduce(odds, axis=1, keepdims=True)
    count = int(np.clip(share * len(odds) / odds.shape[1], 1, _MOST_PAIRS))
    is_mutual = (odds == odds.max(axis=1, keepdims=True)) & (odds > odds.mean(axis=0) + _LEAST_Z * odds.std(axis=0))
    best = np.argsort(-(margins + odds / 4), axis=0, kind="stable")[:count]
    return [rows[is_mutual[rows, event]] for event, rows in enumerate(best.T)]


def _contrast(odds: np.ndarray) -> float:
    """The deviation of [N, K] log-odds, less what is common to a segment or to an event.

    Where events are rare, most segments show none, so the upper tail stands in for three deviations.
    """
    centred = odds - odds.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return float(max(centred.std(), np.percentile(centred, 99.5) / 3))


def _mined(vectors: np.ndarray) -> Examples:
    return Examples(vectors, np.full(len(vectors), _MINED_TARGET), np.full(len(vectors), MINED_RIDGE))


def _event_list(run: Run[CorrectionTask]) -> list[str]:
    """The sentences given with the footage, or else those that make up most of the target's or the source's rows."""
    if run.footage.is_described and not run.paired:
        return sorted(set(map(event_name, run.footage.sentences)))
    source, target = (
        Counter(event_name(e.phrase.text) for e in own) for own in ([*run.source, *run.validation], run.pairs)
    )
    counts = target if run.paired else source
    recurring = [text for text in counts if source[text] + run.paired * target[text] >= _RECURRING]
    return sorted(recurring) if sum(counts[text] for text in recurring) > _RECURRING_SHARE * counts.total() else []


def _source_examples(run: Run[CorrectionTask], texts: Sequence[str]) -> list[Examples]:
    """For each event, the source's labels of it, centred on the source's own mean."""
    model, examples = run.task.model, [*run.source, *run.validation]
    clips = {example.clip: None for example in examples}
    mean = sampled_steps(clip.vectors for clip in clips).mean(axis=0) if clips else np.zeros(model.bank.shape[1])
    labels = run.task.labels(examples)
    events = _events_named(model, Counter(event_name(own.sentence) for own in labels), texts)
    return [
        labelled_examples(model, text, [own for own in labels if events[event_name(own.sentence)] == text], mean)
        for text in texts
    ]


def _events_named(model: CorrectedPrior, counts: Counter[str], texts: Sequence[str]) -> dict[str, str]:
    """Each of the source's sentences, or the event that it plainly rewords. One that recurs is an event of its own."""
    choices = list(dict.fromkeys([*texts, *filter(None, map(opposite, texts))]))
    anchors, named = unit(np.stack([model.encode_text(text).centred for text in choices])), {}
    for sentence, count in counts.items():
        similarities = anchors @ unit(model.encode_text(sentence).centred)
        second, best = np.sort(similarities)[-2:]
        rewords = sentence not in texts and count < _RECURRING and best > max(_REWORDING, second + _REWORDING_LEAD)
        named[sentence] = choices[similarities.argmax()] if rewords else sentence
    return named


def _segments(run: Run[CorrectionTask], texts: Sequence[str]) -> Segments:
    run.task.model.prepare(texts)
    question, places, vectors, odds = Question([*map(run.task.model.encode_text, texts)]), [], [], []
    for path, footage in target_windows(run):
        evidence = run.task.finder.examine([footage], question, floor=-np.inf)
        video, steps = evidence.videos[0], evidence.odds(0)[: len(texts)].T
        for start, end in pairwise([0, *np.flatnonzero(video.is_cut).tolist(), len(video)]):
            for first, last in pairwise(start + windows(end - start, _SEGMENT_STEPS)):
                places.append((path, (float(video.edges[first]), float(video.edges[last]))))
                vectors.append(video.vectors[first:last].mean(axis=0))
                odds.append(steps[first:last].mean(axis=0))
    return Segments(places, np.stack(vectors), np.stack(odds))


def _recurrence(
    run: Run[CorrectionTask],
    segments: Segments,
    shifts: np.ndarray,
    domain: Domain,
    source: Sequence[Examples],
    texts: Sequence[str],
    share: float,
) -> Candidate:
    """The check on mining: do the events have looks of their own, beyond what their sentences say?

    The sentences' own directions are projected out. Terms fitted without one fold of the footage should then still
    prefer, on that fold's mined segments, the event that the starting model mined them for.
    """
    basis = np.linalg.qr(np.stack([run.task.model.encode_text(text).centred for text in texts]).T)[0]
    centred = segments.vectors - domain.mean
    centred, groups = (
        centred - centred @ basis @ basis.T,
        [footage_group(path, span[0]) for path, span in segments.places],
    )
    folds, pairs = deal_folds(groups), mutual_pairs(segments.odds + shifts, share)
    gains, witnesses = [0.0], [groups[0]]
    for fold in range(FOLDS):
        fitted = [
            Examples.joined([own, _mined(centred[rows[folds[rows] != fold]])])
            for own, rows in zip(source, pairs, strict=True)
        ]
        scores = centred @ unit(np.stack([domain.fit(examples)[:-1] for examples in fitted])).T
        for event, rows in enumerate(pairs):
            held = rows[folds[rows] == fold]
            gains += ((scores[held, event] - scores[held].mean(axis=1)) / (scores.std() + 1e-9)).tolist()
            witnesses += [groups[row] for row in held]
    return paired_test("", np.array(gains), witnesses, LABEL_FREE_Z, labelled=False)
