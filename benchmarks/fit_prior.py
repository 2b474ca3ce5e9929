"""Fit the prior's weights (`models/moment/prior.py`) by maximum likelihood, on training rows only.

Besides charades/train and reels/train it uses spliced sets, so that the weights hold beyond half-minute videos
and ten-second events: events of 2 s to 3 min, and seven reels joined into one.
"""

import numpy as np
import torch
from evaluation_data import data_folder
from PIL import Image
from whenwhere.models.moment.proposals import Proposals

from whenwhere.core.features import VideoFeatures, unit
from whenwhere.core.spans import span_iou
from whenwhere.datasets.demo import SENTENCES, shot_pictures
from whenwhere.datasets.rows import read_rows
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment import prior
from whenwhere.models.moment.bank import bank_vectors
from whenwhere.models.moment.decoding import best_indices, choose_spans
from whenwhere.pipeline.footage import footage_features

ENCODER = load_encoder("clip-b32")
RANDOM = np.random.default_rng(0)
KEPT = 1000


def real(name):
    rows = read_rows(data_folder() / name / "train.jsonl", labelled=True)
    videos = {row.path: row.duration for row in rows}
    videos = {path: footage_features(path, duration, ENCODER.name) for path, duration in videos.items()}
    return [(videos[row.path], ENCODER.encode_text(row.query).vector, row.windows[0]) for row in rows]


def joined(parts):
    vectors = np.concatenate(parts)
    return VideoFeatures(vectors, np.arange(len(vectors) + 1.0), ENCODER.name)


def shot(example, seconds):
    """One shot of any length: a slow drift among three alike frames of the example's moment."""
    features, _, (start, end) = example
    frames = unit(features.vectors[int(start) + 1 : int(end)])
    alike = frames[best_indices(frames @ RANDOM.choice(frames), 3)]
    mix = np.abs(np.sin(np.arange(seconds)[:, None] / RANDOM.uniform(2, 9, 3) + RANDOM.uniform(0, 3, 3)))
    return unit(unit((mix + 0.05) @ alike) + RANDOM.normal(0, 0.004, (seconds, frames.shape[1])))


def any_length(reels):
    for seconds in [2, 4, 25, 45, 180] * 40:
        event, *others = (reels[i] for i in RANDOM.choice(len(reels), 51, replace=False))
        usual, length = RANDOM.choice([8, 30, 300]), RANDOM.integers(20, 200)
        around = np.concatenate([shot(other, RANDOM.integers(usual // 2, usual * 2)) for other in others])[:length]
        start = RANDOM.integers(5, length - 5)
        yield joined([around[:start], shot(event, seconds), around[start:]]), event[1], (start, start + seconds)


def plain():
    """The same from the demo's footage, where nothing is ambiguous. Half are faded into one still scene."""
    shots = {name: unit(list(ENCODER.encode_images(pictures(name)))) for name in SENTENCES}

    def stretched(name, seconds):
        return shots[name][np.linspace(0, 19, seconds).round().astype(int)]

    for number, seconds in enumerate([2, 4, 25, 45, 180] * 40):
        event, *others = RANDOM.permutation(list(shots))
        usual = 300 if number % 2 else RANDOM.choice([5, 30])
        around = np.concatenate([stretched(other, RANDOM.integers(usual // 2, usual * 2)) for other in others])[:200]
        start = RANDOM.integers(3, len(around) - 3)
        during = unit(stretched(event, seconds) + number % 2 * 1.5 * around[start])
        sentence = ENCODER.encode_text(SENTENCES[event]).vector
        yield joined([around[:start], during, around[start:]]), sentence, (start, start + seconds)


def pictures(name):
    return (np.asarray(Image.fromarray(picture).resize(ENCODER.size)) for picture in shot_pictures(name, 20))


def long_videos(reels):
    videos = list(dict.fromkeys(features for features, _, _ in reels))
    for features, sentence, (start, end) in reels[::3]:
        parts = [videos[(videos.index(features) + offset) % len(videos)].vectors for offset in range(-3, 4)]
        before = sum(map(len, parts[:3]))
        yield joined(parts), sentence, (before + start, before + end)


def table(features, sentence, window):
    """Candidate spans, their terms and their IoUs, padded to one size.

    The likeliest and the truest are all kept. The rest are sampled, each standing for several.
    """
    outline = Proposals(features, bank_vectors(ENCODER))
    reading = prior.Prior(outline, sentence)
    ious = span_iou(outline.seconds(), window)
    kept = np.union1d(best_indices(reading.logits, KEPT // 2), best_indices(ious, 50))
    rest, stands_for = np.setdiff1d(np.arange(len(ious)), kept), np.ones(len(ious))
    sampled = RANDOM.permutation(rest)[: KEPT - len(kept)]
    stands_for[sampled] = len(rest) / max(1, len(sampled))
    kept = np.union1d(kept, sampled)
    columns = np.column_stack([outline.seconds(), ious, stands_for, reading.terms()])
    return np.pad(columns[kept], [(0, KEPT - len(kept)), (0, 0)]).astype(np.float32)


def main():
    reels = real("reels")
    sets = {"charades": real("charades"), "reels": reels, "any length": any_length(reels), "long": long_videos(reels)}
    sets["plain"] = plain()
    tables = {name: torch.tensor(np.stack([table(*e) for e in examples])) for name, examples in sets.items()}
    shares = {"charades": 1.0, "reels": 0.6, "any length": 0.3, "long": 0.2, "plain": 0.4}
    weights = torch.tensor(list(prior.WEIGHTS.values()), requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=40, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        total = 0
        for name, t in tables.items():
            count = t[..., 3].log().clamp(min=-1e4)
            truth = (25 * t[..., 2] + count).softmax(1)
            total = total + shares[name] * torch.nn.functional.cross_entropy(t[..., 4:] @ weights + count, truth)
        total.backward()
        return total

    optimiser.step(loss)
    print({name: round(weight, 2) for name, weight in zip(prior.WEIGHTS, weights.tolist(), strict=True)})
    for name, t in tables.items():
        rows = [row[row[:, 3] > 0] for row in t.numpy()]
        ious = np.array([r[choose_spans(r[:, :2], r[:, 4:] @ weights.detach().numpy(), 1, 0)[0], 2] for r in rows])
        print(f"{name}: R1@0.5 {100 * (ious >= 0.5).mean():.1f}, R1@0.7 {100 * (ious >= 0.7).mean():.1f}")


if __name__ == "__main__":
    main()
