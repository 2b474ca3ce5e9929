"""`find` and `index` beside their baselines, in one run: `python benchmarks/speed.py [find] [index] [boxes] [memory]`.

For AVX2, set ONEDNN_MAX_CPU_ISA=AVX2 MKL_ENABLE_INSTRUCTIONS=AVX2 ATEN_CPU_CAPABILITY=avx2.
"""

import json
import os
import sys
from functools import cache
from statistics import median

from camera_footage import footage
from timing import ours, peer, row, unseen

HELD_TO_AVX2 = os.environ.get("ONEDNN_MAX_CPU_ISA") == "AVX2"
SENTENCES = ["a cup of coffee", "a man with a camera", "a dog runs"]
cached_peer = cache(peer)


def find():
    for keyframes, options in [(3, []), (3, ["--fast"])] + [(10, [])] * (not HELD_TO_AVX2):
        video = footage(keyframe_seconds=keyframes)
        whole, work = cached_peer("find", video, "a cat")
        with unseen():
            first = ours("find", video, "a cat", "--json", *options)
            later = median(ours("find", video, sentence, *options).seconds for sentence in SENTENCES)
        best, name = json.loads(first.printed)["moments"][0], " ".join(["find", *options])
        row(
            f"{name}, keyframes {keyframes} s apart",
            first.seconds,
            whole,
            whole / first.seconds,
            f"{work:.3g} s loaded",
        )
        row("a second sentence", later, whole, whole / later, f"the cat is at 97–105: {best['start']}–{best['end']}")


def index():
    """The baseline's cost is linear, so its hour is 24 times its work on 150 s, with no start-up."""
    kinds = [("720p", {}), ("1080p", {"height": 1080}), ("720p, still", {"still": True})]
    for name, options in kinds[:1] if HELD_TO_AVX2 else kinds:
        hour, baseline = footage(3600, **options), 24 * peer("index", footage(**options))[1]
        with unseen() as folder:
            seconds = ours("index", hour.parent, "--library", folder).seconds
        row(f"index an hour of {name}", seconds, baseline, baseline / seconds, f"{3600 / seconds:.0f} hours an hour")


def boxes():
    video = footage(30)
    whole, work = peer("boxes", video, "a cup of coffee")
    for sentence in ("a cup of coffee", "a brick wall"):
        with unseen():
            run = ours("find", video, sentence, "--boxes", "--json")
        best = json.loads(run.printed)["moments"][0]
        row(
            f"find --boxes, for a moment of {best['end'] - best['start']:.0f} s",
            run.seconds,
            whole,
            whole / run.seconds,
            f"{work:.3g} s after loading",
        )


def memory():
    for verb in ("find", "index"):
        peaks = []
        for video in (footage(600), footage(3 * 3600)):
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
    row("Work", "Ours, s", "Baseline, s", "Ratio", "")
    for part in sys.argv[1:] or ["find", "index", "boxes", "memory"]:
        globals()[part]()
