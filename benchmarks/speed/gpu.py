"""On a GPU: agreement with the CPU, frames a second, whole commands, and the tube preset `paper` at its full size.

`python -m benchmarks.speed.gpu [encoders] [commands] [adapting]`
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import whenwhere
from benchmarks.speed.camera_footage import footage
from benchmarks.speed.stcat_speed import paper_model
from benchmarks.speed.timing import ours, row, unseen
from whenwhere.encoders.detector import load_detector
from whenwhere.encoders.dual import load_encoder
from whenwhere.encoders.hardware import device_name
from whenwhere.models.folder import Card, write_model
from whenwhere.training.loop import Loop
from whenwhere.video.reader import open_video

DEVICE = device_name()


def encoders():
    video = open_video(footage(30))
    for shared in (load_encoder("clip-b32"), load_encoder("siglip2-b16"), load_detector(None)):
        pictures, vectors = [frame.pixels for frame in video.frames(np.arange(16.0), shared.size)], []
        for device in ("cpu", DEVICE):
            os.environ["WHENWHERE_DEVICE"] = device
            encoder = type(shared)(shared.name, shared._folder)
            encoded = np.float32(list(encoder.encode_images(pictures)))
            vectors.append(encoded if encoded.ndim == 2 else encoded[..., :-6])  # A detector's end in boxes.
        began = time.perf_counter()
        count = len(list(encoder.encode_images(pictures * 64)))
        cosine = float((vectors[0] * vectors[1]).sum(axis=-1).mean())
        row(
            shared.name,
            f"{count / (time.perf_counter() - began):.0f} frames a second",
            f"cosine with the CPU {cosine:.4f}",
        )


def commands():
    """Whole processes on each device of one machine, once the models are converted."""
    seconds = {}
    for device in ("cpu", DEVICE):
        os.environ["WHENWHERE_DEVICE"] = device
        with unseen() as folder:
            ours("find", footage(30), "a rabbit", "--boxes")
            works = {
                "find on an unseen 150 s": ["find", footage(), "a cup of coffee"],
                "a later sentence": ["find", footage(), "a cat"],
                "find --boxes": ["find", footage(), "a brick wall", "--boxes"],
                "index an hour": ["index", footage(3600).parent, "--library", folder],
                "search it": ["search", "a rocket", "--library", folder],
            }
            for name, arguments in works.items():
                seconds.setdefault(name, []).append(ours(*arguments).seconds)
    row("Seconds", "cpu", DEVICE)
    for name, pair in seconds.items():
        row(name, *pair)


def adapting(frames=64, side=448):
    model, scratch = paper_model(), tempfile.TemporaryDirectory()
    folder = Path(scratch.name)
    settings = model.settings.model_dump() | {"frames": frames, "short_side": side}
    card = Card(task="tube", preset="paper", encoder="clip-b32", framing="stretch", network=settings)
    write_model(folder / "start", card, model.weights())
    del model
    label = {
        "video": str(footage(30).resolve()),
        "query": "a cup",
        "start": 22,
        "end": 29,
        "boxes": [[22, 300, 50, 900, 600]],
    }
    (rows := folder / "rows.jsonl").write_text(json.dumps(label))
    seconds, step = [], Loop._step

    def clocked(loop, number):
        began, figures = time.perf_counter(), step(loop, number)
        seconds.append(time.perf_counter() - began)
        return figures

    Loop._step, recipe = clocked, {"training": {"min_epoch_steps": 6, "batches_per_step": 1}}
    whenwhere.adapt(rows, folder / "adapted", source=rows, model=folder / "start", epochs=1, recipe=recipe)
    row(
        f"adapting at {side} px and {frames} frames",
        f"{1 / np.median(seconds):.2g} steps a second",
        f"{torch.cuda.max_memory_reserved() / 1e9:.1f} GB",
    )


if __name__ == "__main__":
    row("Device", whenwhere.doctor().device)
    for part in sys.argv[1:] or ["encoders", "commands", "adapting"]:
        globals()[part]()
