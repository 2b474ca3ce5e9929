"""A fixed camera's takes: a step is judged against the empty scene, and the detector settles who is in view. Ours.

The constants were set by inspection of `fixed/` (docs/accuracy.md), which has no training split.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whenwhere.core.boxes import centred
from whenwhere.core.features import unit
from whenwhere.core.results import Region
from whenwhere.encoders.detector import Regions, load_detector
from whenwhere.models.moment.wording import asks_presence, subject_and_predicate
from whenwhere.models.tube.tracking import centred_in
from whenwhere.models.tube.wording import read_wording
from whenwhere.pipeline.footage import Footage
from whenwhere.store.close_looks import detect

EMPTY_ODDS, _PULL = -2.5, 0.7
"""The log-odds that an empty scene should have, and the share of the way that a take is shifted towards that."""
_SWING = (1.5, 3.0)
"""The shift grows from none to all as the take's best steps stand this far above its empty scene."""
_WASHED_OUT = (0.5, 1.5)
"""A step's lift falls from all to none as a typical sentence gains this much on it, over the empty scene."""
_EMPTY_PERCENTILE = 10
_SURE, _EVEN, _SLOPE, _MOST = -2.0, -2.3, 2.0, 4.0
"""OWL-ViT's logit for a thing in plain view, that at even odds, and the slope and limit of the log-odds it gives."""
_CONTEXT, _SMALLEST_CROP, _MOST_CLOSER = 2.0, 0.25, 2.5
"""A crop's side over its box's, its least side as a share of the frame's, and the most log-odds that it can add."""
_GLIMPSE_SECONDS = 1.4
_GONE = 1.5
"""A subject has left if its logit is also this far below the take's best."""
_WRONG_KIND = 8.0
"""What a detection's logit loses for each unit by which another colour, or a person, fits it better."""
_COLOURS = ("black", "blue", "brown", "green", "grey", "orange", "pink", "purple", "red", "silver", "white", "yellow")
_NARROWER = ("man", "woman", "boy", "girl", "child", "lady", "men", "women", "children")
"""The detector finds a person, and the encoder tells which."""
_KINDS = {
    "vehicle": ("car", "truck", "bus", "van", "motorcycle"),
    "cyclist": ("cyclist", "bicycle"),
    **dict.fromkeys(("people", "pedestrian", "visitor", "human", *_NARROWER), ("person",)),
}


class Sighting(NamedTuple):
    """The best detection on each of N frames."""

    kind: np.ndarray
    subject: np.ndarray
    """[N] logits each: of the subject's kind of thing, and of one that is also of its colour."""
    boxes: np.ndarray
    """[N, 4], as fractions of the frame."""

    def is_sure(self, seconds: np.ndarray) -> bool:
        """Whether the detector knows this kind of thing here.

        Each frame stands for so many `seconds`. A glimpse is not enough: a blur can be anything.
        """
        return bool(seconds[self.kind > _SURE].sum() > _GLIMPSE_SECONDS)

    def crops(self) -> list[Region]:
        """Each box with the context that an encoder needs."""
        middles, sizes = np.split(centred(self.boxes), 2, axis=1)
        half = (_CONTEXT * sizes.max(axis=1, keepdims=True)).clip(_SMALLEST_CROP, 1) / 2
        middles = middles.clip(half, 1 - half)
        return list(map(tuple, np.hstack([middles - half, middles + half]).round(2).tolist()))


def swing(odds: np.ndarray) -> tuple[float, float, float]:
    """A take's log-odds when empty and at its best, and from 0 to 1 how plainly those differ."""
    empty, best = float(np.percentile(odds, _EMPTY_PERCENTILE)), float(np.sort(odds)[-2:].mean())
    return empty, best, float(np.interp(best - empty, _SWING, (0, 1)))


def against_empty_scene(odds: np.ndarray, typical: np.ndarray, closer: float = 0) -> np.ndarray:
    """A take's log-odds, less most of what the scene earns by itself. A take in which nothing stands out is kept.

    `closer` is what its best frames gain when cropped to the subject. Others gain in proportion to their rise.
    A fade, dusk, glare or a blur raises every sentence, since it rules none out. So a step is not lifted if it also
    raises `typical`, the log-odds of the bank's mean sentence.
    """
    empty, best, share = swing(odds)
    rise = ((odds - empty) / (best - empty + 1e-6)).clip(0, 1)
    shift = share * (_PULL * (EMPTY_ODDS - empty) + rise * np.clip(closer, 0, _MOST_CLOSER))
    clarity = np.interp(typical - typical[odds <= empty].mean(), _WASHED_OUT, (1, 0))
    return np.asarray(odds + np.minimum(shift, clarity * shift))


def sight(footage: Footage, times: np.ndarray, sentence: str) -> Sighting | None:
    """None if the sentence has no subject that the detector can read."""
    words = subject_and_predicate(sentence)[0].replace("gray", "grey").split()
    if not words or not sentence.isascii():
        return None
    name = " ".join(word for word in words if word not in (*_COLOURS, "and")) or words[-1]
    kinds, colours = _KINDS.get(words[-1], (name,)), [word for word in words[:-1] if word in _COLOURS]
    others = [c for c in _COLOURS if c not in colours and not {c, *colours} <= {"grey", "silver", "white"}]
    described = [" ".join(words), *(f"{colour} {name}" for colour in others)] if colours else []
    phrases, logits = _phrases([*kinds, *described, "person"]), []
    may_be_person = "person" in kinds or read_wording(sentence).kind == "person"
    for regions in map(Regions.unpack, detect(footage.path, load_detector(None), times)):
        kind, colour, person = np.split(regions.logits(phrases), [len(kinds), -1], axis=1)
        kind = np.where(centred_in(regions.boxes, footage.region), kind.max(axis=1), -20)
        if not may_be_person:  # Seen in part, a person passes for many things: a head of hair for a dog.
            kind = kind - _WRONG_KIND * (person[:, 0] - kind).clip(min=0)
        subject = kind - _WRONG_KIND * (colour.max(axis=1) - colour[:, 0] if described else 0)
        logits.append((kind.max(), subject.max(), regions.boxes[subject.argmax()]))
    return Sighting(*map(np.array, zip(*logits, strict=True)))


def settled(odds: np.ndarray, logits: np.ndarray, sentence: str) -> np.ndarray:
    """A subject that is not in view does nothing. One that is answers a sentence that asks no more than that."""
    subject, predicate = subject_and_predicate(sentence)
    seen = (_SLOPE * (logits - _EVEN)).clip(-2 * _MOST, _MOST)
    if asks_presence(predicate):
        return seen / 2 + odds if subject.split()[-1] in _NARROWER else seen + odds.clip(max=_MOST) / 2
    return np.where((seen < 0) & (logits < logits.max() - _GONE), np.minimum(odds, seen.clip(max=EMPTY_ODDS)), odds)


def _phrases(things: Sequence[str]) -> np.ndarray:
    texts = load_detector(None).text_vectors([f"{lead} {thing}" for thing in things for lead in ("a", "a photo of a")])
    return unit(texts.reshape(len(things), 2, -1).sum(axis=1))
