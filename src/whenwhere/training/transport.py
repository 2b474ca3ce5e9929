"""Pairing windows of footage with sentences by the frozen encoder alone, through optimal transport. This is ours.

Transport shares the sentences out, so that a window which resembles everything cannot take them all. With more
windows than sentences, as in long recordings of a few recurring events, each sentence gets many.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from math import ceil
from pathlib import Path

import numpy as np

from whenwhere.core.features import unit
from whenwhere.core.progress import track
from whenwhere.core.sample import Sample
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.inputs import windows
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.training.pairs import Scored, choose_pairs

_WINDOW_STEPS, _WINDOWS, _SENTENCES = 48, 4096, 2048
"""A larger target is sampled."""
_SHARPNESS, _ROUNDS, _SHARE = 3.0, 20, 0.7
_PLAUSIBLE, _UNUSUAL = 1.0, 2.5
"""A kept pair matches this many deviations above the typical sentence, or above the sentence's typical window."""


def mine_rows(finder: MomentFinder, videos: dict[Path, float | None], sentences: Sequence[str]) -> list[Sample]:
    """Confident pairs, as unlabelled rows whose segment is the window."""
    random, background = np.random.default_rng(0), finder.corrected.bank
    texts = [sentences[n] for n in random.permutation(len(sentences))[:_SENTENCES]]
    encoder = load_encoder(finder.encoder)
    directions = encoder.text_vectors(texts) - background.mean(axis=0)

    def scored() -> Iterator[tuple[Path, tuple[float, float], np.ndarray]]:
        paths = list(videos)
        for path in track([paths[n] for n in random.permutation(len(paths))], "Mining", len(paths)):
            features = finder.footage(path, videos[path], None, None).features
            for first, last in pairwise(windows(len(features.vectors), _WINDOW_STEPS)):
                vectors = unit(features.vectors[first:last])
                steps = vectors @ directions.T / (vectors @ background.T).std(axis=1, keepdims=True).clip(min=1e-4)
                span = float(features.edges[first]), float(features.edges[last])
                yield path, span, np.log(np.exp(2 * steps.clip(-20, 20)).mean(axis=0)) / 2

    paths, spans, rows = zip(*islice(scored(), _WINDOWS), strict=True)
    matches = np.stack(rows)
    plan = np.exp(_SHARPNESS * (matches - matches.max(axis=1, keepdims=True))) + 1e-12
    for _ in range(_ROUNDS):
        plan /= plan.sum(axis=0)
        plan /= plan.sum(axis=1, keepdims=True)
    low, usual = np.percentile(matches, [16, 50], axis=0)
    window, sentence = np.nonzero(matches > np.minimum(_PLAUSIBLE, usual + _UNUSUAL * (usual - low)))
    if not len(window):
        return []
    pairs = Scored(window, sentence, (np.log(plan) + matches)[window, sentence])
    kept = choose_pairs(pairs, "mutual", ceil(len(texts) / len(paths)), _SHARE, ceil(len(paths) / len(texts)))
    mined = [
        Sample(str(paths[w]), texts[s], paths[w], duration=videos[paths[w]], segment=spans[w])
        for w, s in zip(window[kept], sentence[kept], strict=True)
    ]
    return sorted(mined, key=lambda row: (row.path, row.segment, row.query))
