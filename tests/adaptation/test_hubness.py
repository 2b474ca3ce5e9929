"""Free sentences, on features in which one shot of each video resembles them all."""

from itertools import product

import numpy as np
import pytest
from planted_features import load_rows, write_rows

import whenwhere
from whenwhere.core.features import unit
from whenwhere.encoders.dual import load_encoder
from whenwhere.models.moment.bank import bank_vectors
from whenwhere.models.moment.hubness import Normaliser

ACTS = ["kicks a ball", "climbs stairs", "pours tea", "brushes hair", "swings a bat", "waves", "claps", "runs"]
SENTENCES = [
    f"a {who} in {colour} {act}" for who, colour, act in product(["man", "girl"], ["red", "black", "blue"], ACTS)
]


def write_hubs(folder, seed):
    encoder, random = load_encoder("clip-b32"), np.random.default_rng(seed)
    looks = unit(np.stack([text.vector for text in encoder.encode_texts(SENTENCES)]) - bank_vectors(encoder).mean(0))
    folder.mkdir()
    (folder / "features.json").write_text('{"encoder": "clip-b32", "seconds_per_step": 1.0}')
    rows = []
    for video in range(30):
        chosen = random.permutation(8)[:4] + 8 * random.integers(6, size=4)
        shots = 0.1 * looks[chosen] + 0.3 * unit(random.normal(size=(4, 512))) + unit(np.ones(512))
        shots[random.integers(4)] += random.uniform(0, 0.5) * unit(looks.mean(axis=0))
        np.save(folder / f"{video}.npy", shots.repeat(5, axis=0).astype(np.float16))
        rows += [
            {"video": f"{video}.npy", "query": SENTENCES[own], "start": 5 * place, "end": 5 * place + 5}
            for place, own in enumerate(chosen)
        ]
    return write_rows(folder / "rows.jsonl", rows)


def test_the_targets_sentences_take_the_hubs_out_of_other_footage_and_leave_unlike_sentences(tmp_path):
    target, test = (write_hubs(tmp_path / str(seed), seed) for seed in range(2))
    model = whenwhere.adapt(target, tmp_path / "m")
    assert model.verdict.startswith("Kept the query bank of")
    assert whenwhere.evaluate(test, model=model).gains["untrained"]["mIoU"] > 5
    unlike = write_rows(test.with_name("unlike.jsonl"), [load_rows(test)[0] | {"query": "a rocket takes off"}])
    assert whenwhere.predict(unlike, model=model) == whenwhere.predict(unlike)


def test_sentences_that_are_not_of_their_videos_give_no_evidence(tmp_path):
    rows = load_rows(target := write_hubs(tmp_path / "target", 0))
    write_rows(target, [row | {"query": other["query"]} for row, other in zip(rows, rows[8:] + rows[:8], strict=True)])
    verdict = whenwhere.adapt(target, tmp_path / "m").verdict
    assert verdict.startswith("Kept the starting model") and "query bank" in verdict


def test_hubness_is_what_a_picture_adds_to_every_sentence_and_a_blank_one_gains_no_more_than_any_other():
    lift, random = np.linspace(-1, 1, 20), np.random.default_rng(0)
    odds = 3 * np.eye(20) + lift + random.normal(size=(20, 1))
    normaliser = Normaliser.fit(odds)
    assert normaliser.hubness(odds) == pytest.approx(lift, abs=0.03)
    assert normaliser.hubness(np.full((20, 1), -50)) == pytest.approx(-1, abs=0.03)
