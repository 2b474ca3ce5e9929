"""Check that the tube preset `paper` learns end to end on a CPU: overfit two clips with ResNet-50 and RoBERTa."""

import json
import resource
import tempfile
import time
from pathlib import Path

import whenwhere
from benchmarks.evaluation_data import data_folder

NETWORK = {"backbone": "microsoft/resnet-50", "frames": 8, "short_side": 96, "boundary_sigma": 0.5}
RECIPE = {
    "network": NETWORK | {"augment": False, "dropout": 0, "head_dropout": 0},
    "training": {"batch": 2, "batches_per_step": 1, "min_epoch_steps": 90, "average": 0, "holdout": 0},
}

with tempfile.TemporaryDirectory() as name:
    folder, media = Path(name), data_folder() / "basketball"
    rows = [(media / f"{domain}-train.jsonl").read_text().splitlines()[1] for domain in ("court", "broadcast")]
    (labels := folder / "rows.jsonl").write_text("\n".join(rows))
    for epochs in (0, 1):
        began = time.perf_counter()
        model = whenwhere.train(
            labels, folder / "model", preset="paper", epochs=epochs, media=media, recipe=RECIPE, overwrite=True
        )
        seconds = time.perf_counter() - began
        whenwhere.predict(labels, folder / "answers.jsonl", model=model, media=media, overwrite=True)
        scores = whenwhere.evaluate(labels, predictions=folder / "answers.jsonl")
        print(
            json.dumps(
                {"epochs": epochs, "seconds": round(seconds), "m_tIoU": scores["m_tIoU"], "m_vIoU": scores["m_vIoU"]}
            )
        )
print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")
