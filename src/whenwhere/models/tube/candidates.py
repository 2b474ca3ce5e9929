"""The detections that might be the subject, and the prior's score for each. This is ours, not the paper's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whenwhere.core.boxes import area, box_iou, centred
from whenwhere.core.features import unit
from whenwhere.core.results import Region
from whenwhere.encoders.detector import Regions
from whenwhere.models.tube.subject import parse

CANDIDATES = 16
"""Kept on each frame."""
WEIGHTS = {"subject": 1.0, "sentence": 0.5, "near_others": 0.3, "size": 0.55, "central": 1.2}

_ANYTHING = ("person", "animal", "vehicle", "toy", "piece of furniture", "object")
_POOL, _DUPLICATE_IOU, _OTHERS = 60, 0.6, 3


class Query(NamedTuple):
    """A sentence in the detector's space."""

    subject: np.ndarray
    """[S, D], phrases that each stand for the subject."""
    sentence: np.ndarray
    """[D]."""
    others: np.ndarray
    """[O, D], the other things named."""

    @classmethod
    def read(cls, sentence: str, encode: Callable[[str], np.ndarray]) -> "Query":
        def thing(phrase: str) -> np.ndarray:
            return unit(encode(f"a {phrase}") + encode(f"a photo of a {phrase}"))

        parts = parse(sentence)
        subject = np.stack([thing(phrase) for phrase in ([parts.subject] if parts.subject else _ANYTHING)])
        if parts.is_person:
            subject = unit(subject + thing("person"))
        others = np.array([thing(phrase) for phrase in parts.others[:_OTHERS]]).reshape(-1, subject.shape[1])
        return cls(subject, encode(sentence), others)


@dataclass(frozen=True, eq=False)
class Candidates:
    """K detections on each of T frames."""

    boxes: np.ndarray
    """[T, K, 4], corners as fractions of the frame."""
    vectors: np.ndarray
    """[T, K, D]."""
    terms: np.ndarray
    """[T, K, len(WEIGHTS)]."""

    @property
    def logits(self) -> np.ndarray:
        """[T, K], the prior's scores."""
        return self.terms @ np.array(list(WEIGHTS.values()), np.float32)


def find_candidates(detections: np.ndarray, query: Query, region: Region | None = None) -> Candidates:
    """From the packed regions of T frames. Detections centred outside `region` are all but ruled out."""
    frames = [_on_frame(Regions.unpack(packed), query, region or (0, 0, 1, 1)) for packed in detections]
    return Candidates(*(np.stack(part) for part in zip(*frames, strict=True)))


def _on_frame(regions: Regions, query: Query, region: Region) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    subject, sentence = regions.logits(query.subject).max(axis=1), regions.logits(query.sentence[None])[:, 0]
    centres = centred(regions.boxes)[:, :2]
    subject -= 20 * ((centres < region[:2]) | (centres > region[2:])).any(axis=1)
    pool = np.argsort(-subject, kind="stable")[:_POOL]
    boxes = regions.boxes[pool]
    named = {
        "subject": subject[pool],
        "sentence": sentence[pool],
        "near_others": _near_others(boxes, regions, query.others),
        "size": np.log(area(boxes) + 1e-3),
        "central": -np.square(2 * centred(boxes)[:, :2] - 1).sum(axis=1),
    }
    terms = np.stack([named[name] for name in WEIGHTS], axis=1, dtype=np.float32)
    kept = _distinct(boxes, terms @ np.array(list(WEIGHTS.values())))
    return boxes[kept], regions.vectors[pool[kept]].astype(np.float16), terms[kept]


def _distinct(boxes: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """The best regions, with near copies of better ones put last."""
    pool = np.argsort(-logits, kind="stable")
    copies, is_copy = np.triu(box_iou(boxes[pool, None], boxes[pool]) > _DUPLICATE_IOU, 1), np.zeros(len(pool), bool)
    for index, row in enumerate(copies):
        is_copy |= row & ~is_copy[index]
    return np.resize(pool[np.argsort(is_copy, kind="stable")], CANDIDATES)


def _near_others(boxes: np.ndarray, regions: Regions, others: np.ndarray) -> np.ndarray:
    """[K], the log-evidence that each of the sentence's other things touches the box, averaged over them."""
    if not len(others):
        return np.zeros(len(boxes))
    own, theirs = centred(boxes)[:, None], centred(regions.boxes)
    reach = (own[..., 2:] + theirs[:, 2:]) / 2 + 0.02
    nearness = np.exp(-0.5 * np.square((own[..., :2] - theirs[:, :2]) / reach).sum(axis=-1))
    likelihood = 1 / (1 + np.exp(-regions.logits(others).clip(-30, 30)))
    return np.log((nearness[..., None] * likelihood).max(axis=1) + 0.005).mean(axis=1)
