"""The untrained model's accuracy: moments, exact ends, fixed cameras, a library, and absent things.

Name any of the tables moments, counting, fixed, library, framing and sampling. See --help for the options.
"""

import argparse
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from imageio_ffmpeg import get_ffmpeg_exe

import whenwhere
from benchmarks.evaluation_data import data_folder
from whenwhere.api.search import Searcher
from whenwhere.core.files import staged
from whenwhere.core.spans import span_iou
from whenwhere.datasets.rows import read_rows
from whenwhere.evaluation.counting import score_counting
from whenwhere.evaluation.fixed_window import fixed_window_answers
from whenwhere.metrics.intervals import bootstrap
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.prior import Prior
from whenwhere.pipeline.answers import answer_rows
from whenwhere.pipeline.footage import footage_duration
from whenwhere.pipeline.moments import MomentFinder, Options
from whenwhere.pipeline.scanning import scan_files
from whenwhere.store.video_features import SAMPLING
from whenwhere.video.reader import open_video

SETS = ["actions/day-{}-events", "actions/day-{}", "reels/{}", "swings/{}", "charades/{}"]
TEST_ONLY = ["actions/cctv-test-events", "actions/cctv-test", "dark/test", "charades/videos"]
WORDINGS = {
    "room": {6: ["a person", "someone enters the room", "a person standing at a table"], 3: ["a man", "a woman"]},
    "road": {
        3: ["a car", "a vehicle drives past", "a car on the road"],
        1: ["a red car", "a red car passes", "a red vehicle"],
    },
}
ABSENT = {
    "train": "a submarine, a volcano erupts, a penguin, a lighthouse, a camel in the desert, a harp, an avalanche, "
    "a windmill, a tortoise, someone is knitting, a forklift, a peacock, a man shears a sheep, a snowman, a cactus, "
    "a canoe, a typewriter, a wheelchair, an ostrich runs, a beehive, a sauna, a tornado, xqzt vrrp, blorf the wibble",
    "test": "a helicopter, a giraffe, a hot air balloon, an igloo, a tractor ploughs a field, a flamingo, a waterfall, "
    "a kangaroo, a man plays the bagpipes, a pyramid, a jellyfish, a blacksmith at an anvil, a ferris wheel, "
    "a chess game, an owl, a cable car, a scuba diver, a sewing machine, asdf qwer zxcv, flimbo narg",
}
"""Model-written. Any whose last word is in a caption of the library is dropped."""


def rows_of(name):
    return read_rows(data_folder() / f"{name}.jsonl", labelled=True)


def percent(values, rows):
    [(low, high)] = bootstrap(100 * np.array(values, float)[:, None], [row.video for row in rows])
    return f"{100 * np.mean(values):.1f} ({low:.1f}, {high:.1f})"


def first_spans(answers):
    return np.array([(answer.moments[0].start, answer.moments[0].end) for answer in answers])


def moments(finder, split, names=None, copy=Path):
    print("| Set | R1@0.5 | R1@0.7 | Fixed window | Whole video | Of the right, ends within a frame |")
    for name in names or [name.format(split) for name in SETS] + TEST_ONLY * (split == "test"):
        rows = [
            replace(row, path=copy(row.path), duration=row.duration or footage_duration(row)) for row in rows_of(name)
        ]
        spans, true = first_spans(answer_rows(finder, rows, 1)), np.array([row.windows[0] for row in rows])
        ious, exact = span_iou(spans, true), ""
        plain = [
            100 * np.mean(span_iou(first_spans(fixed_window_answers(rows, whole=w)), true) >= 0.5)
            for w in (False, True)
        ]
        if not name.startswith(("charades", "swings")):
            frame = np.array([1.01 / open_video(row.path).rate for row in rows])
            exact = f"{100 * (np.abs(spans - true).max(axis=1) <= frame)[ious >= 0.5].mean():.1f}"
        cells = [percent(ious >= 0.5, rows), *(f"{value:.1f}" for value in (100 * np.mean(ious >= 0.7), *plain)), exact]
        print("|", " | ".join([name, *cells]), "|", flush=True)


def framing(finder, _):
    """The whole frame stretched to a square, against its central square."""
    for name in ("actions/day-train", "actions/day-train-events", "charades/videos"):
        rows = rows_of(name)
        margins = [(1 - min(size := open_video(row.path).size) / np.array(size)) / 2 for row in rows]
        cropped = [
            replace(row, region=(*own.tolist(), *(1 - own).tolist())) for row, own in zip(rows, margins, strict=True)
        ]
        true = [row.windows[0] for row in rows]
        whole, centre = (
            1.0 * (span_iou(first_spans(answer_rows(finder, own, 1)), true) >= 0.5) for own in (rows, cropped)
        )
        print(
            f"{name}: whole {100 * whole.mean():.1f}, centre {100 * centre.mean():.1f}, gain",
            percent(centre - whole, rows),
        )


