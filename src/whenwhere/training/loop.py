"""The one training loop, for either task and any mix of techniques."""

import copy
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from torch import nn
from torch.utils.tensorboard import SummaryWriter

from whenwhere.core.errors import InputError, WhenwhereError
from whenwhere.core.progress import track
from whenwhere.training.checkpoint import Progress, restore_checkpoint, save_checkpoint
from whenwhere.training.objective import Objective
from whenwhere.training.optimiser import Weights, copy_weights, ema_update, make_optimiser, set_rate
from whenwhere.training.output import LOG_SUFFIX, LOGS
from whenwhere.training.protocol import Run
from whenwhere.training.selection import Choice, Criterion, choose

log = logging.getLogger(__name__)


class Diverged(WhenwhereError):
    """The loss stopped being a number. The network holds the last good weights."""


class Loop:
    def __init__(
        self, run: Run, criterion: Criterion | None, folder: Path, progress: Progress, accelerator: Accelerator
    ) -> None:
        self.run, self.criterion, self.folder, self.accelerator = run, criterion, folder, accelerator
        self.settings, self.network, self.progress = run.settings, run.task.network, progress
        if self.settings.batches_per_step % (count := accelerator.num_processes):
            raise InputError(f"For {count} processes, set training.batches_per_step to a multiple of {count}.")
        objective = Objective(run)
        self.objective, self.techniques = accelerator.prepare(objective), objective.techniques
        self.modules = nn.ModuleDict({"network": self.network, "techniques": self.techniques})
        if self.settings.average:
            self.modules["average"] = copy.deepcopy(self.network).requires_grad_(False)
        self.optimiser = make_optimiser(self.network, self.techniques, self.settings)
        self.idle_epochs = max((technique.idle_epochs for technique in run.techniques.values()), default=0)
        self.kept = copy_weights(self.network)
        self.start = self.kept if min(self.settings.strengths) < 1 else {}
        if progress.epoch:
            log.info("Resuming after epoch %d.", progress.epoch)
            self.kept = restore_checkpoint(folder, self.modules, self.optimiser)

    def train(self, at_end: Callable[[], None]) -> None:
        """Train, updating `progress`, and leave the kept weights in the network. `at_end` sees the last ones."""
        main, progress = self.accelerator.is_main_process, self.progress
        first = progress.epoch * self.run.epoch_steps
        steps = iter(track(range(first, self.run.steps), "Training", self.run.steps - first))
        board = SummaryWriter(self.folder / LOGS, purge_step=first + 1, filename_suffix=LOG_SUFFIX) if main else None
        with board or nullcontext():
            try:
                if not progress.epoch:
                    self._record(board, self._validate())
                while progress.epoch < self.settings.epochs and not self._out_of_patience():
                    figures = self._epoch(steps, board)
                    progress.epoch += 1
                    self._record(board, figures | self._validate())
                    if main:
                        save_checkpoint(self.folder, progress, self.modules, self.optimiser, self.kept)
                with self._as_kept():
                    at_end()
            finally:
                self.network.eval().load_state_dict(self.kept)

    def _out_of_patience(self) -> bool:
        return 0 < self.settings.patience <= self.progress.epoch - max(self.progress.choice.epoch, self.idle_epochs)

    def _is_too_early_to_choose(self) -> bool:
        """Source validation starts with the first epoch that every technique shaped. Until then the latest is kept."""
        return bool(self.idle_epochs) and self.progress.epoch <= self.idle_epochs + 1 and not self.settings.fallback

    def _epoch(self, steps: Iterator[int], board: SummaryWriter | None) -> dict[str, float]:
        figures: dict[str, list[float]] = defaultdict(list)
        self.modules.eval()
        with torch.no_grad():
            for technique in self.run.techniques.values():
                for name, value in technique.begin_epoch(self.run, self.progress.epoch / self.settings.epochs).items():
                    figures[name].append(value)
        self.modules.train()
        for _, number in zip(range(self.run.epoch_steps), steps, strict=False):
            for name, value in self._step(number).items():
                figures[name].append(value)
                if board:
                    board.add_scalar(f"step/{name}", value, number + 1)
        return {name: float(np.mean(values)) for name, values in figures.items()}

    def _step(self, number: int) -> dict[str, float]:
        batches, processes = self.settings.batches_per_step, self.accelerator.num_processes
        self.optimiser.zero_grad()
        for part in range(self.accelerator.process_index, batches, processes):
            with self.accelerator.no_sync(self.objective) if part + processes < batches else nullcontext():
                loss, figures = self.objective(number * batches + part, number / self.run.steps)
                self.accelerator.backward(loss / (batches // processes))
        # Clipped apart, so that a discriminator's gradients cannot drown the network's.
        limit = self.settings.clip_norm or np.inf
        norms = [nn.utils.clip_grad_norm_(list(part.parameters()), limit) for part in (self.network, self.techniques)]
        if not all(norm.isfinite() for norm in norms):
            raise Diverged(f"The loss became NaN in epoch {self.progress.epoch + 1}.")
        set_rate(self.optimiser, self.settings, number, self.run.steps)
        self.optimiser.step()
        with torch.no_grad():
            if self.settings.average:
                warming_up = (1 + number) / (10 + number)  # So that the starting weights soon leave the average.
                ema_update(self.modules["average"], self.network, min(self.settings.average, warming_up))
            for technique in self.run.techniques.values():
                technique.end_step(self.run)
        return figures

    def _validate(self) -> dict[str, float]:
        """Score the network that would be kept, and offer it to model selection."""
        progress, run = self.progress, self.run
        with self._as_kept(), torch.no_grad():
            score = run.task.validate(run.validation) if run.validation else None
            weights: Weights | None
            if self._is_too_early_to_choose():
                choice, weights = Choice(progress.epoch, score=score or 0), copy_weights(self.network)
            else:
                choice, weights = choose(run, self.criterion, progress.choice, self.start, progress.epoch, score)
        progress.choice, self.kept = choice, weights or self.kept
        return {} if score is None else {"validation": score}

    @contextmanager
    def _as_kept(self) -> Iterator[None]:
        """The network, for now, with the weights of the teacher or the EMA if there is one."""
        offered = [technique.kept() for technique in self.run.techniques.values()]
        offered.append(self.modules["average"] if self.settings.average else None)
        stand_in = next((network for network in offered if network is not None), None)
        self.modules.eval()
        if stand_in is None:
            yield
            return
        own = copy_weights(self.network)
        self.network.load_state_dict(stand_in.state_dict())
        yield
        self.network.load_state_dict(own)

    def _record(self, board: SummaryWriter | None, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            self.progress.curves.setdefault(name, []).append((self.progress.epoch, value))
            if board:
                board.add_scalar(f"epoch/{name}", value, self.progress.epoch * self.run.epoch_steps)
