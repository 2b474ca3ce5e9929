"""Fitting an event adapter to labels: those of `train`, or in `adapt` its `--labels` and source. This is ours."""

from dataclasses import replace

import numpy as np

from whenwhere.adaptation.events import Events
from whenwhere.models.moment.events import Domain
from whenwhere.pipeline.learning import event_name, learn_labels, sampled_steps
from whenwhere.training.moment_correction_task import CorrectionTask
from whenwhere.training.moment_examples import MomentExample
from whenwhere.training.protocol import Run, Technique
from whenwhere.training.selection import FOLDS, Candidate, cross_validate, folds_of

_CHECKED_ROWS = 160
"""Cross-validation scores no more than this many, which bounds its cost."""
_HARM_Z = 2.0


class Exemplars(Technique):
    """A label changes only its own sentence and close paraphrases, so the fit is kept unless it is shown to harm."""

    name, tasks, trains, automatic = "exemplars", ("moment",), False, True

    def end_run(self, run: Run[CorrectionTask]) -> Candidate | None:
        task, examples = run.task, [*_source_rows(run), *run.labelled]
        if not run.settings.epochs or not examples or (run.trains_network and not run.adapts):
            return None
        steps = sampled_steps(clip.vectors for clip in {example.clip: None for example in examples})
        domain, earlier, folds = Domain(steps), list(task.model.events), folds_of(task, examples)

        def fit(without: int | None) -> None:
            task.set_events(earlier)
            own = [example for example, fold in zip(examples, folds, strict=True) if fold != without]
            task.set_events([*earlier, learn_labels(task.model, task.labels(own), steps, domain)])

        sentences = len({event_name(example.phrase.text) for example in examples})
        name = f"model of {_counted(sentences, 'sentence')}, learned from {_counted(len(examples), 'label')}"
        checked = [
            n
            for n in np.sort(np.random.default_rng(0).permutation(len(examples))[:_CHECKED_ROWS])
            if not examples[n].absent
        ]
        candidate = Candidate(name, 0, 0, 0, labelled=True, passed=True)
        if len(set(folds[checked])) == FOLDS:
            held = [[examples[n] for n in checked if folds[n] == fold] for fold in range(FOLDS)]
            candidate = cross_validate(name, task, held, fit, labelled=True)
        is_kept = candidate.gain >= -_HARM_Z * candidate.error
        task.set_events(earlier)
        if is_kept:
            fit(None)
        return replace(candidate, kept=is_kept)


def _source_rows(run: Run[CorrectionTask]) -> list[MomentExample]:
    """When adapting, those of the target's own sentences, if `events` has run and made no use of them."""
    rows, events = [*run.source, *run.validation], run.techniques.get(Events.name)
    if not run.adapts:
        return rows
    asked = set(map(event_name, run.footage.sentences)) if isinstance(events, Events) and not events.is_kept else set()
    return [row for row in rows if event_name(row.phrase.text) in asked]


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
