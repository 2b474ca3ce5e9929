"""One round of mining at ActivityNet's size, beside scoring every pair by Eq. 6, extrapolated from a sample.

`python benchmarks/mining_scale.py [default|paper] [SHARE]` runs that share of the 10,000 videos and 37,000 sentences.
Features and weights are random, which costs the same.
"""

import resource
import sys
import time

import numpy as np
import torch
from timing import row

from whenwhere.core.features import unit
from whenwhere.models.moment.inputs import Clip, TokenFeatures
from whenwhere.models.moment.model import MomentModel
from whenwhere.models.moment.settings import MomentSettings
from whenwhere.training.pairs import choose_pairs, score_pairs
from whenwhere.training.recipe import preset_recipe


@torch.no_grad()
def main(preset="default", share=1):
    widths = {"video_width": 500, "word_width": 300} if preset == "paper" else {}
    settings = MomentSettings(**preset_recipe("moment", preset).network | widths)
    network, random = MomentModel(settings).network, np.random.default_rng(0)
    frames, words = (unit(random.normal(size=(9999, width))) for width in (settings.video_width, settings.word_width))
    lengths = (
        random.integers(20, 220, int(10_000 * float(share))) if settings.prior else [200] * int(10_000 * float(share))
    )
    clips = [Clip.plain(frames[random.integers(9999, size=n)], np.arange(n + 1)) for n in lengths]
    phrases = []
    for length in random.integers(8, 21, int(37_000 * float(share))):
        own = words[random.integers(9999, size=length)]
        phrases.append(TokenFeatures("", own.astype(np.float16), *[own[0, : 512 * settings.prior].copy()] * 2))

    began = time.perf_counter()
    scored = score_pairs(network, clips, phrases, 32)
    choose_pairs(scored, "mutual", 4, 1)
    ours, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6

    videos, sentences = network.video(clips[:16]), network.sentence(phrases[: 4096 if settings.prior else 128])
    began = time.perf_counter()
    sampled = network.interaction.all_pairs(videos, sentences).numel()
    baseline = (time.perf_counter() - began) / sampled * len(clips) * len(phrases)
    sizes = f"{len(clips):,} videos, {len(phrases):,} sentences"
    row(
        f"mining, preset {preset}, {sizes}",
        ours,
        baseline,
        baseline / ours,
        f"{peak:.1f} GB, {len(scored.score):,} pairs",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
