"""Reprint the docs' tables: `python -m benchmarks [PAGE ...]`, such as `accuracy` or `speed`. By default, all.

Run it from the repository's root on an idle machine. All of it takes several hours on two cores. Footage, models and
caches are kept in runs/, so a second run is quicker.
"""

import os
import subprocess
import sys

from whenwhere.encoders.hardware import device_name

AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
TRAINING_SETS = "--split train --sets actions/day-train-events actions/day-train reels/train swings/train"
PAGES = {
    "accuracy": [
        "accuracy.untrained moments counting fixed library framing sampling",
        "accuracy.untrained moments --fast",
        "accuracy.brief_events",
        "accuracy.washed_out",
        "accuracy.left_out",
        "accuracy.event_adaptation",
        "accuracy.moment_training",
    ],
    "tube-methods": ["accuracy.tube_accuracy", "accuracy.tube_ablation", "accuracy.paper_overfit"],
    "papers": ["accuracy.moment_ablation"],
    "page": ["accuracy.page_clicks --fast"],
    "speech": [f"accuracy.speech whisper-{size}" for size in ("base", "tiny", "small")],
    "speed": [
        "speed.beside_peer",
        ("speed.beside_peer index", AVX2),
        f"accuracy.untrained moments {TRAINING_SETS}",
        (f"accuracy.untrained moments {TRAINING_SETS}", {"WHENWHERE_INT8": "0"}),
        f"accuracy.untrained moments {TRAINING_SETS} --without-vnni",
        "speed.rows",
        "speed.search_scale",
        "speed.interfaces",
        "speed.stcat_speed 8",
        "speed.mining_scale",
        "speed.mining_scale paper 0.02",
        *["speed.gpu"] * device_name().startswith("cuda"),
    ],
}

if unknown := set(sys.argv[1:]) - PAGES.keys():
    sys.exit(f"There is no page called {min(unknown)}. Name any of {', '.join(PAGES)}.")
for page in sys.argv[1:] or PAGES:
    for entry in PAGES[page]:
        command, settings = (entry, {}) if isinstance(entry, str) else entry
        print(f"\n## docs/{page}.md:", *map("=".join, settings.items()), command, flush=True)
        subprocess.run([sys.executable, "-m", *f"benchmarks.{command}".split()], env=os.environ | settings, check=True)
