"""Fit the prior by maximum likelihood, on the training splits only.

    WHENWHERE_INT8=0 python -m benchmarks.accuracy.fit_prior OUT.json [SET]

With the name of a set, that set is left out. A step's log-odds are fitted for each encoder, and then a
span's logit. Spliced videos keep the span weights right for events of 2 s to 3 min.
"""

import sys
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from benchmarks.accuracy.spliced_videos import any_length, dull, long_videos, montages, plain
from benchmarks.evaluation_data import data_folder
from whenwhere.core.features import bank_statistics, unit
from whenwhere.core.spans import coverage, span_iou
from whenwhere.datasets.rows import read_rows
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.decoding import best_indices
from whenwhere.models.moment.prior import shipped_prior
from whenwhere.models.moment.terms import QUERY_TERMS, VIDEO_TERMS
from whenwhere.models.tube.subject import parse
from whenwhere.pipeline.footage import Footage
from whenwhere.pipeline.moments import MomentFinder, Options
from whenwhere.pipeline.question import Question
from whenwhere.pipeline.second_stage import RERANKER
from whenwhere.store.video_features import encode_frames

FIRST = "clip-b32"
SPLITS = {
    "charades": {"charades/train": 1.0},
    "reels": {"reels/train": 0.8},
    "actions": {"actions/day-train": 0.4, "actions/day-train-events": 0.4, "actions/pairs-train": 0.05},
    "swings": {"swings/train": 0.15},
    "basketball": {"basketball/court-train": 0.04, "basketball/broadcast-train": 0.04},
}
"""Each file's share of the loss."""
SPLICED = {"any length": 0.25, "long": 0.15, "plain": 0.3, "dull": 0.4, "montage": 0.1, "dull montage": 0.1}
STEP_TERMS = ["similarity", "level", "deviation", "bias"]
BEST_STEP, NEGATIVES = 0.6, 4
"""A clip's score takes this share from its best step. Odds are for one true clip among so many others."""
SIZE, RARITY = 0.3, -1.0
"""Set by hand, so that about 80% of true sentences and few absent things are found in a library of training reels."""
CONTEXTS, KEPT = ["edited", "montage", "brief"], 500
RANDOM = np.random.default_rng(0)


@cache
def rows_of(name):
    return read_rows(data_folder() / f"{name}.jsonl", labelled=True)


def minimise(loss, start, steps=60):
    weights = torch.tensor(start, dtype=torch.float32, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=steps, line_search_fn="strong_wolfe")

    def step():
        optimiser.zero_grad()
        (value := loss(weights)).backward()
        return value

    optimiser.step(step)
    return weights.detach().numpy().astype(float)


def named(names, weights):
    return {name: round(float(weight), 2) for name, weight in zip(names, weights, strict=True)}


@cache
def frames(path, encoder):
    features = MomentFinder(FIRST).features(path, None)
    vectors = (
        features.vectors if encoder == FIRST else encode_frames(path, load_encoder(encoder), None, features.middles)
    )
    return unit(vectors), features.edges


def retrieval_sets(files):
    """(rows, sentences, [Q, N] truth) for finding a sentence's clip among a set's. -1 marks a pair of unknown truth.

    The reels' rarer nouns stand for the short queries that people type.
    """
    for name in files:
        rows = rows_of(name)
        if name.startswith("actions/day"):
            events = np.array([row.query for row in rows_of("actions/day-train-events")])
            yield rows, [row.query for row in rows], 2 * np.eye(len(rows)) - (events[:, None] == events)
        elif name.startswith("reels"):
            yield rows, [row.query for row in rows], np.eye(len(rows))
            counts = Counter(word for row in rows for word in set(row.query.split()))
            things = [
                (n, thing) for n, row in enumerate(rows) for p in [parse(row.query)] for thing in (p.subject, *p.others)
            ]
            things = [(n, t) for n, t in things if 0 < len(t.split()) < 3 and counts[t.split()[-1]] <= 12][::2]
            truth = [[2 * (n == own) - (t.split()[-1] in row.query) for n, row in enumerate(rows)] for own, t in things]
            yield rows, [f"a {thing}" for _, thing in things], np.clip(truth, -1, 1)


def clip_terms(rows, sentences, model):
    """[Q, N, K], the step terms pooled over each row's clip."""
    clips = [
        v[(c := coverage(edges, row.windows)) >= c.max() / 2]
        for row in rows
        for v, edges in [frames(row.path, model.encoder)]
    ]
    vectors, starts = np.concatenate(clips), np.cumsum([0, *map(len, clips)])
    statistics, pooled = bank_statistics(vectors, model.bank), []
    for sentence in sentences:
        terms = model.encode_text(sentence).step_terms(vectors.dot, *statistics)
        steps = np.column_stack([np.broadcast_to(terms[name](), len(vectors)) for name in STEP_TERMS])
        best = np.lexsort((steps[:, 0], np.repeat(np.arange(len(clips)), np.diff(starts))))[starts[1:] - 1]
        pooled.append(
            BEST_STEP * steps[best] + (1 - BEST_STEP) * np.add.reduceat(steps, starts[:-1]) / np.diff(starts)[:, None]
        )
    return np.float32(pooled)


