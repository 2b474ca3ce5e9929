"""The default moment model's scores for a batch's candidate spans, for a technique to read or to train through."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from whenwhere.core.errors import InputError
from whenwhere.models.layers import stack
from whenwhere.training.moment_correction_task import CorrectionTask
from whenwhere.training.protocol import Batch, Task


class SpanLogits(NamedTuple):
    """The N spans of each example that the prior ranks highest, and for a labelled one those nearest its label."""

    spans: Tensor
    """[B, N, 2], in seconds."""
    prior: Tensor
    """[B, N], the frozen prior's logits. Padding has -1e4, so that a softmax ignores it."""
    logits: Tensor
    """[B, N], with the network's correction added. Gradients pass through it."""
    mask: Tensor
    """[B, N], false for padding."""


def span_logits(task: Task, batch: Batch) -> SpanLogits:
    """Call it as `span_logits(step.run.task, step.target)`."""
    if not isinstance(task, CorrectionTask):
        raise InputError('Only moments of preset default have span logits. Give the technique needs = ("prior",).')
    listed, scores = [task.shortlisted(example) for example in batch.examples], task.network.interaction(*batch.output)
    added, device = task._corrections(batch.examples, scores, batch.output), scores.fused.device
    prior = stack([own.candidates.logits for own in listed], device, -1e4)
    mask = stack([np.ones(len(own.spans)) for own in listed], device) > 0
    return SpanLogits(stack([own.spans for own in listed], device), prior, prior + added, mask)
