"""`find` and `index` beside their baselines, in one run: `python benchmarks/speed.py [find] [index] [boxes] [memory]`.

For AVX2, set ONEDNN_MAX_CPU_ISA=AVX2 MKL_ENABLE_INSTRUCTIONS=AVX2 ATEN_CPU_CAPABILITY=avx2.
"""

import json
import os
import sys
from statistics import median

from camera_footage import footage
from timing import ours, peer, row, unseen

HELD_TO_AVX2 = os.environ.get("ONEDNN_MAX_CPU_ISA") == "AVX2"
SENTENCES = ["a cup of coffee", "an astronaut", "a man with a camera", "a brick wall", "a dog runs"]


def find():
    for keyframes in (3,) if HELD_TO_AVX2 else (3, 1, 10):
        video, firsts, seconds = footage(keyframe_seconds=keyframes), [], []
        whole, work = min(peer("find", video, "a cat") for _ in range(2 if keyframes == 3 else 1))
        for _ in range(3):
            with unseen():
                firsts.append(ours("find", video, "a cat", "--json"))
        seconds = median(ours("find", video, sentence).seconds for sentence in SENTENCES)
        first, best = median(run.seconds for run in firsts), json.loads(firsts[0].printed)["moments"][0]
        row(f"find, keyframes {keyframes} s apart", first, whole, whole / first, f"{work:.3g} s after loading")
        row(
            "a second sentence", seconds, whole, whole / seconds, f"the cat is at 97–105: {best['start']}–{best['end']}"
        )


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