def sampling(finder, split):
    """With every video taken for a costly one, and so sampled sparsely. That has a cache of its own.

    The files have even keyframes. The actions are also encoded again by x264's defaults, which put keyframes at cuts.
    """
    with (
        patch.multiple("whenwhere.video.source", DENSE_SECONDS=0, DENSE_PIXELS=0),
        patch("whenwhere.store.video_features.SAMPLING", f"{SAMPLING}, sparse"),
    ):
        sparse, names = MomentFinder(finder.encoder, finder.model, finder.options), [s.format(split) for s in SETS[:3]]
        moments(sparse, split, names)
        moments(sparse, split, names[:2], encoded_again)


def encoded_again(video):
    if not (file := Path("runs/keyframes-at-cuts", video.name)).exists():
        with staged(file) as draft:
            subprocess.run([get_ffmpeg_exe(), "-v", "error", "-i", video, "-crf", "20", draft], check=True)
    return file


def counting(finder, split):
    print(score_counting(finder, rows_of(f"actions/day-{split}-events")))


def fixed(finder, _):
    for video, counts in WORDINGS.items():
        file = data_folder() / f"fixed/videos/{video}.mp4"
        for count, sentences in (counts | {0: ["a dog", "a bicycle", "a fire"]}).items():
            for sentence in sentences:
                bouts = scan_files([file], None, finder, [sentence], []).bouts
                spans = " ".join(f"{bout.start:.1f}-{bout.end:.1f}:{bout.score:.2f}" for bout in bouts)
                print(f"{video}, {sentence!r}: {len(bouts)} of {count}  {spans}")
    for name in ("falls", "walkway"):
        rows, right = rows_of(f"fixed/{name}"), 0
        for row, answer in zip(rows, answer_rows(finder, rows, 1), strict=True):
            best = answer.moments[0]
            iou = "absent" if row.absent else f"IoU {span_iou((best.start, best.end), row.windows[0]):.2f}"
            right += answer.found != row.absent
            print(f"{row.path.name}: {best.start:.1f}-{best.end:.1f}, score {best.score:.2f}, {iou}")
        print(f"{name}: `found` is right for {right} of {len(rows)}")


def library(finder, split):
    """The first 34 reels, which are all of the test split's."""
    rows = rows_of(f"reels/{split}")
    videos = sorted({row.path for row in rows})[:34]
    rows, words = (
        [row for row in rows if row.path in videos],
        {word for row in rows if row.path in videos for word in row.query.split()},
    )
    with tempfile.TemporaryDirectory() as folder:
        (links := Path(folder, "reels")).mkdir()
        for video in videos:
            (links / video.name).symlink_to(video)
        whenwhere.index(links, Path(folder, "library"))
        searcher = Searcher(Path(folder, "library"))
        searcher.model = finder.model

        def first(sentence):
            return searcher.hits(searcher.entries(), searcher.question(sentence), 1, options=finder.options)[0].moment

        found = [first(row.query) for row in rows]
        absent = {text: first(text).score for text in ABSENT[split].split(", ") if text.split()[-1] not in words}
    right = [
        Path(m.video).name == row.path.name and span_iou((m.start, m.end), row.windows[0]) >= 0.5
        for m, row in zip(found, rows, strict=True)
    ]
    print("The first result is right:", percent(right, rows))
    print("True sentences found:", percent([moment.score >= 0.5 for moment in found], rows))
    print(f"Absent things found: {sum(score >= 0.5 for score in absent.values())} of {len(absent)}", absent)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", default=["moments", "counting", "fixed", "library"])
    parser.add_argument("--split", default="test")
    parser.add_argument("--sets", nargs="*")
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--prior", type=Path)
    parser.add_argument("--without-vnni", action="store_true", help="with the weights that such a processor gets")
    given = parser.parse_args()
    if given.without_vnni:
        patch("numkong.get_capabilities", lambda: {"haswell": True}).start()
    prior = given.prior and Prior.model_validate_json(given.prior.read_bytes())
    chosen = MomentFinder("clip-b32", CorrectedPrior("clip-b32", prior), Options(fast=given.fast))
    for table in given.tables:
        globals()[table](chosen, given.split, *[given.sets] * bool(given.sets))
