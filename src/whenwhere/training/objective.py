"""The loss of one batch. Each is seeded by its number, so a resumed or distributed run repeats a plain one."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn

from whenwhere.encoders.hardware import torch_precision
from whenwhere.training.protocol import Run, Step


class Objective(nn.Module):
    """One module around all that is trained, so that Accelerate can reduce its gradients over processes."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run, self.network, self.techniques = run, run.task.network, nn.ModuleDict(run.techniques)
        self.zero = nn.Parameter(torch.zeros(()))
        """Never optimised. It lets a process whose batch has no loss still join the reduction."""
        self.to(device := next(self.network.parameters()).device)
        # Under autocast cuDNN runs an RNN in float16, which would need loss scaling.
        recurrent = any(isinstance(module, nn.RNNBase) for module in self.modules())
        self.autocasts = torch_precision(device.type) == torch.bfloat16 and not recurrent

    def forward(self, batch: int, progress: float) -> tuple[Tensor, dict[str, float]]:
        """The total loss, and figures to log."""
        run, seed = self.run, self.run.settings.seed
        random = np.random.default_rng([seed, 0, batch])
        torch.manual_seed(int(random.integers(2**62)))
        size = min(run.settings.batch, len(run.source))
        places = (divmod(place, len(run.source)) for place in range(batch * size, (batch + 1) * size))
        examples = [run.source[_order(seed, lap, len(run.source))[i]] for lap, i in places]
        step = Step(run, progress, random, run.task.augment(examples, run.source, random))
        with torch.autocast(self.zero.device.type, torch.bfloat16, self.autocasts):
            losses = run.task.supervised(*step.source) if run.source else {}
            for technique in run.techniques.values():
                technique.refine(step)
            for technique in run.techniques.values():
                losses |= technique.loss(step)
        losses["total"] = sum(losses.values(), self.zero)
        return losses["total"], step.notes | {f"loss/{name}": loss.item() for name, loss in losses.items()}


@lru_cache(maxsize=2)
def _order(seed: int, lap: int, rows: int) -> np.ndarray:
    return np.random.default_rng([seed, 1, lap]).permutation(rows)
