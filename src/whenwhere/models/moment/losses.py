"""The losses of the moment paper. docs/papers.md says where we depart from print."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from whenwhere.models.moment.interaction import StepScores


def frame_loss(scores: StepScores, covered: Tensor, mask: Tensor) -> Tensor:
    """Eq. 12, with p and a supervised apart. `covered`, [B, T], is the share of each step inside the moment."""
    relevance = binary_cross_entropy_with_logits(scores.relevance, covered, reduction="none")
    weight = -(covered * scores.weight).sum(1) / covered.sum(1).clamp(min=1e-6)
    return ((relevance * mask).sum(1) / mask.sum(1) + weight).mean()


def contrastive_loss(scores: Tensor, alike: Tensor, temperature: float) -> Tensor:
    """Eq. 11 as symmetric InfoNCE over [B, B] pair scores whose diagonal holds the positives.

    `alike` marks pairs that share the positive's video or sentence, which are not negatives.
    """
    diagonal = torch.eye(len(scores), dtype=torch.bool, device=scores.device)
    logits = (scores / temperature).masked_fill(alike & ~diagonal, -torch.inf)
    positives = torch.arange(len(scores), device=scores.device)
    return cross_entropy(logits, positives) + cross_entropy(logits.T, positives)


def moments_of(samples: Tensor) -> tuple[Tensor, Tensor]:
    """P of Eq. 1: the mean and deviation, [D] each, of [B, D] time-averaged features."""
    samples = samples.float()
    return samples.mean(0), (samples.var(0, correction=0) + 1e-5).sqrt()


def domain_distance(source: Tensor, target: Tensor) -> Tensor:
    """The squared distance of Eqs. 3 and 4 between two [B, D] batches.

    Dividing by the variance, undetached, means that shrinking the features gains nothing.
    """
    (source_mean, source_deviation), (target_mean, target_deviation) = moments_of(source), moments_of(target)
    apart = (source_mean - target_mean) ** 2 + (source_deviation - target_deviation) ** 2
    return (2 * apart / (source_deviation**2 + target_deviation**2)).mean()
