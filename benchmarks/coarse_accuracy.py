"""What looking coarsely costs: `python benchmarks/coarse_accuracy.py [SPLIT]`.

The evaluation videos have sparse keyframes, so they are always read at every step. Here the reels are joined in
pairs and saved again with even keyframes and none at cuts, and so are plain brief events in a long video.
"""

import json
import logging
import sys
from itertools import chain
from pathlib import Path

import av
import numpy as np
from evaluation_data import data_folder
from seeds import over_seeds, print_table

import whenwhere
from whenwhere.core.spans import span_iou
from whenwhere.datasets.demo import SENTENCES, shot_pictures
from whenwhere.datasets.rows import read_rows
from whenwhere.video.reader import open_video


def save(file, pictures, rate, keyframe_seconds):
    if file.exists():
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    options = {"preset": "superfast", "x264-params": f"keyint={keyframe_seconds * rate}:scenecut=0"}
    with av.open(file, "w") as container:
        stream = container.add_stream("libx264", rate, options, width=298, height=224)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())


def reels(split, folder):
    rows, saved = read_rows(data_folder() / f"reels/{split}.jsonl", labelled=True), []
    paths = sorted({row.path for row in rows})
    for pair in zip(paths[::2], paths[1::2], strict=False):
        videos = [open_video(path) for path in pair]
        save(folder / pair[0].name, (f.pixels for video in videos for f in video.frames(size=(298, 224))), 3, 3)
        for path, offset in zip(pair, (0, len(videos[0].times) / 3), strict=True):
            own = (row for row in rows if row.path == path)
            saved += [
                {"video": pair[0].name, "query": r.query, "windows": np.add(r.windows, offset).tolist()} for r in own
            ]
    return saved


def events(seconds, folder):
    """Sixteen each. The event replaces the picture, at any phase between keyframes 4 s apart."""
    random, saved = np.random.default_rng(seconds), []
    for number in range(16):
        event, before, after = random.permutation([name for name in SENTENCES if name != "rabbit"])[:3]
        start = int(random.integers(30, 50))
        shots = [(before, start), (event, seconds), (after if number % 2 else before, 40)]
        save(folder / f"{number}.mp4", chain(*(shot_pictures(name, 4 * n) for name, n in shots)), 4, 4)
        saved.append({"video": f"{number}.mp4", "query": SENTENCES[event], "windows": [[start, start + seconds]]})
    return saved


def searched(rows, folder, library, thorough):
    """R1@0.5 of a search kept to each row's own video."""
    whenwhere.index(folder, library, thorough=thorough)
    best = (whenwhere.search(row["query"], library, top=1, folder=folder / row["video"]).moments[0] for row in rows)
    return 100 * np.mean(
        [span_iou((m.start, m.end), row["windows"][0]) >= 0.5 for m, row in zip(best, rows, strict=True)]
    )


if __name__ == "__main__":
    logging.getLogger("whenwhere").setLevel(logging.ERROR)
    split = sys.argv[1] if sys.argv[1:] else "test"
    sets = {f"reels-{split}": (reels, split)} | {f"events-{n}s": (events, n) for n in (2, 45, 180)}
    for name, (make, argument) in sets.items():
        rows = make(argument, folder := Path("runs/coarse", name).resolve())
        (labels := folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        results = {"thorough": over_seeds(labels, [None], thorough=True), "default": over_seeds(labels, [None])}
        print_table(name, results, ["R1@0.5", "R1@0.7", "mIoU"], ["thorough"])
        for thorough in (True, False):
            recall = searched(rows, folder, folder / f".library-{thorough}", thorough)
            print(f"search, thorough={thorough}: R1@0.5 {recall:.1f}", flush=True)
