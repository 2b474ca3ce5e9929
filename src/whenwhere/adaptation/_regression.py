"""Fitting a `QueryAdapter` in closed form, with or without labels. This is ours.

Kernel ridge regression from the sentence to three targets: its video's mean embedding, its moment's mean embedding
less the video's, and the moment's position in the video.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whenwhere.core.features import unit
from whenwhere.core.spans import coverage
from whenwhere.models.moment.adapter import PLACES, QueryAdapter, kernel, stretched
from whenwhere.models.moment.temporal_map import WINDOW_STEPS
from whenwhere.models.moment.terms import SpanScores
from whenwhere.training.moment_correction_task import CorrectionTask
from whenwhere.training.moment_examples import MomentExample
from whenwhere.training.selection import FOLDS, Candidate, cross_validate, folds_of

_ANCHORS, _RIDGE = 1024, 10.0
_HELD_STEPS = 32_000  # The footage that cross-validation scores, which bounds its cost.


class Mix(NamedTuple):
    """The three parts' weights. The first two are relative to the deviation of the sentence's own relevance."""

    video: float
    moment: float
    place: float


class Regression:
    """The sums over examples that a fit needs, so that folds of them are quick to fit."""

    def __init__(self, task: CorrectionTask, examples: Sequence[MomentExample], folds: np.ndarray) -> None:
        self.folds, self.labelled = folds, bool(examples[0].windows)
        self.sentences = np.stack([example.phrase.vector for example in examples])
        self.typical, width = task.model.bank.mean(axis=0), self.sentences.shape[1]
        repeats = Counter((example.clip, example.windows) for example in examples)
        self.weights = np.array([(3 - self.labelled) / repeats[e.clip, e.windows] for e in examples])
        self.scatter = np.zeros((folds.max() + 1, width, width))
        """For each fold, how frames vary within a video."""
        targets, seen = [], set()
        for example, fold in zip(examples, folds, strict=True):
            prior = task.span_scores(example)
            mean = prior.video.vectors.mean(axis=0)
            centred = prior.video.vectors - mean
            if example.clip not in seen:
                seen.add(example.clip)
                self.scatter[fold] += centred.T @ centred
            inside = (coverage(example.clip.edges, example.windows) if self.labelled else _likely(prior)) + 1e-6
            along = inside - inside.mean() if self.labelled else prior.relevance
            place = stretched(along, PLACES) * (len(along) < WINDOW_STEPS)
            targets.append(np.concatenate([mean, inside @ centred / inside.sum(), place], dtype=np.float32))
        self.targets = np.stack(targets)

    def fit(self, mix: Mix, without: int | None = None) -> QueryAdapter:
        """On every example, or on all but one fold."""
        rows = self.folds != without
        sentences, weights, width = self.sentences[rows], self.weights[rows], self.sentences.shape[1]
        within = self.scatter[np.arange(len(self.scatter)) != without].sum(axis=0)
        mean = self.targets[rows].mean(axis=0)
        targets, centre = self.targets[rows] - mean, sentences.mean(axis=0)
        distinct = np.random.default_rng(0).permutation(np.unique(sentences, axis=0))
        anchors = unit(distinct[:_ANCHORS] - centre)
        features = kernel(sentences - centre, anchors).astype(np.float64)
        penalty = _RIDGE * (kernel(anchors, anchors) + 1e-3 * np.eye(len(anchors)))
        table = np.linalg.solve(features.T * weights @ features + penalty, features.T * weights @ targets)
        # What all videos share says nothing, and what all guessed moments share is only the prior's own bias.
        mean[: width * (2 - self.labelled)] = 0
        table = np.vstack([table, mean * len(targets) / (len(targets) + 20)])
        video, moment, place = np.split(table, [width, 2 * width], axis=1)
        fitted = np.column_stack([features, np.ones(len(features))])

        def deviation(directions: np.ndarray) -> float:
            return float(np.sqrt((directions @ within * directions).sum(axis=1).mean())) + 1e-12

        shift = np.zeros_like(video)
        for share, part, scatter in [
            (mix.video, video, targets[:, :width].T @ targets[:, :width]),
            (mix.moment, moment, within),
        ]:
            whitened = np.linalg.solve(scatter + (np.trace(scatter) / width + 1e-9) * np.eye(width), part.T).T
            shift += share * whitened * deviation(sentences - self.typical / 2) / deviation(fitted @ whitened)
        # A shift along the mean frame would change every score, and no ranking.
        usual = unit(self.targets[rows, :width].mean(axis=0))
        shift -= np.outer(shift @ usual, usual)
        return QueryAdapter(centre, anchors, np.hstack([shift, mix.place * place], dtype=np.float32))


def add_adapter(
    name: str, task: CorrectionTask, examples: Sequence[MomentExample], mix: Mix, always: bool = False
) -> Candidate | None:
    """Give the task's model a further adapter, if cross-validation shows a gain or `always`. None: too few videos."""
    folds, earlier = folds_of(task, examples), list(task.model.adapters)
    if len(set(folds)) < FOLDS:
        return None
    regression = Regression(task, examples, folds)
    order = np.random.default_rng(0).permutation(len(examples))
    order = np.sort(order[np.cumsum([len(examples[n].clip.vectors) for n in order]) <= _HELD_STEPS])
    held = [[examples[n] for n in order[folds[order] == fold]] for fold in range(FOLDS)]

    def fit(without: int | None) -> None:
        task.set_adapters([*earlier, regression.fit(mix, without)])

    candidate = cross_validate(name, task, held, fit, regression.labelled)
    if candidate.passed or always:
        fit(None)
    else:
        task.set_adapters(earlier)
    return replace(candidate, kept=candidate.passed or always)


def _likely(prior: SpanScores) -> np.ndarray:
    """[T], the chance that each step is in the moment, with the sentence's evidence counted twice."""
    video, logits = prior.video, 2 * prior.logits - prior.video_logits
    chances = np.exp(logits - logits.max())
    starts, ends = (np.bincount(edges, chances, len(video) + 1) for edges in (video.first, video.last))
    return ((starts - ends).cumsum()[:-1] / chances.sum()).clip(min=0)
