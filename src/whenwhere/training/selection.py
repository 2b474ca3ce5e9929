"""Model selection: comparing candidates with the starting model on held-out rows, and saying what was kept. Ours."""

import hashlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch

from whenwhere.training.label_free import margin, pair_evidence, span_evidence, with_negatives
from whenwhere.training.linked_task import LinkedTask
from whenwhere.training.moment_correction_task import CorrectionTask
from whenwhere.training.optimiser import Weights, copy_weights, interpolate
from whenwhere.training.protocol import Run, Task

FOLDS = 4
_LABELLED_Z, LABEL_FREE_Z = 1.0, 2.5  # Standard errors. High without labels, since a run tries a dozen candidates.
_HELD_ROWS, _GUARD_ROWS = 192, 32  # Every candidate is scored on these, so they bound the cost.
_LEAST_PAIR_GAIN = 0.1  # In margin. Nearly any training raises the pair score a little.
_NO_EVENTS = (
    "It needs 2 to 200 events that recur, or rows that pair videos with 32 or more sentences. List events in "
    "--sentences, for a folder of the footage, or give a few --labels."
)


@dataclass(frozen=True)
class Candidate:
    """A model's mean gain on the one before it, over held-out rows, and the standard error of that gain."""

    name: str
    gain: float
    error: float
    rows: int
    labelled: bool
    """The gain is in overlap with labels, and not in a label-free score."""
    passed: bool
    kept: bool = False
    reason: str = ""
    """Why it failed, if not for its gain."""


@dataclass(frozen=True)
class Choice:
    """The best weights so far: `share` of the way from the starting weights to those of `epoch`."""

    epoch: int = 0
    share: float = 1
    score: float = 0
    candidates: tuple[Candidate, ...] = ()


def paired_test(name: str, gains: np.ndarray, groups: Sequence[Hashable], z: float, labelled: bool) -> Candidate:
    """Passes if the rows' mean gain exceeds `z` standard errors, which are clustered by the rows' `groups`."""
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    sums, freedom = np.bincount([numbers[group] for group in groups], gains - gains.mean()), max(1, len(numbers) - 1)
    error = float(np.sqrt(np.square(sums).sum() * len(numbers) / freedom) / len(gains))
    t = z + (z**3 + z) / (4 * freedom)  # Student's t, to first order.
    passed = bool(len(numbers) > 1 and gains.mean() > max(t * error, 1e-6))
    return Candidate(name, float(gains.mean()), error, len(gains), labelled, passed)


@dataclass
class Criterion:
    """`score` gives a value for each row, from the model as it is now. It is first called here, on the starting one."""

    score: Callable[[], np.ndarray]
    groups: Sequence[Hashable]
    z: float
    labelled: bool = False
    guard: Criterion | None = None
    """A candidate may lose no more than the guard's `z` standard errors by it."""
    least_gain: float = 0

    def __post_init__(self) -> None:
        self.before = self.score()

    def compare(self, name: str) -> Candidate:
        candidate = paired_test(name, self.score() - self.before, self.groups, self.z, self.labelled)
        passed = candidate.passed and candidate.gain > self.least_gain
        if passed and self.guard:
            guarded = self.guard.compare(name)
            passed = guarded.gain >= -self.guard.z * guarded.error
        return replace(candidate, passed=passed)


def folds_of(task: Task, examples: Sequence[Any]) -> np.ndarray:
    return deal_folds([task.group(example) for example in examples])


def deal_folds(groups: Sequence[str]) -> np.ndarray:
    """[N]. The groups are dealt out evenly, in an order that depends on nothing but their names."""
    order = sorted(set(groups), key=lambda group: hashlib.sha256(group.encode()).digest())
    fold = {group: place % FOLDS for place, group in enumerate(order)}
    return np.array([fold[group] for group in groups], int)


def cross_validate(
    name: str, task: CorrectionTask, folds: Sequence[Sequence[Any]], fit: Callable[[int], None], labelled: bool
) -> Candidate:
    """A closed-form fit against the task's model. `fit(k)` gives the task the model fitted without `folds[k]`."""

    def scores(prepare: Callable[[int], None]) -> np.ndarray:
        rows: list[Any] = []
        for number, held in enumerate(folds):
            prepare(number)
            rows.extend(task.quality(held) if labelled else span_evidence(task, with_negatives(held)))
        return np.array(rows) if labelled else margin(np.array(rows))

    before, groups = scores(lambda _: None), [task.group(example) for held in folds for example in held]
    return paired_test(name, scores(fit) - before, groups, 0 if labelled else LABEL_FREE_Z, labelled)


@torch.no_grad()
def hold_out_target(run: Run, has_learned: bool, trains_on_labels: bool) -> tuple[Run, Criterion | None]:
    """The run less one fold of its target, and the criterion on that fold, if there is anything to go by.

    `has_learned` says that the starting model may know what the frozen detector does not. Agreeing with the
    detector is then a gain only if the source shows that this knowledge has been kept.
    """
    task, criterion = run.task, None
    if held := _one_fold(task, run.labelled) if trains_on_labels else run.labelled:
        rest = _without(task, run.labelled, held) if trains_on_labels else run.labelled
        return replace(run, labelled=rest), _by_labels(task, held)
    held = _one_fold(task, run.pairs)
    if held and isinstance(task, CorrectionTask):
        criterion = _by_margin(task, held, run.paired)
    elif held and isinstance(task, LinkedTask) and (run.source or not has_learned):
        known = _some(run.validation or run.source, _GUARD_ROWS)
        guard = _by_labels(task, known) if known else None
        criterion = Criterion(lambda: task.agreement(held), [*map(task.group, held)], LABEL_FREE_Z, guard=guard)
    return replace(run, target=_without(task, run.target, held) or run.target), criterion


