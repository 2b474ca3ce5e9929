"""Label-free scores of a moment model, for model selection. These are ours.

A video holds its own sentence's moment, and mostly not those of negative sentences, which are other videos'. So a
model that knows the domain gives its own sentence a larger margin over them. Evidence is centred within each video,
so recognising the scene earns nothing, and divided by its deviation, so nor does confidence.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whenwhere.core.features import log_sum_exp
from whenwhere.encoders.glove import split_words
from whenwhere.training.moment_correction_task import CorrectionTask
from whenwhere.training.moment_examples import MomentExample
from whenwhere.training.moment_task import MomentTask

NEGATIVES = 5  # Enough for a deviation. Each costs a pass of the model.


def with_negatives(examples: Sequence[MomentExample]) -> list[MomentExample]:
    """Each example, followed by the same clip with `NEGATIVES` sentences of the other clips."""
    random, asked = np.random.default_rng(0), []
    for example in examples:
        words = split_words(example.phrase.text)
        others = (examples[n] for n in random.permutation(len(examples))[: 20 * NEGATIVES])
        negatives = [o.phrase for o in others if o.clip is not example.clip and split_words(o.phrase.text) != words]
        negatives = (NEGATIVES * (negatives or [example.phrase]))[:NEGATIVES]
        asked += [example, *(replace(example, phrase=phrase) for phrase in negatives)]
    return asked


def span_evidence(task: CorrectionTask, asked: Sequence[MomentExample]) -> np.ndarray:
    """[N, 1 + NEGATIVES], the log-evidence that each sentence of `with_negatives` has a moment in its clip."""
    evidence = []
    for reading, added in task.corrected(asked):
        shape = reading.video_logits
        usual = np.exp(shape - float(log_sum_exp(shape))) @ added
        evidence.append(float(log_sum_exp(reading.candidates.logits + added - usual)))
    return np.reshape(evidence, (-1, 1 + NEGATIVES))


def pair_evidence(task: MomentTask, asked: Sequence[MomentExample]) -> np.ndarray:
    """The same by the network's own score for a pair (Eq. 8)."""
    scores = []
    for start in range(0, len(asked), 64):
        videos, sentences = task.forward(asked[start : start + 64])
        scores += task.network.interaction(videos.pooled(task.settings.pair_steps), sentences).pair_score().tolist()
    return np.reshape(scores, (-1, 1 + NEGATIVES))


def margin(evidence: np.ndarray) -> np.ndarray:
    """[N], each row's first evidence less the row's mean, over the root mean square of the same for all negatives."""
    centred = evidence - evidence.mean(axis=1, keepdims=True)
    return centred[:, 0] / np.sqrt(np.square(centred[:, 1:]).mean() + 1e-9)
