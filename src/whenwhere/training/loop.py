"""The one training loop, for either task and any mix of techniques.

Every batch is seeded by its own number, so a resumed run and a run over several processes repeat a plain one.
"""

import copy
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from whenwhere.core.errors import InputError, WhenwhereError
from whenwhere.core.progress import track
from whenwhere.encoders.hardware import torch_precision
from whenwhere.training.checkpoint import Progress, read_progress, restore_checkpoint, save_checkpoint
from whenwhere.training.optimiser import ema_update, make_optimiser, set_rate
from whenwhere.training.output import LOG_SUFFIX, LOGS
from whenwhere.training.protocol import Run, Step

log = logging.getLogger(__name__)


class Diverged(WhenwhereError):
    """The loss stopped being a number. The network holds the last good weights."""

    def __init__(self, progress: Progress) -> None:
        super().__init__(f"The loss became NaN in epoch {progress.epoch + 1}.")
        self.progress = progress


class Loop:
    def __init__(self, run: Run, folder: Path, run_id: str, accelerator: Accelerator) -> None:
        self.run, self.folder, self.accelerator = run, folder, accelerator
        self.settings, self.network = run.settings, run.task.network
        if self.settings.batches_per_step % accelerator.num_processes:
            count = accelerator.num_processes
            raise InputError(f"For {count} processes, set training.batches_per_step to a multiple of {count}.")
        self.techniques = nn.ModuleDict(run.techniques).to(next(self.network.parameters()).device)
        self.modules = nn.ModuleDict({"network": self.network, "techniques": self.techniques})
        if self.settings.average:
            self.modules["average"] = copy.deepcopy(self.network).requires_grad_(False)
        run.gather = self._gather
        self.optimiser = make_optimiser(self.network, self.techniques, self.settings)
        self.progress, self.kept = Progress(run_id), _copy(self.network)
        self.start = self.kept if self.settings.strengths != [1] else {}
        if (saved := read_progress(folder)) and saved["run"] == run_id:
            log.info("Resuming after epoch %d.", saved["epoch"])
            self.progress, self.kept = Progress(**saved), restore_checkpoint(folder, self.modules, self.optimiser)

    def train(self, at_end: Callable[[], None] = lambda: None) -> Progress:
        """Train to the end, and leave the kept weights in the task's network. `at_end` sees the last ones."""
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
        return progress

    def _out_of_patience(self) -> bool:
        return 0 < self.settings.patience <= self.progress.epoch - self.progress.kept_epoch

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
        accelerator, batches = self.accelerator, self.settings.batches_per_step
        figures = {}
        self.optimiser.zero_grad()
        for part in range(accelerator.process_index, batches, accelerator.num_processes):
            losses, notes = self._losses(number * batches + part, number / self.run.steps)
            total = sum(losses.values(), torch.zeros(()))
            if total.requires_grad:
                (total / batches).backward()
            figures = notes | {f"loss/{name}": loss.item() for name, loss in (losses | {"total": total}).items()}
        if accelerator.num_processes > 1:
            self._share_gradients()
        # Clipped apart, so that a discriminator's gradients cannot drown the network's.
        limit = self.settings.clip_norm or np.inf
        norms = [nn.utils.clip_grad_norm_(list(part.parameters()), limit) for part in (self.network, self.techniques)]
        if not all(norm.isfinite() for norm in norms):
            raise Diverged(self.progress)
        set_rate(self.optimiser, self.settings, number, self.run.steps)
        self.optimiser.step()
        with torch.no_grad():
            if self.settings.average:
                ema_update(
                    self.modules["average"], self.network, min(self.settings.average, (1 + number) / (10 + number))
                )
            for technique in self.run.techniques.values():
                technique.end_step(self.run)
        return figures

    def _losses(self, batch: int, progress: float) -> tuple[dict[str, Tensor], dict[str, float]]:
        run, seed = self.run, self.settings.seed
        random = np.random.default_rng([seed, 0, batch])
        torch.manual_seed(int(random.integers(2**62)))
        size = min(self.settings.batch, len(run.source))
        places = (divmod(place, len(run.source)) for place in range(batch * size, (batch + 1) * size))
        step = Step(run, progress, random, [run.source[_order(seed, lap, len(run.source))[i]] for lap, i in places])
        with self._mixed_precision():
            losses = run.task.supervised(*step.source) if run.source else {}
            for technique in run.techniques.values():
                technique.refine(step)
            for technique in run.techniques.values():
                losses |= technique.loss(step)
        return losses, step.notes

    def _mixed_precision(self) -> torch.autocast:
        """bfloat16, except with an RNN, which cuDNN would run in float16: that needs loss scaling."""
        device = next(self.network.parameters()).device.type
        recurrent = any(isinstance(module, nn.RNNBase) for module in self.modules.modules())
        return torch.autocast(device, torch.bfloat16, torch_precision(device) == torch.bfloat16 and not recurrent)

    def _share_gradients(self) -> None:
        """Sum gradients over the processes. A parameter that none of them used is left without one."""
        parameters = [parameter for group in self.optimiser.param_groups for parameter in group["params"]]
        used = parameters[0].new_tensor([parameter.grad is not None for parameter in parameters])
        for parameter, users in zip(parameters, self.accelerator.reduce(used, "sum").tolist(), strict=True):
            if users:
                own = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
                parameter.grad = self.accelerator.reduce(own, "sum")

    def _gather(self, own: list[Tensor]) -> list[Tensor]:
        processes = gather_object([[tensor.cpu() for tensor in own]])
        return [tensor.to(own[0].device) for turn in zip(*processes, strict=True) for tensor in turn]

    def _validate(self) -> dict[str, float]:
        """Score the network that would be kept, and keep it, or a step towards it, if that is the best or the last."""
        progress, run, figures = self.progress, self.run, {}
        with self._as_kept(), torch.no_grad():
            if run.validation:
                figures["validation"] = run.task.validate(run.validation)
            if not run.judge and (self.settings.keep == "last" or not run.validation):
                progress.kept_epoch, self.kept = progress.epoch, _copy(self.network)
                return figures
            for strength in self._candidates():
                if run.judge:
                    score = self._judged(strength)
                else:
                    score = figures["validation"] if strength == 1 else run.task.validate(run.validation)
                if progress.kept_score is None or score > progress.kept_score:
                    progress.kept_epoch, progress.kept_strength, progress.kept_score = progress.epoch, strength, score
                    self.kept = _copy(self.network)
        return figures

    def _candidates(self) -> Iterator[float]:
        """Put the network at each strength in turn."""
        if not self.start or not self.progress.epoch:
            yield 1
            return
        full = _copy(self.network)
        for strength in self.settings.strengths:
            self.network.load_state_dict(
                {n: self.start[n].lerp(t, strength) if t.is_floating_point() else t for n, t in full.items()}
            )
            yield strength
        self.network.load_state_dict(full)

    def _judged(self, strength: float) -> float:
        """The gain on the starting model, or zero if it is not sure."""
        assert self.run.judge
        if not self.progress.epoch:
            return 0
        trial = self.run.judge(
            f"network of epoch {self.progress.epoch}" + f" at {strength:.0%} strength" * (strength < 1)
        )
        self.progress.trials.append(asdict(trial))
        return trial.gain * trial.passed

    @contextmanager
    def _as_kept(self) -> Iterator[None]:
        """The network, for now, with the weights of the teacher or the moving average if there is one."""
        offered = [technique.kept() for technique in self.run.techniques.values()]
        offered.append(self.modules["average"] if self.settings.average else None)
        stand_in = next((network for network in offered if network is not None), None)
        self.modules.eval()
        if stand_in is None:
            yield
            return
        own = _copy(self.network)
        self.network.load_state_dict(stand_in.state_dict())
        yield
        self.network.load_state_dict(own)

    def _record(self, board: SummaryWriter | None, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            self.progress.curves.setdefault(name, []).append((self.progress.epoch, value))
            if board:
                board.add_scalar(f"epoch/{name}", value, self.progress.epoch * self.run.epoch_steps)


@lru_cache(maxsize=2)
def _order(seed: int, lap: int, rows: int) -> np.ndarray:
    return np.random.default_rng([seed, 1, lap]).permutation(rows)


def _copy(network: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.detach().to("cpu", copy=True) for name, tensor in network.state_dict().items()}
