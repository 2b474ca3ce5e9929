"""Adapting to free sentences, by making them the domain's query bank. This is ours."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import PositiveInt

from whenwhere.adaptation._footage import target_windows
from whenwhere.adaptation.events import Events
from whenwhere.core.settings import Settings
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.hubness import DomainBank, Normaliser
from whenwhere.models.moment.temporal_map import TemporalMap
from whenwhere.pipeline.evidence import can_rerank
from whenwhere.pipeline.footage import Footage
from whenwhere.pipeline.hubness import fused_odds
from whenwhere.pipeline.second_stage import RERANKER, choose_samples
from whenwhere.training.findings import evenly
from whenwhere.training.moment_correction_task import CorrectionTask
from whenwhere.training.protocol import Run, Technique
from whenwhere.training.selection import Candidate, paired_test

_LEAST_SENTENCES = 32
"""Fewer are a list of events, and do not stand for whatever else may be asked of the footage."""
_STEPS_PER_SAMPLE, _CHECKED_ROWS, _FOLDS = 2, 1000, 2
_Z = 2.0
"""The standard errors by which the check must pass. There is one candidate, where a network offers a dozen."""


class Window(NamedTuple):
    footage: Footage
    video: TemporalMap


class Hubness(Technique):
    name, tasks, needs, trains, mines = "hubness", ("moment",), ("prior",), False, True

    class Options(Settings):
        sentences: PositiveInt = 256
        """The most that the bank holds."""

    def end_run(self, run: Run[CorrectionTask]) -> Candidate | None:
        """Only rows that pair videos with sentences allow a check, so the fallback needs those."""
        model, texts, events = run.task.model, run.footage.sentences, run.techniques.get(Events.name)
        is_possible = run.footage.is_described and len(texts) >= _LEAST_SENTENCES
        if not is_possible or (run.settings.fallback and not run.paired):
            return None
        if isinstance(events, Events) and events.is_kept:
            return None
        texts, windows = evenly(texts, self.options.sentences), list(target_windows(run))
        seen = [Window(footage, model.encode_video(footage.features)) for _, footage in windows]
        candidate = _check(run, [path for path, _ in windows], seen)
        if is_kept := candidate.passed or not run.settings.fallback:
            model.domain_bank = _fit(model, texts, seen)
        return replace(candidate, name=f"query bank of {len(texts)} of the target's sentences", kept=is_kept)


def _fit(model: CorrectedPrior, texts: Sequence[str], windows: Sequence[Window]) -> DomainBank:
    sentences = load_encoder(model.encoder).text_vectors(texts)
    first = Normaliser.fit(np.hstack([model.log_odds(sentences, video.vectors) for _, video in windows]))
    bank = DomainBank(sentences, np.zeros((0, 0), np.float32), first, first)
    if not can_rerank(model, [footage for footage, _ in windows]):
        return bank
    bank, odds = bank._replace(second_sentences=load_encoder(RERANKER).text_vectors(texts)), []
    for footage, video in (window for window in windows if window.footage.has_pictures):
        [samples] = choose_samples([footage], [video], [np.zeros(len(video))], -1, 1 + len(video) // _STEPS_PER_SAMPLE)
        odds += [fused_odds(model, bank, footage, samples)] if len(samples.steps) else []
    return bank._replace(second=Normaliser.fit(np.hstack(odds))) if odds else bank


def _check(run: Run[CorrectionTask], paths: Sequence[Path], windows: Sequence[Window]) -> Candidate:
    """Does a sentence's own video stand out more among held-out videos, with a bank fitted on the others?"""
    model, numbers = run.task.model, {path: number for number, path in enumerate(dict.fromkeys(paths))}
    rows = evenly([row for row in run.footage.rows if row.path in numbers], _CHECKED_ROWS)
    if len({row.path for row in rows}) < 2 * _FOLDS:
        return Candidate("", 0, 0, 0, labelled=False, passed=False, reason="there are too few videos to check it on")
    owners, videos = (np.array([numbers[path] for path in own]) for own in ([row.path for row in rows], paths))
    sentences, gains = load_encoder(model.encoder).text_vectors([row.query for row in rows]), np.zeros(len(rows))
    odds = np.hstack([model.log_odds(sentences, video.vectors) for _, video in windows])
    shown = np.repeat(videos, [len(video) for _, video in windows])
    for fold in range(_FOLDS):
        asked, held = owners % _FOLDS == fold, shown % _FOLDS == fold
        if asked.any() and not asked.all():
            hubness = Normaliser.fit(odds[~asked][:, ~held]).hubness(odds[~asked][:, held])
            plain, own = odds[asked][:, held], owners[asked]
            gains[asked] = _margins(plain - hubness, own, shown[held]) - _margins(plain, own, shown[held])
    return paired_test("", gains, owners.tolist(), _Z, labelled=False)


def _margins(odds: np.ndarray, owners: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """[Q], each sentence's standard score for its own video, from [Q, N] log-odds on steps of the videos `shown`."""
    videos = np.unique(shown)
    best = np.column_stack([odds[:, shown == video].max(axis=1) for video in videos])
    own = best[np.arange(len(owners)), np.searchsorted(videos, owners)]
    return np.asarray((own - best.mean(axis=1)) / (best.std(axis=1) + 1e-9))