def logistic(tables, truths):
    """Each set counts equally. The last term is the bias."""
    terms = np.concatenate([table[truth >= 0] for table, truth in zip(tables, truths, strict=True)])
    shares = np.concatenate([np.full((truth >= 0).sum(), 1 / len(truth)) for truth in truths])
    truth, mean, scale = np.concatenate([truth[truth >= 0] for truth in truths]), terms.mean(axis=0), terms.std(axis=0)
    mean[-1], scale[-1] = 0, 1
    x, y, w = (torch.tensor(array, dtype=torch.float32) for array in ((terms - mean) / scale, truth, shares))
    weights = (
        minimise(lambda own: binary_cross_entropy_with_logits(x @ own, y, w, reduction="sum"), np.zeros(len(mean)))
        / scale
    )
    weights[-1] += np.log(shares @ (1 - truth) / (shares @ truth) / NEGATIVES) - mean @ weights
    return weights


def fit_steps(prior, files):
    sets = list(retrieval_sets(files))
    truths, weights, odds = [truth for *_, truth in sets], {}, []
    for encoder in (FIRST, RERANKER):
        tables = [clip_terms(rows, sentences, CorrectedPrior(encoder, prior)) for rows, sentences, _ in sets]
        weights[encoder] = logistic(tables, truths)
        odds.append([table @ weights[encoder] for table in tables])
    fused = logistic(
        [np.stack([first, second, first * 0 + 1], -1) for first, second in zip(*odds, strict=True)], truths
    )
    weights = {name: named(STEP_TERMS, own) for name, own in weights.items()}
    weights[FIRST]["rarity"] = RARITY
    return prior.model_copy(
        update={
            "step_weights": {"": prior.step_weights[""]} | weights,
            "rerank_weights": {FIRST: named(["first", "second", "bias"], fused)},
        }
    )


def examples(prior, files):
    """By set: (scorer, true windows). Every third row of real video has no second stage, as with `--fast`."""
    model = CorrectedPrior(FIRST, prior.model_copy(update={"fixed_cameras": False}))
    finders = [MomentFinder(FIRST, model, Options(fast=fast)) for fast in (True, False, False)]

    def scorer(number, footage, sentence):
        return finders[number % 3].examine([footage], Question([model.encode_text(sentence)])).scorers(0)[0]

    sets, clips, edited = {}, [], []
    for name in files:
        sets[name] = []
        for number, row in enumerate(rows := sorted(rows_of(name), key=lambda row: row.path)):
            footage = finders[0].footage(row.path, row.duration, None, None)
            windows = [w for other in rows if (other.path, other.query) == (row.path, row.query) for w in other.windows]
            sets[name].append((scorer(number, footage, row.query), windows))
            clips += [(footage.features, row.query, row.windows[0])] * name.startswith("reels")
            edited += [(footage.features, row.query, row.windows[0])] * name.startswith(("reels", "actions/day"))
    spliced = {"plain": plain(), "dull": dull(edited[::3])}
    if clips:
        spliced |= {"any length": any_length(clips), "long": long_videos(clips), "montage": montages(clips)}
        spliced["dull montage"] = dull(list(montages(clips)))
    for name, rows in spliced.items():
        sets[name] = [(scorer(0, Footage(Path(), features, False), text), [span]) for features, text, span in rows]
    return sets


def span_table(scorer, windows):
    """Candidates' IoUs, multiplicities and terms. The likeliest and the truest are kept, and the rest are sampled."""
    ious = span_iou(scorer.video.seconds()[:, None], windows).max(axis=1)
    kept = np.union1d(best_indices(scorer.scores.logits, KEPT // 2), best_indices(ious, 50))
    rest, stands_for = np.setdiff1d(np.arange(len(ious)), kept), np.ones(len(ious))
    sampled = RANDOM.permutation(rest)[: KEPT - len(kept)]
    stands_for[sampled] = len(rest) / max(1, len(sampled))
    kept = np.union1d(kept, sampled)
    return np.pad(
        np.column_stack([ious[kept], stands_for[kept], scorer.scores.terms(kept)]), [(0, KEPT - len(kept)), (0, 0)]
    )


def fit_spans(prior, sets, shares):
    """Each example's weights are the common ones, plus each context's in proportion."""
    tables = {name: torch.tensor(np.float32([span_table(*example) for example in own])) for name, own in sets.items()}
    mixes = {
        name: torch.tensor([[1, *map(s.video.contexts.get, CONTEXTS)] for s, _ in own]) for name, own in sets.items()
    }
    counts = {name: table[..., 1].log().clamp(min=-1e4) for name, table in tables.items()}
    truths = {name: (25 * table[..., 0] + counts[name]).softmax(1) for name, table in tables.items()}

    def loss(weights):
        total = 2e-3 * weights.square().sum()
        for name, table in tables.items():
            logits = (table[..., 2:] @ (mixes[name].float() @ weights)[..., None])[..., 0]
            total = total + shares[name] * cross_entropy(logits + counts[name], truths[name])
        return total

    start = np.pad([[*prior.span_weights.values()]], [(0, len(CONTEXTS)), (0, 0)])
    common, *added = (named(prior.span_weights, row) for row in minimise(loss, start, 150))
    fitted = {"span_weights": common, "context_weights": dict(zip(CONTEXTS, added, strict=True))}
    direction = round(common["direction"] + added[0]["direction"], 2)
    score = {"mean": 1 - BEST_STEP, "best": BEST_STEP, "direction": direction, "size": SIZE}
    return prior.model_copy(update=fitted | {"score_weights": score})


def fit(without=None):
    shares = {file: share for name, files in SPLITS.items() if name != without for file, share in files.items()}
    start = dict.fromkeys(QUERY_TERMS | VIDEO_TERMS, 0.0) | shipped_prior().span_weights
    prior = fit_steps(shipped_prior().model_copy(update={"span_weights": start, "fixed_cameras": True}), shares)
    return fit_spans(prior, examples(prior, shares), shares | SPLICED)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(fit(*sys.argv[2:]).model_dump_json(indent=2) + "\n")
