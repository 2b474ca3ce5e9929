"""Every other command, API call and page action, at a usual size and at ten times that. Frames are already encoded.

Commands are whole processes. API calls and the page's requests are warm.
"""

import json
import logging
import os
import time
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient

import whenwhere
from benchmarks.evaluation_data import data_folder
from benchmarks.speed.camera_footage import footage
from benchmarks.speed.timing import ours, row, unseen
from whenwhere.api.workspace import Workspace
from whenwhere.web.app import make_app
from whenwhere.web.guard import Guard


def clocked(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def measure(folder, scale):
    """A usual size is 200 rows, 10 moments, 3 sentences, and one video of 6 minutes."""
    (videos := folder / "videos").mkdir(parents=True)
    os.link(footage(360 * scale), video := videos / "a.mp4")
    library, rows, answers = folder / "library", folder / "rows.jsonl", folder / "answers.json"
    rows.write_text("\n".join((data_folder() / "charades/train.jsonl").read_text().splitlines()[: 200 * scale]))
    (sentences := folder / "sentences.txt").write_text("a cat\na rocket\na cup of coffee")
    time.sleep(2)  # A file that has only just changed is always hashed again.
    whenwhere.index(videos, library)
    answers.write_text(json.dumps(whenwhere.search("a cat", library, top=10 * scale).to_dict()))
    media, anew = ["--media", data_folder() / "charades"], ["--overwrite", "--out"]
    commands = {
        "index, nothing new": ["index", "--library", library],
        "library list": ["library", "list", "--library", library],
        "search": ["search", "a rocket", "--library", library],
        "search --every": ["search", "a rocket", "--library", library, "--every"],
        "scan, the first time": ["scan", library, "--sentences", sentences, *anew, folder / "scan"],
        "scan": ["scan", library, "--sentences", sentences, *anew, folder / "scan"],
        "export, a contact sheet": ["export", answers, *anew, folder / "a.jpg"],
        "export, a timeline": ["export", answers, *anew, folder / "a.xml"],
        "predict": ["predict", rows, *media, *anew, folder / "p.jsonl"],
        "evaluate": ["evaluate", rows, *media],
        "train": ["train", rows, *media, *anew, folder / "trained"],
        "adapt": ["adapt", "--target", rows, "--target-media", media[1], *anew, folder / "adapted"],
        "doctor": ["doctor"],
    }
    seconds = {f"`{name}`": ours(*arguments).seconds for name, arguments in commands.items()}
    whenwhere.find(video, "a cat")
    seconds["API: `find`"] = clocked(lambda: whenwhere.find(video, "an astronaut"))
    seconds["API: `search`"] = clocked(lambda: whenwhere.search("a cup of coffee", library))
    page = TestClient(make_app(Workspace(library=library), Guard(None)), "http://127.0.0.1")
    cat = {"id": 1, "query": "a cat", "start": 97 + 300 * (scale - 1), "end": 105 + 300 * (scale - 1)}
    span = {"params": {"start": cat["start"], "end": cat["end"]}}
    for name, method, url, options in [
        ("search", "POST", "search", {"json": {"query": "galaxies"}}),
        ("curve", "POST", "videos/1/curve", {"json": {"query": "galaxies"}}),
        ("thumbnail", "GET", "videos/1/thumbnail", span),
        ("label", "POST", "labels", {"json": cat | {"verdict": "right"}}),
        ("box 8 s", "POST", "boxes", {"json": cat}),
        ("export 8 s", "POST", "export", {"json": {"format": "mp4", "moments": [cat]}}),
    ]:
        request = page.build_request(method, f"/api/{url}", **options)
        seconds[f"page: {name}"] = clocked(lambda request=request: page.send(request).raise_for_status())
    return seconds


if __name__ == "__main__":
    logging.getLogger("whenwhere").setLevel(logging.ERROR)
    with unseen() as scratch:
        usual, large = (measure(Path(scratch, str(scale)), scale) for scale in (1, 10))
    row("Seconds", "Usual", "Ten times")
    for name in usual:
        row(name, *np.round([usual[name], large[name]], 2).tolist())
