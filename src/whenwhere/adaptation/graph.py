"""Graph-based alignment (GBA). Only the name is the paper's: this mechanism is ours.

A tube becomes a graph of object and context nodes, and each target graph is drawn towards the most alike
recent source graph by fused Gromov–Wasserstein transport.
"""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn.functional import normalize

from whenwhere.core.settings import Settings
from whenwhere.models.tube.losses import TubeLabels, area, shared_area, to_corners
from whenwhere.models.tube.stcat import TubeOutput
from whenwhere.training.protocol import Run, Step, Technique
from whenwhere.training.tube_task import TubeTask

_FRAMES, _QUEUE = 16, 256  # Every graph has the same size, so that they can be batched.
_LINEARISATIONS, _SINKHORN_STEPS, _REGULARISATION = 5, 20, 0.05  # Entropic transport, for costs from 0 to 2.


class GraphAlignment(Technique):
    name, tasks, needs = "graph", ("tube",), ("source", "teacher")

    class Options(Settings):
        weight: NonNegativeFloat = 3.0
        """The distance is about 0.1, and the pseudo-label losses come to about 2."""

    def __init__(self, options: Options, run: Run[TubeTask]) -> None:
        super().__init__(options, run)
        width = run.task.settings.width
        self.queue: Tensor = nn.Buffer(torch.zeros(_QUEUE, 1 + 2 * _FRAMES, width))
        """Recent source clips: the video token, then the nodes. Unused places are zero."""
        self.fresh: list[Tensor] = []

    def loss(self, step: Step[TubeTask]) -> dict[str, Tensor]:
        source, kept = step.source.output, step.pseudo_labels.kept
        with torch.no_grad():
            self.fresh.append(_graphs(source.output, step.run.task.labels(source)))
            queue = torch.cat([self.fresh[-1], self.queue])[:_QUEUE]
        if not kept.any():
            return {}
        target = _graphs(step.target.output.output, step.pseudo_labels)[kept]
        similarity = (target[:, 0] @ queue[:, 0].T).masked_fill(~queue[:, 0].any(-1), -2)
        with torch.autocast(target.device.type, enabled=False):
            distance = graph_distance(queue[similarity.argmax(1), 1:], target[:, 1:])
        step.notes["graph/node_variance"] = target[:, 1:].flatten(0, 1).var(0).sum().item()
        return {"graph": self.options.weight * step.ramp * distance.sum() / len(kept)}

    def end_step(self, run: Run) -> None:
        self.queue.copy_(torch.cat([*run.gather(self.fresh), self.queue])[:_QUEUE])
        self.fresh = []


def _graphs(output: TubeOutput, labels: TubeLabels) -> Tensor:
    """[B, 1 + 2 F, D] unit vectors: the video token, then tokens pooled inside the box, then the background."""
    first, length = labels.inside.int().argmax(1, keepdim=True), labels.inside.sum(1, keepdim=True)
    frames = first + ((torch.arange(_FRAMES, device=first.device) + 0.5) * length / _FRAMES).long()
    picked = nn.functional.one_hot(frames, labels.inside.shape[1]).float()
    covered = shared_area(output.cells, to_corners(labels.boxes)[:, :, None]) / area(output.cells).clamp(min=1e-9)
    weights = torch.stack([covered, (1 - covered) * output.background], 1) + 1e-6
    weights = weights * output.tokens.visual_mask[:, None, None]
    pooled = torch.einsum("bktn,btnd->bktd", weights, output.memory.tokens[:, :, : weights.shape[-1]])
    nodes = (picked[:, None] @ pooled).flatten(1, 2)
    return normalize(torch.cat([output.memory.video[:, None], nodes], 1).float(), dim=-1)


def graph_distance(source: Tensor, target: Tensor) -> Tensor:
    """[B], between [B, n, D] unit nodes whose halves are objects and context. Edges are cosines."""
    nodes = source.shape[1]
    source_edges, target_edges, apart = source @ source.mT, target @ target.mT, 1 - source @ target.mT
    is_object = torch.arange(nodes, device=source.device) < nodes // 2
    with torch.no_grad():
        unlike = is_object[:, None] != is_object
        plan = (~unlike * 2 / nodes**2).expand_as(apart)
        for _ in range(_LINEARISATIONS):
            logits = ((2 * source_edges @ plan @ target_edges - apart / 2) / _REGULARISATION).masked_fill(unlike, -1e4)
            for _ in range(_SINKHORN_STEPS):
                logits = logits.log_softmax(1).log_softmax(2)
            plan = logits.exp() / nodes
    agreement = (source_edges @ plan @ target_edges * plan).sum((1, 2))
    structure = source_edges.square().mean((1, 2)) + target_edges.square().mean((1, 2)) - 2 * agreement
    return ((plan * apart).sum((1, 2)) + structure) / 2
