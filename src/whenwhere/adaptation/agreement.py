"""How good a model is on the target, as far as that can be told with no labels. This is ours.

**Moments.** A video holds its own sentence's moment, and mostly not other sentences'. So a model that knows the
domain finds a span that stands out more for the video's own sentence than for rival sentences. Scores are centred
within each video, so recognising the scene earns nothing, and scaled by their spread, so nor does confidence.
A network is asked the same of its pair score, since its corrections are trained only on sentences that are there.

**Tubes.** A model that has lost its way in a new domain boxes things that the frozen detector finds unlikely.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whenwhere.encoders.glove import split_words
from whenwhere.training.moment_correction_task import CorrectionTask
from whenwhere.training.moment_examples import MomentExample
from whenwhere.training.moment_task import MomentTask

RIVALS = 5


def with_rivals(examples: Sequence[MomentExample]) -> list[MomentExample]:
    """Each example, followed by the same clip with `RIVALS` sentences of the other clips."""
    random, asked = np.random.default_rng(0), []
    for example in examples:
        words = split_words(example.phrase.text)
        others = (examples[n] for n in random.permutation(len(examples))[: 20 * RIVALS])
        rivals = [o.phrase for o in others if o.clip is not example.clip and split_words(o.phrase.text) != words]
        rivals = (RIVALS * (rivals or [example.phrase]))[:RIVALS]
        asked += [example, *(replace(example, phrase=phrase) for phrase in rivals)]
    return asked


def matches(task: CorrectionTask, asked: Sequence[MomentExample]) -> np.ndarray:
    """[N, 1 + RIVALS], the log-evidence that each sentence of `with_rivals` has a moment in its clip."""
    evidence = []
    for reading, added in task.corrected(asked):
        shape = reading.video_logits
        usual = np.exp(shape - _log_sum_exp(shape)) @ added
        evidence.append(_log_sum_exp(reading.candidates.logits + added - usual))
    return np.reshape(evidence, (-1, 1 + RIVALS))


def pair_scores(task: MomentTask, asked: Sequence[MomentExample]) -> np.ndarray:
    """The same by the network's own score for a pair (Eq. 8)."""
    scores = []
    for start in range(0, len(asked), 64):
        videos, sentences = task.forward(asked[start : start + 64])
        scores += task.network.interaction(videos.pooled(task.settings.pair_steps), sentences).pair_score().tolist()
    return np.reshape(scores, (-1, 1 + RIVALS))


def standing(evidence: np.ndarray) -> np.ndarray:
    """[N], how far the first of each row's `matches` stands above the others, in deviations of those others."""
    centred = evidence - evidence.mean(axis=1, keepdims=True)
    return centred[:, 0] / np.sqrt(np.square(centred[:, 1:]).mean() + 1e-9)


def _log_sum_exp(logits: np.ndarray) -> float:
    return float(np.log(np.exp(logits - logits.max()).sum()) + logits.max())
