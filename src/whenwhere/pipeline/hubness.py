"""The hubness of a video's steps, by a model's domain bank and by both stages."""

import numpy as np

from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.hubness import DomainBank
from whenwhere.models.moment.temporal_map import TemporalMap
from whenwhere.pipeline.footage import Footage
from whenwhere.pipeline.second_stage import RERANKER, Samples, fused
from whenwhere.store.video_features import encode_frames


def step_hubness(model: CorrectedPrior, footage: Footage, video: TemporalMap, samples: Samples) -> np.ndarray:
    """[T]. A fixed camera's takes have none: its empty scene is like no sentence, and must not gain by that."""
    bank = model.domain_bank
    assert bank
    hubness = bank.first.hubness(model.log_odds(bank.sentences, video.vectors))
    if len(samples.steps) and len(bank.second_sentences):
        closer = bank.second.hubness(fused_odds(model, bank, footage, samples))
        hubness = hubness + samples.spread(video, slice(None), closer - hubness[samples.steps], 0)
    for take in video.fixed_takes:
        hubness[take] = 0
    return hubness


def fused_odds(model: CorrectedPrior, bank: DomainBank, footage: Footage, samples: Samples) -> np.ndarray:
    """[K, N], the log-odds of the bank's sentences on the samples, after the second stage."""
    vectors = encode_frames(footage.path, load_encoder(RERANKER), footage.region, samples.times)
    second = CorrectedPrior(RERANKER, model.prior).log_odds(bank.second_sentences, vectors)
    return fused(model, model.log_odds(bank.sentences, samples.vectors), second)
