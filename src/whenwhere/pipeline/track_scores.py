"""Scoring a video's tracks against a sentence: by the detector for all of them, and by their crops for the likely."""

from collections.abc import Callable, Sequence

import numpy as np

from whenwhere.core.boxes import area, intersection, squares_around
from whenwhere.core.sample import Sample
from whenwhere.encoders.detector import Detector, Regions
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.tube.candidates import Query, near_others, thing_vector
from whenwhere.models.tube.prior import TubePrior
from whenwhere.models.tube.scoring import ScoredTrack, score_track
from whenwhere.models.tube.snippet import Frames
from whenwhere.models.tube.tracked import TrackedSnippet
from whenwhere.models.tube.wording import in_other_colours, read_wording
from whenwhere.pipeline.tracks import background_of, each_frame, find_tracks
from whenwhere.store.close_looks import encode_windows
from whenwhere.video.reader import open_video

Measure = Callable[[ScoredTrack], float]
_NESTED_SHARE = 0.7  # Of the smaller box. Two people who walk side by side share less.


class TrackScorer:
    """One sentence about one video. Without `crops`, the detector alone decides."""

    def __init__(self, sample: Sample, detector: Detector, prior: TubePrior, crops: bool) -> None:
        assert prior.tracking
        self.sample, self.detector, self.prior, self.tracking = sample, detector, prior, prior.tracking
        self.encoder = load_encoder(prior.choice.encoder) if crops else None
        self.wording = read_wording(sample.query)
        self.recoloured = in_other_colours(self.wording.sentence)
        self.query = Query.encode(self.wording.sentence, self._phrase, prior)

    def snippet(self, frames: Frames) -> TrackedSnippet:
        """With each shot's best tracks inside the moment."""
        choice, (shots, background) = self.prior.choice, self._tracks(frames)
        ranked, likely, count = [], [], choice.colour_shortlist if self.recoloured else choice.shortlist
        for tracks in shots:
            scores = {track: self._first_score(track, frames.moment) for track in tracks}
            ranked.append(sorted(filter(lambda t: scores[t] > -np.inf, tracks), key=scores.__getitem__, reverse=True))
            best = max(scores.values(), default=0)
            likely += [t for t in ranked[-1][:count] if scores[t] > best - choice.shortlist_logits]
        self._look_at(likely, frames.times, self.wording.is_brief)
        worst = min((track.terms["crop"].mean() for track in likely if "crop" in track.terms), default=0)
        for track in (track for tracks in ranked for track in tracks if track not in likely):
            track.terms["crop"] = np.full(len(track.frames), worst)
        return TrackedSnippet.of(frames, ranked, background, self.wording.is_brief, self.prior)

    def instances(self, frames: Frames) -> list[TrackedSnippet]:
        """For each track that may be an instance of the subject, a snippet of its own frames."""
        choice, (shots, background) = self.prior.choice, self._tracks(frames)
        tracks = [track for tracks in shots for track in _distinct(tracks, self._strength)]
        self._look_at(tracks := [t for t in tracks if t.presence > -choice.crop_presence_limit], frames.times, False)
        tracks = _near_best(tracks, self._strength, choice.strength_logits)
        if not self.wording.is_bare:
            fitting = _near_best(tracks, lambda track: track.fit, choice.fit_logits)
            tracks = [track for track in fitting if track.fit > choice.least_fit]
        instances = []
        for track in tracks:
            first, last = track.frames[0], track.frames[-1] + 1
            own = Frames(frames.times[first:last], frames.edges[first : last + 1], frames.cuts[:0], (0, last - first))
            track.frames = track.frames - first
            instances.append(TrackedSnippet.of(own, [[track]], background[first:last], False, self.prior))
        return instances

    def _strength(self, track: ScoredTrack) -> float:
        return track.presence + np.log(min(track.seen.sum(), self.prior.choice.strength_frames))

    def _phrase(self, text: str) -> np.ndarray:
        return self.detector.encode_text(text).vector

    def _tracks(self, frames: Frames) -> tuple[list[list[ScoredTrack]], np.ndarray]:
        """Each shot's tracks with the detector's terms, and the [T, D] background."""
        path, prior, times = self.sample.path, self.prior, frames.times
        kinds = [self.wording.kind] if self.wording.kind else prior.any_subject
        kind = np.stack([thing_vector(phrase, self._phrase, prior) for phrase in kinds])
        shots = [
            [score_track(found, times, self.query, self.wording, prior) for found in tracks]
            for tracks in find_tracks(path, self.detector, kind, times, frames.cuts, self.sample.region, self.tracking)
        ]
        on_frame: list[list[tuple[ScoredTrack, int]]] = [[] for _ in times]
        for track in (track for tracks in shots for track in tracks):
            track.terms["near_others"] = np.zeros(len(track.frames))
            best = np.percentile(track.terms["subject"][track.seen], prior.reference_percentile)
            self._set_presence(track, best - prior.choice.present_logit)
            for index, frame in enumerate(track.frames):
                on_frame[frame].append((track, index))
        seen = np.unique(np.concatenate([[0], *(track.frames[track.seen] for tracks in shots for track in tracks)]))
        latest, background = seen[np.searchsorted(seen, np.arange(len(times)), "right") - 1], []
        for packed, here in zip(each_frame(path, self.detector, times[latest]), on_frame, strict=True):
            boxes = [track.boxes[index] for track, index in here]
            background.append(background_of(packed, boxes))
            if here and len(self.query.others):
                nearness = near_others(np.stack(boxes), Regions.unpack(packed), self.query.others, prior)
                for (track, index), near in zip(here, nearness, strict=True):
                    track.terms["near_others"][index] = near
        return shots, np.stack(background)

    def _set_presence(self, track: ScoredTrack, presence: float) -> None:
        track.presence = float(presence) if self.wording.kind else 1  # "What is on the table?" has no wrong kind.
        track.terms["absent"] = np.full(len(track.frames), min(0, track.presence))

    def _first_score(self, track: ScoredTrack, moment: tuple[int, int]) -> float:
        if not (within := (track.frames >= moment[0]) & (track.frames < moment[1])).any():
            return -np.inf
        mean = self.prior.weighted(track.stacked(self.prior))[within].mean()
        return float(mean + self.prior.choice.coverage * np.log(within.sum()))

    def _look_at(self, tracks: Sequence[ScoredTrack], times: np.ndarray, closely: bool) -> None:
        """Give the tracks their `crop` term and their `fit`, and revise their presence."""
        if not (self.encoder and tracks):
            return
        choice, wording, path = self.prior.choice, self.wording, self.sample.path
        stride, most = choice.act_crops if closely else choice.crops
        picks = [_spread(np.flatnonzero(track.seen), stride, most) for track in tracks]
        seconds = np.concatenate([times[track.frames[own]] for track, own in zip(tracks, picks, strict=True)])
        boxes = np.concatenate([track.boxes[own] for track, own in zip(tracks, picks, strict=True)])
        self.encoder.preload_text()
        crops = encode_windows(
            path, self.encoder, seconds, squares_around(boxes, open_video(path).size, choice.crop_margin)
        )
        phrases = wording.subject, wording.kind, *in_other_colours(wording.subject)
        things = [f"a {phrase or 'thing'}" for phrase in phrases]
        texts = self.encoder.text_vectors([wording.sentence, *things])
        crops, bounds = crops.astype(np.float32), np.cumsum([len(own) for own in picks])[:-1]
        parts = np.split(choice.crop_scale * crops @ texts.T, bounds)
        leads = np.zeros(len(tracks))
        if self.recoloured and len(tracks) > 1:  # Crops differ in size and sharpness, which this cancels.
            usual = self.encoder.text_vectors(self.recoloured).mean(axis=0)
            contrast = choice.colour_contrast * choice.crop_scale * crops @ (texts[0] - usual)
            leads = np.array([own.mean() for own in np.split(contrast, bounds)])
        best, limit = np.max([part[:, 0].mean() for part in parts] + leads), choice.crop_presence_limit
        for track, own, part, lead in zip(tracks, picks, parts, leads, strict=True):
            sentence, subject, kind, *colours = part.T
            track.terms["crop"] = np.interp(np.arange(len(track.frames)), own, sentence + lead - best)
            track.fit = float((sentence - kind).mean())
            seen = choice.crop_presence * (subject.max() - choice.present_crop)
            coloured = [choice.colour_logits + (subject - other).mean() for other in colours]
            self._set_presence(track, min([track.presence + np.clip(seen, -limit, limit), *coloured]))


