"""Feature files in which each event is a fixed direction that no pretrained model associates with its name."""

import json

import numpy as np

WORDS = ["jumps", "eats", "sleeps", "waves", "reads", "sings"]
DIRECTIONS = np.random.default_rng(99).normal(size=(len(WORDS) + 1, 512))
SMALL_PAPER = {
    "network": {"width": 32, "heads": 2, "steps": 20, "interaction_width": 8},
    "training": {"learning_rate": 5e-3, "batch": 16, "patience": 0, "keep": "last"},
}
QUICK = {"training": {"min_epoch_steps": 1, "batch": 16}}


def write_domain(folder, seed, shift):
    random = np.random.default_rng(seed)
    folder.mkdir()
    (folder / "features.json").write_text('{"encoder": "clip-b32", "seconds_per_step": 1.0}')
    rows = []
    for video in range(24):
        features = random.normal(size=(20, 512)) + shift * DIRECTIONS[-1]
        for half, event in enumerate(random.choice(len(WORDS), 2, replace=False)):
            start = 10 * half + int(random.integers(5))
            end = start + int(random.integers(3, 6))
            features[start:end] += 2 * DIRECTIONS[event]
            rows.append({"video": f"{video}.npy", "query": f"someone {WORDS[event]}", "start": start, "end": end})
        np.save(folder / f"{video}.npy", features.astype(np.float16))
    write_rows(folder / "rows.jsonl", rows)


def write_glove(file):
    random = np.random.default_rng(0)
    lines = [f"{word} {' '.join(map(str, random.normal(size=16).round(3)))}\n" for word in ["someone", *WORDS]]
    file.write_text("".join(lines))


def write_rows(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def load_rows(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def weights_of(folder):
    [file] = folder.glob("weights-*.safetensors")
    return file.read_bytes()