def _by_labels(task: Task, held: Sequence[Any]) -> Criterion:
    return Criterion(lambda: task.quality(held), [*map(task.group, held)], _LABELLED_Z, labelled=True)


def _by_margin(task: CorrectionTask, held: Sequence[Any], paired: bool) -> Criterion:
    """The pair score's margin, guarded by the spans', since it can rise as they get worse. On mined pairs, theirs."""
    asked, groups = with_negatives(held), [*map(task.group, held)]
    spans = Criterion(lambda: margin(span_evidence(task, asked)), groups, 0 if paired else LABEL_FREE_Z)
    if not paired:
        return spans
    return Criterion(lambda: margin(pair_evidence(task, asked)), groups, LABEL_FREE_Z, False, spans, _LEAST_PAIR_GAIN)


def _one_fold(task: Task, examples: Sequence[Any]) -> list[Any]:
    return _some([examples[n] for n in np.flatnonzero(folds_of(task, examples) == 1).tolist()], _HELD_ROWS)


def _some(examples: Sequence[Any], count: int) -> list[Any]:
    return [examples[n] for n in np.sort(np.random.default_rng(0).permutation(len(examples))[:count])]


def _without(task: Task, examples: Sequence[Any], held: Sequence[Any]) -> list[Any]:
    groups = set(map(task.group, held))
    return [example for example in examples if task.group(example) not in groups]


def choose(
    run: Run, criterion: Criterion | None, best: Choice, start: Weights, epoch: int, validation: float | None
) -> tuple[Choice, Weights | None]:
    """The better of `best` and the network after `epoch`, whose `validation` score is given, with any new weights.

    With the fallback only a candidate that passes `criterion` can win. Otherwise source validation decides.
    """
    settings, network = run.settings, run.task.network
    if not settings.fallback and (settings.keep == "last" or validation is None):
        return Choice(epoch), copy_weights(network)
    if not epoch or (settings.fallback and not criterion):
        return Choice(score=0 if settings.fallback else validation or 0), None
    trained, kept = copy_weights(network), None
    for share in settings.strengths:
        network.load_state_dict(weights := interpolate(start, trained, share))
        if criterion:
            candidate = criterion.compare(_network_name(epoch, share))
            best, score = replace(best, candidates=(*best.candidates, candidate)), candidate.gain * candidate.passed
        else:
            score = validation if validation is not None and share == 1 else run.task.validate(run.validation)
        if score > best.score:
            best, kept = Choice(epoch, share, score, best.candidates), weights
    network.load_state_dict(trained)
    return best, kept


def outcome(run: Run, choice: Choice, epochs: int, fitted: Sequence[Candidate]) -> dict[str, Any]:
    """For the model's card: every candidate, with the techniques' `fitted` ones last, and a verdict in plain words."""
    network = _network_name(choice.epoch, choice.share)
    candidates = [*(replace(c, kept=c.name == network) for c in choice.candidates), *fitted]
    kept, fallback = [candidate for candidate in candidates if candidate.kept], run.settings.fallback
    said = [f"Kept the {candidate.name}: {_evidence(candidate)}." for candidate in kept]
    if fallback and not kept:
        best = max(candidates, key=lambda candidate: candidate.gain, default=None)
        said = [
            "Kept the starting model, since there is no evidence of a gain.",
            f"The best candidate was the {best.name}: {_evidence(best)}, which is not enough."
            if best
            else "There was too little to judge by.",
            _advice(run),
            "--no-fallback keeps the result anyway.",
        ]
        if not best and "events" in run.techniques and run.footage.is_described:
            said[1:] = [_NO_EVENTS]
    elif fallback and not any(candidate.labelled for candidate in kept):
        helped = any(candidate.passed for candidate in kept)
        said.append(
            "So adapting helped, as far as can be told without labels."
            if helped
            else f"That is not enough to mine by. {_advice(run)}"
        )
    elif not fallback:
        trained = (
            f"Kept the {network}, out of {epochs}."
            if choice.epoch
            else "No epoch beat the starting network on validation."
        )
        unchecked = "The fallback was off, so this may be worse on the target than the starting model."
        said = [trained] * bool(epochs) + said + [unchecked] * run.adapts
    verdict = " ".join(said) or "Nothing was trained."
    return {"verdict": verdict, "epochs": epochs, "kept_epoch": choice.epoch, "candidates": [*map(asdict, candidates)]}


def _advice(run: Run) -> str:
    if not run.footage.is_described:
        return "Adapting needs to know what happens in the footage: list two or more recurring events in --sentences."
    return "It needs events that visibly differ, in four videos or in 40 minutes of one, or else a few --labels."


def _network_name(epoch: int, share: float) -> str:
    return f"network of epoch {epoch}" + f" (interpolated {share:.0%} of the way from the start)" * (share < 1)


def _evidence(candidate: Candidate) -> str:
    gain, error = candidate.gain, candidate.error
    if candidate.reason:
        return candidate.reason
    if not candidate.rows:
        return "there are too few videos to check it on, and it leaves other sentences as they were"
    if candidate.labelled:
        change = f"overlap with the labels changed by {100 * gain:+.1f} ± {100 * error:.1f} points"
    else:
        change = f"its label-free score changed by {gain:+.3f} ± {error:.3f}"
    return f"on {candidate.rows} held-out rows, {change}"
