"""The detections that might be the subject, and the prior's score for each. This is ours, not the paper's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from whenwhere.core.boxes import area, box_iou, centred
from whenwhere.core.features import unit
from whenwhere.core.results import Region
from whenwhere.encoders.detector import Regions
from whenwhere.models.tube.prior import TubePrior
from whenwhere.models.tube.subject import parse


class Query(NamedTuple):
    """A sentence in the detector's space."""

    subject: np.ndarray
    """[S, D], phrases that each stand for the subject."""
    sentence: np.ndarray
    """[D]."""
    others: np.ndarray
    """[O, D], the other things named."""

    @classmethod
    def encode(cls, sentence: str, encode_text: Callable[[str], np.ndarray], prior: TubePrior) -> Query:
        parts, thing = parse(sentence), partial(thing_vector, encode_text=encode_text, prior=prior)
        subject = np.stack([thing(phrase) for phrase in ([parts.subject] if parts.subject else prior.any_subject)])
        if parts.is_person:
            subject = unit(subject + thing("person"))
        others = np.array([thing(phrase) for phrase in parts.others[: prior.max_others]]).reshape(-1, subject.shape[1])
        return cls(subject, encode_text(sentence), others)


def thing_vector(phrase: str, encode_text: Callable[[str], np.ndarray], prior: TubePrior) -> np.ndarray:
    return unit(np.sum([encode_text(prompt.format(phrase)) for prompt in prior.prompts], axis=0))


@dataclass(frozen=True, eq=False)
class Candidates:
    """K detections, or K tracks, on each of T frames."""

    boxes: np.ndarray
    """[T, K, 4], corners as fractions of the frame."""
    vectors: np.ndarray
    """[T, K, D]."""
    terms: np.ndarray
    """[T, K, len(prior.weights)]."""
    prior: TubePrior

    @cached_property
    def logits(self) -> np.ndarray:
        """[T, K], the prior's scores."""
        return self.prior.weighted(self.terms)

    def expectation(self, values: np.ndarray) -> np.ndarray:
        """[T, 1, C], the mean of [T, K, C] values under each frame's softmax of `logits`."""
        odds = np.exp(self.logits - self.logits.max(axis=1, keepdims=True))[..., None]
        return (odds * values).sum(axis=1, keepdims=True) / odds.sum(axis=1, keepdims=True)


def find_candidates(detections: np.ndarray, query: Query, prior: TubePrior, region: Region | None) -> Candidates:
    """From the packed regions of T frames. Detections centred outside `region` are all but ruled out."""
    frames = [_on_frame(Regions.unpack(packed), query, prior, region or (0, 0, 1, 1)) for packed in detections]
    boxes, vectors, terms = map(np.stack, zip(*frames, strict=True))
    return Candidates(boxes, vectors, terms, prior)


def _on_frame(regions: Regions, query: Query, prior: TubePrior, region: Region) -> tuple[np.ndarray, ...]:
    subject, sentence = regions.logits(query.subject).max(axis=1), regions.logits(query.sentence[None])[:, 0]
    centres = centred(regions.boxes)[:, :2]
    subject -= prior.outside_penalty * ((centres < region[:2]) | (centres > region[2:])).any(axis=1)
    pool = np.argsort(-subject, kind="stable")[: prior.pool]
    boxes = regions.boxes[pool]
    named = {
        "subject": subject[pool],
        "sentence": sentence[pool],
        "near_others": near_others(boxes, regions, query.others, prior),
        "size": np.log(area(boxes) + prior.area_floor),
        "central": -np.square(2 * centres[pool] - 1).sum(axis=1),
    }
    terms = np.stack([named[name] for name, _ in prior.weights], axis=1, dtype=np.float32)
    kept = np.resize(_suppressed_last(boxes, prior.weighted(terms), prior.nms_iou), prior.candidates)
    return boxes[kept], regions.vectors[pool[kept]].astype(np.float16), terms[kept]


def _suppressed_last(boxes: np.ndarray, logits: np.ndarray, iou: float) -> np.ndarray:
    """The indices by score, with those that non-maximum suppression removes put last."""
    order = np.argsort(-logits, kind="stable")
    suppressed = np.zeros(len(order), bool)
    for index, overlaps in enumerate(np.triu(box_iou(boxes[order, None], boxes[order]) > iou, 1)):
        suppressed |= overlaps & ~suppressed[index]
    return order[np.argsort(suppressed, kind="stable")]


def near_others(boxes: np.ndarray, regions: Regions, others: np.ndarray, prior: TubePrior) -> np.ndarray:
    """[K], the mean over the sentence's other things of log max(P(a region shows it) × its nearness to the box)."""
    if not len(others):
        return np.zeros(len(boxes))
    own, theirs = centred(boxes)[:, None], centred(regions.boxes)
    reach = (own[..., 2:] + theirs[:, 2:]) / 2 + prior.touch_slack
    nearness = np.exp(-0.5 * np.square((own[..., :2] - theirs[:, :2]) / reach).sum(axis=-1))
    likelihood = 1 / (1 + np.exp(-regions.logits(others).clip(-30, 30)))
    return np.log((nearness[..., None] * likelihood).max(axis=1) + prior.other_floor).mean(axis=1)
