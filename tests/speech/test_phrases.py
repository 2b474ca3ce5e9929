import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from tiny_encoders import TOWER
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from whenwhere.core.transcript import Transcript
from whenwhere.encoders.sentences import load_sentence_encoder
from whenwhere.pipeline.phrases import _edit_distances
from whenwhere.pipeline.speech import said_in_video, split_quoted
from whenwhere.video.subtitles import Cue, timed_words

LINES = [
    "We concatenate 25 files at the café.",
    "The ferry to the island leaves at noon.",
    "Feed the cat.",
    "明天我们去北京。",
    "So, the ferry to the mainland leaves at night.",
]
TRANSCRIPT = Transcript(timed_words([Cue(10 * n, 10 * n + 4, line) for n, line in enumerate(LINES)]), "")


@pytest.mark.parametrize(
    ("phrase", "texts"),
    [
        ("CAT", ["cat."]),
        ("car", []),
        ("twenty-five files at the cafe", ["25 files at the café."]),
        ("main land", ["mainland"]),
        ("去北京", ["去北京。"]),
        ("the ferry to an island goes at noon", [LINES[1]]),
        ("ferry to the mainland", ["ferry to the mainland", "ferry to the island"]),
        ("the train to the city is late", []),
    ],
)
def test_phrases_match_whole_words_despite_a_few_wrong_ones(phrase, texts):
    moments = said_in_video("a.mp4", TRANSCRIPT, phrase, 5, 0.5)
    assert [moment.text for moment in moments] == texts
    assert {moment.start for moment in moments} <= {word.start for word in TRANSCRIPT.words}
    assert {moment.end for moment in moments} <= {word.end for word in TRANSCRIPT.words}


@given(st.text("ab", min_size=1, max_size=5), st.lists(st.text("ab", min_size=1, max_size=3), min_size=1, max_size=5))
def test_edit_distances_agree_with_the_definition(phrase, words):
    def distance(a, b):
        if not a or not b:
            return len(a + b)
        return min(distance(a[1:], b[1:]) + (a[0] != b[0]), distance(a[1:], b) + 1, distance(a, b[1:]) + 1)

    codes = [np.frombuffer(text.encode(), np.uint8) for text in (phrase, "".join(words))]
    edits, firsts = _edit_distances(*codes, np.cumsum([0, *map(len, words)]))
    for last, (count, first) in enumerate(zip(edits, firsts, strict=True), 1):
        assert count == distance(phrase, "".join(words[first:last]))
        assert count == min(distance(phrase, "".join(words[n:last])) for n in range(last + 1))


def test_meaning_is_matched_by_the_sentence_encoder(tmp_path, monkeypatch):
    words = ["?", "feed", "the", "cat", "nourish", "kitten"]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "?"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    torch.manual_seed(0)
    model = transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **TOWER)).eval().requires_grad_(False)
    table = model.embeddings.word_embeddings.weight.normal_()
    table[4:] = table[[1, 3]]  # Synonyms.
    model.save_pretrained(tmp_path)
    assert not said_in_video("", TRANSCRIPT, "nourish the kitten", 1, 0.5)
    monkeypatch.setenv("WHENWHERE_SENTENCE_ENCODER", str(tmp_path))
    assert [moment.text for moment in said_in_video("", TRANSCRIPT, "nourish the kitten", 1, 0.5)] == [LINES[2]]
    expected = torch.nn.functional.normalize(model(torch.tensor([[1, 3]])).last_hidden_state.mean(1))[0].numpy()
    assert load_sentence_encoder().encode(["the " * 16, "feed cat"])[1] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("sentence", "parts"),
    [
        ('a woman on a boat says: "we made it"', ("a woman on a boat", "we made it")),
        ("„guten Tag“ at a door", ("at a door", "guten Tag")),
        ("she says “hello”.", ("", "hello")),
        ('a dog\'s 12" bone by a 5" bowl', ('a dog\'s 12" bone by a 5" bowl', "")),
    ],
)
def test_quoted_words_are_told_from_the_picture(sentence, parts):
    assert split_quoted(sentence) == parts
