"""STCAT's five losses (supplement, Eqs. 8–10), for true labels and for a teacher's, and ours for the choice."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, kl_div, pad

from whenwhere.models.tube.settings import TubeSettings
from whenwhere.models.tube.stcat import TubeOutput

_OUTSIDE_WEIGHT = 0.3  # STCAT's, on the actionness of frames outside the span.
_CHOICE_IOU = 0.3  # A frame on which no detection overlaps the subject this much has no right choice to teach.
_CHOICE_SHARPNESS = 10.0  # Near copies of the best detection share the target, and 0.1 less IoU gets 1/e as much.


@dataclass
class TubeLabels:
    boxes: Tensor
    """[B, T, 4], (cx, cy, w, h)."""
    boxed: Tensor
    """[B, T], the frames whose boxes are learned. Temporal expansion widens this, and nothing else."""
    inside: Tensor
    """[B, T], the frames of the span."""
    boundaries: Tensor
    """[B, T, 2], distributions over the first and the last frame."""
    actionness: Tensor
    kept: Tensor
    """[B], false for a clip that threshold filtering dropped."""
    confidence: Tensor
    """[B, T], how sure the labeller is that each box is the subject, in the span."""
    soft: bool = False
    """Fit the boundaries by KL(labels ‖ prediction), not STCAT's reverse, and weigh all frames' actionness alike."""

    @classmethod
    def true(cls, boxes: Tensor, inside: Tensor, frame_mask: Tensor, sigma: float) -> TubeLabels:
        frames = torch.arange(inside.shape[1], device=inside.device)
        ends = torch.stack([inside.int().argmax(1), (inside * frames).amax(1)], -1)
        bumps = ((-((frames[:, None] - ends[:, None]) ** 2) / (2 * sigma**2)).exp() + 1e-6) * frame_mask[..., None]
        sure = inside.float()
        return cls(boxes, inside, inside, bumps / bumps.sum(1, keepdim=True), sure, inside.any(1), sure)

    def mean(self, values: Tensor, frames: Tensor) -> Tensor:
        """[..., B, T] values, averaged over the [B, T] `frames` and the clips, and summed over any decoder layers."""
        per_clip = (values * frames).sum(-1) / frames.sum(-1).clamp(min=1)
        return (per_clip * self.kept).mean(-1).sum()


def to_corners(boxes: Tensor) -> Tensor:
    return torch.cat([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], -1)


def area(corners: Tensor) -> Tensor:
    return (corners[..., 2:] - corners[..., :2]).clamp(min=0).prod(-1)


def shared_area(a: Tensor, b: Tensor) -> Tensor:
    return area(torch.cat([a[..., :2].maximum(b[..., :2]), a[..., 2:].minimum(b[..., 2:])], -1))


def overlaps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The IoU and the generalised IoU of [..., 4] corners, with gradients."""
    shared = shared_area(a, b)
    union = (area(a) + area(b) - shared).clamp(min=1e-9)
    hull = area(torch.cat([a[..., :2].minimum(b[..., :2]), a[..., 2:].maximum(b[..., 2:])], -1)).clamp(min=1e-9)
    return shared / union, shared / union - (hull - union) / hull


def continuity(boxes: Tensor) -> Tensor:
    """[B, T − 1], how well each of [B, T, 4] boxes leads to the next.

    It is their best IoU once the first has stood still, or has moved as in the step before or the step after. So a
    subject that moves steadily scores 1 at any speed, and a box that hops scores 0.
    """
    steps = pad(boxes.diff(dim=1)[..., :2], (0, 2, 1, 1))
    moved = boxes[:, :-1] + torch.stack([0 * steps[:, 2:], steps[:, :-2], steps[:, 2:]])
    return overlaps(to_corners(moved), to_corners(boxes[:, 1:]))[0].amax(0)


def tube_losses(output: TubeOutput, labels: TubeLabels, settings: TubeSettings) -> dict[str, Tensor]:
    """Each loss, weighted, summed over the decoder layers and averaged over the batch."""
    real, truth, mean = output.tokens.frame_mask, to_corners(labels.boxes), labels.mean
    predicted = output.boundaries.log_softmax(2)
    if labels.soft:
        boundary = kl_div(predicted, labels.boundaries.expand_as(predicted), reduction="none")
    else:
        boundary = predicted.exp() * (predicted - labels.boundaries.clamp(min=1e-12).log())
    outside = real & ~labels.inside
    leaked = -((1 - output.attention).clamp(min=0) + 1e-6).log()  # Dropout can scale a weight past 1.
    if settings.attention_loss == "columns":
        attention = mean((leaked * outside[:, None]).sum(-1), real)
    else:
        attention = mean((leaked * real[:, None]).sum(-1), outside)
    action = binary_cross_entropy_with_logits(
        output.actionness, labels.actionness.expand_as(output.actionness), reduction="none"
    )
    emphasis = 1 if labels.soft else torch.where(labels.inside, 1, _OUTSIDE_WEIGHT)
    return {
        "l1": settings.l1_weight * mean((output.boxes - labels.boxes).abs().sum(-1), labels.boxed),
        "giou": settings.giou_weight * mean(1 - overlaps(to_corners(output.boxes), truth)[1], labels.boxed),
        "boundary": settings.boundary_weight * mean(boundary.sum(-1), real),
        "attention": settings.attention_weight * attention,
        "actionness": settings.actionness_weight * mean(action * emphasis, real),
    }


def choice_loss(logits: Tensor, detections: Tensor, labels: TubeLabels) -> Tensor:
    """Cross-entropy between [B, T, K] logits and a softmax of the detections' IoU with the true box."""
    ious = overlaps(detections, to_corners(labels.boxes)[:, :, None])[0]
    entropy = -((_CHOICE_SHARPNESS * ious).softmax(-1) * logits.log_softmax(-1)).sum(-1)
    return labels.mean(entropy, labels.boxed & (ious.amax(-1) > _CHOICE_IOU))
