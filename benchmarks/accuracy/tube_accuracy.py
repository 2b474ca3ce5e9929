"""Untrained tubes on the test sets. Detections and crops are cached, so the command resumes where it stopped."""

import argparse
import logging

import numpy as np

from benchmarks.evaluation_data import data_folder
from whenwhere.datasets.rows import read_rows
from whenwhere.evaluation.report import score_rows, summarise
from whenwhere.metrics.tubes import tube_scores
from whenwhere.pipeline.answers import answer_rows, load_finder
from whenwhere.video.reader import open_video

SETS = [
    "actions/pairs-test",
    "actions/day-test",
    "davis/test",
    "basketball/court-test",
    "basketball/broadcast-test",
    "swings/test",
]


def whole_clip(finder, row):
    """The vIoU of the same track, with the whole video as its span."""
    video, best = open_video(row.path), finder.moments.answer(row, 1).moments[0]
    snippet = finder.clip(row, (best.start, best.end)).snippet
    boxes = np.column_stack([snippet.times, snippet.tube().boxes * np.tile(video.size, 2)])
    return tube_scores((0, video.duration), boxes, row.windows[0], row.boxes)["m_vIoU"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--videos", type=int, help="Only the first so many of each set.")
    arguments = parser.parse_args()
    logging.getLogger("whenwhere").setLevel(logging.ERROR)
    finder = load_finder(None, None, [], boxes=True)
    print("| | Rows | m_vIoU | m_tIoU | Subject found | Whole clip, same boxes |\n|---|---|---|---|---|---|")
    for name in arguments.sets:
        rows = read_rows(data_folder() / f"{name}.jsonl", labelled=True)
        videos = list(dict.fromkeys(row.path for row in rows))[: arguments.videos]
        rows = [row for row in rows if row.path in videos]
        answers = answer_rows(finder, rows, 1)
        scores = summarise(score_rows(rows, answers), rows)
        found = np.mean([answer.moments[0].subject_found for answer in answers])
        whole = np.mean([whole_clip(finder, row) for row in rows])
        volume = "{:.1f} ({:.1f}, {:.1f})".format(scores["m_vIoU"], *scores.intervals["m_vIoU"])
        cells = [f"`{name}`", len(rows), volume, f"{scores['m_tIoU']:.1f}", f"{100 * found:.0f}", f"{100 * whole:.1f}"]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
