"""Whole processes beside the peer's, in one run: name any of find, index, boxes and memory."""

import json
import os
import sys
from statistics import median

from benchmarks.speed.camera_footage import footage
from benchmarks.speed.timing import ours, peer, row, unseen

HELD_TO_AVX2 = os.environ.get("ONEDNN_MAX_CPU_ISA") == "AVX2"
SENTENCES = {
    False: ["a cup of coffee", "a cat", "a man with a camera", "a rocket", "a dog runs"],
    True: ["a person opens a door", "a person sits on a sofa", "a person drinks from a cup", "a dog runs"],
}
"""For generated pictures, and for real ones."""


def find():
    """An answer that `--fast` would give too had no second stage."""
    for real, keyframes, firsts in [(False, 3, 2), (True, 3, 1), (False, 10, 1), (True, 10, 1)]:
        video, sentences = footage(keyframe_seconds=keyframes, real=real), SENTENCES[real]
        whole, _ = peer("find", video, sentences[0])
        name = f"{'real' if real else 'generated'}, keyframes {keyframes} s apart"
        for sentence in sentences[:firsts]:
            with unseen():
                first, quick = (ours("find", video, sentence, "--json", *more) for more in ([], ["--fast"]))
            stages = "decisive" if first.printed == quick.printed else "two stages"
            row(f"find, {name}", first.seconds, whole, whole / first.seconds, stages)
        if keyframes == 3:
            later = median(ours("find", video, sentence).seconds for sentence in sentences[firsts:])
            row("a later sentence, the median of three", later, whole, whole / later, "")
            with unseen():
                seconds = ours("find", video, sentences[0], "--fast").seconds
            row("find --fast", seconds, whole, whole / seconds, "")


def index():
    """The baseline's cost is linear, so its hour is 24 times its work on 150 s, with no start-up."""
    kinds = {"real": {"real": True}, "generated": {}, "generated, fixed camera": {"still": True}}
    for name, options in list(kinds.items())[: 1 if HELD_TO_AVX2 else None]:
        hour, baseline = footage(3600, **options), 24 * peer("index", footage(**options))[1]
        with unseen() as folder:
            if "still" in options:
                (sentences := folder / "sentences.txt").write_text("a cat")
                verb, seconds = "scan", ours("scan", hour, "--sentences", sentences, "--out", folder / "scan").seconds
            else:
                verb, seconds = "index", ours("index", hour.parent, "--library", folder).seconds
        row(f"{verb} an hour, {name}", seconds, baseline, baseline / seconds, "")


def boxes():
    """The baseline's cost does not depend on the pictures."""
    whole, _ = peer("boxes", footage(30), "a brick wall")
    for real, sentence in [(False, "a brick wall"), (True, "a person")]:
        with unseen():
            run = ours("find", footage(30, real=real), sentence, "--boxes", "--json")
        best = json.loads(run.printed)["moments"][0]
        name = f"find --boxes in 30 s, {'real' if real else 'generated'}"
        row(name, run.seconds, whole, whole / run.seconds, f"a moment of {best['end'] - best['start']:.0f} s")


def memory():
    for verb in ("find", "index"):
        peaks = []
        for video in (footage(600, real=True), footage(3 * 3600, real=True)):
            with unseen() as folder:
                peaks.append(ours(verb, *([video, "a cat"] if verb == "find" else [video.parent, "--library", folder])))
        short, long = peaks
        row(
            f"{verb}: peak GB for 3 h and 10 min",
            long.gigabytes,
            short.gigabytes,
            long.gigabytes / short.gigabytes,
            f"3 h took {long.seconds:.0f} s",
        )


if __name__ == "__main__":
    with unseen():
        ours("find", footage(30), "a cat", "--boxes")  # Converts the models, which happens once.
    peer("find", footage(30))  # Compiles its imports.
    row("Work", "Ours, s", "Baseline, s", "Ratio", "")
    for part in sys.argv[1:] or ["find", "index", "boxes", "memory"]:
        globals()[part]()
