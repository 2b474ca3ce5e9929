"""Finding which unlabelled sentences go with which videos (Eqs. 9 and 10 of the moment paper)."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from whenwhere.models.moment.encoders import Sequences
from whenwhere.models.moment.inputs import Clip, TokenFeatures
from whenwhere.models.moment.network import MomentNetwork

_VIDEO_BATCH, _SENTENCE_BATCH = 32, 1024


class Scored(NamedTuple):
    """P pairs."""

    video: np.ndarray
    sentence: np.ndarray
    score: np.ndarray


@torch.no_grad()
def score_pairs(
    network: MomentNetwork, clips: Sequence[Clip], phrases: Sequence[TokenFeatures], shortlist: int, steps: int = 0
) -> Scored:
    """r for each sentence's `shortlist` likeliest videos and each video's likeliest sentences.

    That is every pair when either set is no larger than `shortlist`. Videos are never all held at once.
    `steps` is as in `Sequences.pooled`.
    """
    parts = [network.sentence(phrases[i : i + _SENTENCE_BATCH]) for i in range(0, len(phrases), _SENTENCE_BATCH)]
    sentences = Sequences(
        *(pad_sequence([row for part in field for row in part], batch_first=True) for field in zip(*parts, strict=True))
    )
    del parts

    def batches() -> Iterator[tuple[int, Sequences]]:
        for start in range(0, len(clips), _VIDEO_BATCH):
            yield start, network.video(clips[start : start + _VIDEO_BATCH]).pooled(steps)

    if min(len(clips), len(phrases)) <= shortlist:
        every = torch.cat([network.interaction.all_pairs(videos, sentences) for _, videos in batches()])
        return Scored(*np.divmod(np.arange(every.numel()), len(phrases)), every.flatten().cpu().numpy())

    probes = network.probes(sentences)
    best, best_videos, best_sentences = probes.new_zeros(0, len(phrases)), probes.new_zeros(0, len(phrases)).long(), []
    for start, videos in batches():
        rough = network.rough_scores(videos, probes)
        best_sentences.append(rough.topk(shortlist).indices)
        numbers = torch.arange(start, start + len(rough), device=rough.device)[:, None].expand_as(rough)
        best, kept = torch.cat([best, rough]).topk(min(shortlist, len(best) + len(rough)), dim=0)
        best_videos = torch.cat([best_videos, numbers]).gather(0, kept)
    by_sentence = best_videos.cpu().numpy() * len(phrases) + np.arange(len(phrases))
    by_video = np.arange(len(clips))[:, None] * len(phrases) + torch.cat(best_sentences).cpu().numpy()
    video, sentence = np.divmod(np.union1d(by_sentence, by_video), len(phrases))

    wanted = np.split(sentence, np.flatnonzero(np.diff(video)) + 1)
    scores = [
        network.interaction.all_pairs(videos.take(slice(n, n + 1)), sentences.take(torch.tensor(wanted[start + n])))[0]
        for start, videos in batches()
        for n in range(len(videos.mask))
    ]
    return Scored(video, sentence, torch.cat(scores).cpu().numpy())


def choose_pairs(
    scored: Scored, rule: Literal["mutual", "text", "video"], per_video: int, share: float, per_sentence: int = 1
) -> np.ndarray:
    """Indices into `scored`.

    Rule `video` keeps each sentence's best `per_sentence` videos, `text` each video's best `per_video` sentences,
    and `mutual` the pairs that are both.
    Of those, the `share` that lead their sentence's next video by most are kept.
    """
    among_videos, among_sentences = _ranks(scored.sentence, scored.score), _ranks(scored.video, scored.score)
    kept = np.flatnonzero(
        ((among_videos < per_sentence) | (rule == "text")) & ((among_sentences < per_video) | (rule == "video"))
    )
    runner_up = np.full(scored.sentence.max() + 1, scored.score.min(initial=0))
    runner_up[scored.sentence[among_videos == per_sentence]] = scored.score[among_videos == per_sentence]
    lead = scored.score[kept] - runner_up[scored.sentence[kept]]
    return kept[np.argsort(-lead, kind="stable")[: int(np.ceil(share * len(kept)))]]


def _ranks(group: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Each entry's place in its group, from 0 for the best."""
    order = np.lexsort((-score, group))
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    return ranks
