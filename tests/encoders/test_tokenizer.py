from importlib.resources import files

from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from whenwhere.encoders.tokenizer import load_tokenizer, save_tokenizer


def test_a_tokenizer_restricted_to_a_text_gives_the_ids_of_the_whole(tmp_path):
    source = files("whenwhere.encoders").joinpath("dual.py").read_text("utf-8")
    whole = Tokenizer(models.BPE(unk_token="<unk>", byte_fallback=True))  # With SigLIP 2's pipeline.
    whole.normalizer = normalizers.Replace(" ", "▁")
    whole.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    special = ["<unk>", "<eos>", *(f"<0x{byte:02X}>" for byte in range(256))]
    whole.train_from_iterator(source.splitlines(), trainers.BpeTrainer(vocab_size=900, special_tokens=special))
    whole.encode_special_tokens = True
    save_tokenizer(whole, tmp_path)
    tokenizer_for = load_tokenizer(tmp_path)
    assert tokenizer_for("a cat").get_vocab_size() < 300

    @given(st.lists(st.sampled_from([*source.split(), "<eos>", " ", "\0"]) | st.text(max_size=3)).map(" ".join))
    def agree(text):
        assert tokenizer_for(text).encode(text).ids == whole.encode(text).ids

    agree()
