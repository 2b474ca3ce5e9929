"""A warm search of many hours, beside an exact float32 scan: `python -m benchmarks.speed.search_scale [HOURS]`.

The library is the training videos' real features in a new order each hour, with noise on each video and each step.
"""

import hashlib
import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.evaluation_data import data_folder
from benchmarks.speed.timing import ours, row
from whenwhere.api.search import Searcher
from whenwhere.core.features import VideoFeatures, bank_statistics, unit
from whenwhere.datasets.rows import read_rows
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.bank import bank_vectors
from whenwhere.pipeline.footage import footage_features
from whenwhere.pipeline.moments import Options
from whenwhere.pipeline.shortlist import candidates
from whenwhere.store.library import FRAMES, Entry, Library
from whenwhere.store.library_view import LibraryView
from whenwhere.store.segment_index import SegmentIndex
from whenwhere.store.video_features import SAMPLING


def tiled(rows, hours, background):
    library = Library.create(Path(f"runs/library-{hours}"), "clip-b32")
    library.add_root(drive := Path("/offline"))
    videos = [
        unit(footage_features(*video, "clip-b32").vectors) for video in {r.path: r.duration for r in rows}.items()
    ]
    noise = np.random.default_rng(0).standard_normal((2**15, 512), np.float32)
    for hour in range(len(library.entries()), hours):
        random = np.random.default_rng(hour)
        chosen = (
            videos[n] + 0.008 * random.standard_normal(512, np.float32) for n in random.permutation(len(videos))[:200]
        )
        vectors = unit(np.concatenate(list(chosen))[:3600] + 0.004 * noise[random.integers(len(noise), size=3600)])
        digest = hashlib.sha256(str(hour).encode()).hexdigest()
        streams = {FRAMES: VideoFeatures(vectors, np.arange(3601.0), "clip-b32")}
        library.put_video(digest, streams, SegmentIndex.of(vectors, background), SAMPLING, is_sparse=False)
        library.put(Entry(0, drive / f"{hour:05}.mp4", "", digest, 3600))
    return library


def clocked(work, *arguments):
    began = time.perf_counter()
    return work(*arguments), 1000 * (time.perf_counter() - began)


def main(hours=1000):
    rows = [
        r for name in ("charades", "reels") for r in read_rows(data_folder() / name / "train.jsonl", labelled=False)
    ]
    background = bank_vectors(load_encoder("clip-b32"))
    library = tiled(rows, int(hours), background)
    entries, searcher, view = library.entries(), Searcher(library.folder), LibraryView(library)
    steps = np.empty((len(entries), 3600, 512), np.float32)
    for hour, entry in zip(steps, entries, strict=True):
        hour[:] = unit(library.features(entry).vectors)
    level, deviation = np.concatenate([bank_statistics(hour, background) for hour in steps], axis=1)
    steps = steps.reshape(-1, 512)

    def search(sentence):
        return searcher.hits(entries, searcher.question(sentence), 10, options=Options(fast=True))

    def shortlist(question):
        return list(islice(candidates(view, entries, question), 10))

    for _ in range(2):  # From the second query on, the index is held in memory.
        search("a cat")
    figures = []
    for sentence in (r.query for r in rows[:: len(rows) // 60]):
        hits, whole = clocked(search, sentence)
        first, quick = clocked(shortlist, question := searcher.question(sentence).queries[0])
        _, scan = clocked(lambda vector: np.argpartition(steps @ vector, -10)[-10:], question.sentence)
        exact = np.argpartition(question.odds_by(steps.dot, level, deviation), -10)[-10:]
        near = [(entries.index(own.entry), *own.extent) for own in first]
        inside = [(entries.index(hit.entry), hit.moment.start, hit.moment.end) for hit in hits]
        recalls = [
            np.mean([any(h == n // 3600 and a <= n % 3600 < b for h, a, b in spans) for n in exact])
            for spans in (near, inside)
        ]
        figures.append((scan, quick, whole, *recalls))
    scan, quick, whole = np.median(figures, axis=0)[:3]
    found = 100 * np.mean(figures, axis=0)[3:]
    row(f"{hours} hours", "ms", "Ratio", "% of the exact best ten steps")
    row("exact scan", scan, "", "")
    row("the best ten steps", quick, scan / quick, found[0])
    row("the whole search, with text and spans", whole, scan / whole, found[1])
    for own in (library, tiled(rows, 1, background)):
        seconds = np.median([ours("search", "a cat", "--library", own.folder).seconds for _ in range(3)])
        row(f"`search` of {len(own.entries())} hours as a new process", 1000 * seconds, "", "")


if __name__ == "__main__":
    main(*sys.argv[1:])
