"""One round of mining at ActivityNet's size, beside scoring every pair by Eq. 6, extrapolated from a sample.

Given `default` or `paper`, and a share, it runs that share of the 10,000 videos and 37,000 sentences.
Features and weights are random, which costs the same.
"""

import resource
import sys
import time

import numpy as np
import torch

from benchmarks.speed.timing import row
from whenwhere.core.features import unit
from whenwhere.models.moment.correction import CorrectionNetwork
from whenwhere.models.moment.inputs import BOUNDARY_CUES, Clip, PriorClip, PriorTokens, TokenFeatures
from whenwhere.models.moment.paper import PaperNetwork
from whenwhere.models.moment.settings import MomentSettings
from whenwhere.training.pairs import choose_pairs, score_pairs
from whenwhere.training.recipe import preset_recipe


@torch.no_grad()
def main(preset="default", share=1):
    paper, random = preset == "paper", np.random.default_rng(0)
    widths = {"video_width": 500, "word_width": 300} if paper else {}
    settings = MomentSettings(**preset_recipe("moment", preset).network | widths)
    network = (PaperNetwork(settings) if paper else CorrectionNetwork(settings, terms=1)).eval()
    frames, words = (unit(random.normal(size=(9999, width))) for width in (settings.video_width, settings.word_width))
    clips, phrases, count = [], [], int(10_000 * float(share))
    for length in [200] * count if paper else random.integers(20, 220, count):
        clip = frames[random.integers(9999, size=length)].astype(np.float16), np.arange(length + 1)
        clips.append(
            Clip(*clip) if paper else PriorClip(*clip, np.zeros((length, BOUNDARY_CUES)), np.ones(length), None)
        )
    for length in random.integers(8, 21, int(37_000 * float(share))):
        own = words[random.integers(9999, size=length)]
        text = "", own.astype(np.float16)
        phrases.append(TokenFeatures(*text) if paper else PriorTokens(*text, *[own[0].copy()] * 2))

    began = time.perf_counter()
    scored = score_pairs(network, clips, phrases, 32)
    choose_pairs(scored, "mutual", 4, 1)
    ours, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6

    videos, sentences = network.video(clips[:16]), network.sentence(phrases[: 128 if paper else 4096])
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
