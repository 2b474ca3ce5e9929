"""Videos spliced in feature space, as (features, sentence, true span), from such triples or from the demo's footage."""

from dataclasses import replace

import numpy as np
from PIL import Image

from whenwhere.core.features import VideoFeatures, unit
from whenwhere.core.spans import coverage
from whenwhere.datasets.demo import SENTENCES, shot_pictures
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.decoding import best_indices

ENCODER = "clip-b32"
LENGTHS = [2, 4, 25, 45, 180] * 30
RANDOM = np.random.default_rng(0)


def joined(shots, cut=True):
    vectors = np.concatenate(shots)
    structure = np.zeros((len(vectors), 2), np.float32)
    structure[np.cumsum([*map(len, shots)])[:-1], 0] = cut
    return VideoFeatures(vectors, np.arange(len(vectors) + 1.0), ENCODER, structure)


def among(event, others, cut=True):
    """The event between two of the other shots, and its span."""
    others = others[: max(2, np.searchsorted(np.cumsum([*map(len, others)]), RANDOM.integers(20, 200)))]
    place = RANDOM.integers(1, len(others))
    start = sum(map(len, others[:place]))
    return joined([*others[:place], event, *others[place:]], cut), (start, start + len(event))


def any_length(clips):
    def shot(clip, seconds):
        """A slow drift among three alike frames of the clip."""
        frames = unit(clip[0].vectors[coverage(clip[0].edges, clip[2]) > 0.9])
        alike = frames[np.resize(best_indices(frames @ RANDOM.choice(frames), 3), 3)]
        mix = np.abs(np.sin(np.arange(seconds)[:, None] / RANDOM.uniform(2, 9, 3) + RANDOM.uniform(0, 3, 3)))
        return unit(unit((mix + 0.05) @ alike) + RANDOM.normal(0, 0.004, (seconds, frames.shape[1])))

    for seconds in LENGTHS:
        event, *others = (clips[n] for n in RANDOM.choice(len(clips), 31, replace=False))
        usual = RANDOM.choice([8, 30, 100])
        video, span = among(shot(event, seconds), [shot(o, RANDOM.integers(usual // 2, usual * 2)) for o in others])
        yield video, event[1], span


def montages(clips):
    """Shots of one to four steps, each from another clip."""

    def shot(clip):
        frames, steps = unit(clip[0].vectors[coverage(clip[0].edges, clip[2]) > 0.9]), RANDOM.integers(1, 5)
        return frames[RANDOM.integers(max(1, len(frames) - steps)) :][:steps]

    for _ in LENGTHS:
        event, *others = (clips[n] for n in RANDOM.choice(len(clips), RANDOM.integers(6, 20), replace=False))
        video, span = among(shot(event), [*map(shot, others)])
        yield video, event[1], span


def plain():
    """From the demo's footage, where nothing is ambiguous. Half are faded into one still scene, with no cut."""
    encoder = load_encoder(ENCODER)

    def encoded(name):
        pictures = (np.asarray(Image.fromarray(picture).resize(encoder.size)) for picture in shot_pictures(name, 20))
        return unit(list(encoder.encode_images(pictures)))

    def stretched(name, seconds):
        return shots[name][np.linspace(0, 19, seconds).round().astype(int)]

    shots = {name: encoded(name) for name in SENTENCES}
    for number, seconds in enumerate(LENGTHS):
        event, *others = RANDOM.permutation(list(shots))
        if number % 2:
            scene = np.split(stretched(others[0], 150), [RANDOM.integers(3, 147)])
            video, span = among(unit(stretched(event, seconds) + 1.5 * scene[1][0]), scene, cut=False)
        else:
            usual = RANDOM.choice([5, 30])
            around = [stretched(other, RANDOM.integers(usual // 2, usual * 2)) for other in others]
            video, span = among(stretched(event, seconds), around)
        yield video, SENTENCES[event], span


def dull(clips):
    """As in poor footage, all pictures are more alike, and noisier."""
    videos = {}
    for features, sentence, span in clips:
        vectors = unit(features.vectors)
        noisy = vectors + 0.8 * unit(vectors.mean(axis=0)) + RANDOM.normal(0, 0.012, vectors.shape)
        yield videos.setdefault(id(features.vectors), replace(features, vectors=unit(noisy))), sentence, span


def long_videos(clips):
    """Each of a third of the clips, in its own video and six more."""
    videos = list({id(features.vectors): features for features, *_ in clips}.values())
    for features, sentence, span in clips[::3]:
        own = next(n for n, video in enumerate(videos) if video.vectors is features.vectors)
        parts = [videos[(own + offset) % len(videos)] for offset in range(-3, 4)]
        starts = np.cumsum([0, *(part.duration for part in parts)])
        edges = np.concatenate(
            [*(part.edges[:-1] + start for part, start in zip(parts, starts, strict=False)), starts[-1:]]
        )
        structure = np.concatenate([part.structure for part in parts])
        structure[np.searchsorted(edges, starts[1:-1]), 0] = 1
        vectors = np.concatenate([part.vectors for part in parts])
        yield VideoFeatures(vectors, edges, ENCODER, structure), sentence, np.add(span, starts[3])
