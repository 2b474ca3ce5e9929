"""Whole processes beside the peer's, in one run: name any of find, index, scan, boxes and memory."""

import json
import os
import sys
from itertools import product
from statistics import median

from benchmarks.speed.camera_footage import footage
from benchmarks.speed.timing import ours, peer, row, unseen

HELD_TO_AVX2 = os.environ.get("ONEDNN_MAX_CPU_ISA") == "AVX2"
SENTENCES = {
    "pans": ["a cup of coffee", "a cat", "a man with a camera", "a rocket", "a dog runs"],
    "home": ["a person opens a door", "a person sits on a sofa", "a person drinks from a cup", "a dog runs"],
    "outdoors": ["a camel", "a dog walking", "a person surfing", "a man swings a golf club", "a train"],
}
"""The last three of each are asked once the video has been seen."""


def find():
    """An answer that `--fast` would give too had no second stage."""
    for keyframes, (kind, sentences) in product((3, 10), SENTENCES.items()):
        video, name = footage(150, kind, keyframes), f"{kind}, keyframes {keyframes} s apart"
        whole, _ = peer("find", video, sentences[0])
        for sentence in sentences[:-3]:
            with unseen():
                first, quick = (ours("find", video, sentence, "--json", *more) for more in ([], ["--fast"]))
            stages = "decisive" if first.printed == quick.printed else "two stages"
            row(f"find, {name}", first.seconds, whole, whole / first.seconds, stages)
        if keyframes == 3:
            later = median(ours("find", video, sentence).seconds for sentence in sentences[-3:])
            row("a later sentence, the median of three", later, whole, whole / later, "")
            with unseen():
                seconds = ours("find", video, sentences[0], "--fast").seconds
            row("find --fast", seconds, whole, whole / seconds, "")


def an_hour(kind):
    """The video, and the baseline's seconds. Its cost is linear, so those are 24 times its work on 150 s."""
    return footage(3600, kind), 24 * peer("index", footage(150, kind))[1]


def index():
    for kind in ("home",) if HELD_TO_AVX2 else SENTENCES:
        hour, baseline = an_hour(kind)
        with unseen() as folder:
            seconds = ours("index", hour.parent, "--library", folder).seconds
        row(f"index an hour, {kind}", seconds, baseline, baseline / seconds, "")


def scan():
    """Fixed cameras, beside the same baseline."""
    for kind, sentence in [("still", "a cat"), ("room", "a person")]:
        hour, baseline = an_hour(kind)
        with unseen() as folder:
            (sentences := folder / "sentences.txt").write_text(sentence)
            run = ours("scan", hour, "--sentences", sentences, "--out", folder / "scan")
        row(f"scan an hour, {kind}", run.seconds, baseline, baseline / run.seconds, f"peak {run.gigabytes:.1f} GB")


def boxes():
    """The baseline's cost does not depend on the pictures."""
    whole, _ = peer("boxes", footage(30), "a brick wall")
    for kind, sentence in [("pans", "a brick wall"), ("home", "a person"), ("room", "a person")]:
        video = footage(30, kind)
        with unseen():
            run = ours("find", video, sentence, "--boxes", "--json")
        best = json.loads(run.printed)["moments"][0]
        length = f"a moment of {best['end'] - best['start']:.0f} s"
        row(f"find --boxes in 30 s, {kind}", run.seconds, whole, whole / run.seconds, length)


def memory():
    """On a fixed camera's footage, `find` loads the detector too."""
    for verb, kind in [("find", "home"), ("find", "room"), ("index", "home")]:
        peaks = []
        for video in (footage(600, kind), footage(3 * 3600, kind)):
            with unseen() as folder:
                given = [video, "a person"] if verb == "find" else [video.parent, "--library", folder]
                peaks.append(ours(verb, *given).gigabytes)
        row(f"{verb}, {kind}: peak GB for 3 h and 10 min", peaks[1], peaks[0], peaks[1] / peaks[0], "")


if __name__ == "__main__":
    with unseen():
        ours("find", footage(30), "a cat", "--boxes")  # Converts the models, which happens once.
    peer("find", footage(30))  # Compiles its imports.
    row("Work", "Ours, s", "Baseline, s", "Ratio", "")
    for part in sys.argv[1:] or ["find", "index", "scan", "boxes", "memory"]:
        globals()[part]()