def _spread(indices: np.ndarray, stride: int, most: int) -> np.ndarray:
    """About one in `stride` of them, evenly, but at least one and at most `most`."""
    count = int(np.clip(round(len(indices) / stride), 1, most))
    return indices[((np.arange(count) + 0.5) * len(indices) / count).astype(int)]


def _distinct(tracks: list[ScoredTrack], strength: Measure) -> list[ScoredTrack]:
    """Less each track that is a part, a group or a copy of a stronger one for most of its life."""

    def is_nested(track: ScoredTrack, other: ScoredTrack) -> bool:
        _, own, theirs = np.intersect1d(track.frames, other.frames, return_indices=True)
        a, b = track.boxes[own], other.boxes[theirs]
        return bool((intersection(a, b) > _NESTED_SHARE * np.minimum(area(a), area(b))).sum() > len(track.frames) / 2)

    kept: list[ScoredTrack] = []
    for track in sorted(tracks, key=strength, reverse=True):
        if not any(is_nested(track, other) for other in kept if _coincide(track, other)):
            kept.append(track)
    return kept


def _near_best(tracks: list[ScoredTrack], measure: Measure, margin: float) -> list[ScoredTrack]:
    """Those within the margin of every track that is in view with them."""
    return [t for t in tracks if all(measure(t) > measure(other) - margin for other in tracks if _coincide(t, other))]


def _coincide(a: ScoredTrack, b: ScoredTrack) -> bool:
    return bool(a.frames[0] <= b.frames[-1] and b.frames[0] <= a.frames[-1])
