"""Seeded detections of three walkers among clutter, which need no detector."""

import zlib

import numpy as np

SENTENCE, MOMENT, LIMITS, CUTS = "a man near a dog", (2.0, 9.0), (0.0, 12.0), np.array([8.3])


def encode_text(text):
    vector = np.random.default_rng(zlib.crc32(text.encode())).normal(size=512) + 2
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def words():
    return np.stack([encode_text(word) for word in SENTENCE.split()])


def detections(times):
    """[T, 80, 518], as the detector packs them. The first walker is hidden from 4 to 5 s."""
    random, shape = np.random.default_rng(0), (len(times), 80)
    boxes = np.dstack([random.uniform(0.1, 0.9, (*shape, 2)), random.uniform(0.02, 0.3, (*shape, 2))])
    vectors = random.normal(size=(*shape, 512)) / 512**0.5
    for number, (start, speed, text) in enumerate([(0.1, 0.07, "a man"), (0.9, -0.06, "a man"), (0.3, 0.02, "a dog")]):
        boxes[:, number] = random.normal([0, 0.5, 0.12, 0.3], 0.01, (len(times), 4))
        boxes[:, number, 0] += start + speed * times
        vectors[:, number] = 0.3 * vectors[:, number] + (0.9 - 0.1 * number) * encode_text(text)
    vectors[(times > 4) & (times < 5), 0] *= 0.1
    return np.dstack([vectors, np.full(shape, -0.9), np.full(shape, 6), boxes]).astype(np.float32)
