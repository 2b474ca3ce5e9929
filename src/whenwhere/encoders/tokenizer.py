"""Saving and loading tokenizers, with a quick start for SigLIP 2's.

Its 256,000 tokens and 580,000 merges take seconds to load. Byte-pair encoding can only produce substrings of the text,
so a tokenizer cut down to those gives the same ids. They are looked up in SQLite for each sentence.
"""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from tokenizers import Tokenizer

_INDEX = "tokenizer.sqlite"
_SCHEMA = """
CREATE TABLE base (config TEXT, longest INTEGER);
CREATE TABLE tokens (token TEXT PRIMARY KEY, id INTEGER) WITHOUT ROWID;
CREATE TABLE merges (token TEXT, rank INTEGER, split INTEGER, PRIMARY KEY (token, rank)) WITHOUT ROWID;
"""
_AMONG = "WHERE token IN (SELECT value FROM json_each(?))"


def save_tokenizer(tokenizer: Tokenizer, folder: Path) -> None:
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    config = json.loads(tokenizer.to_str())
    model, steps = config["model"], [(config[step] or {}).get("type") for step in ("normalizer", "pre_tokenizer")]
    if not model.get("byte_fallback") or model["type"] != "BPE" or steps != ["Replace", "Split"]:
        return  # Other pipelines add marks to the text, so that tokens are not its substrings.
    vocabulary, merges = model["vocab"], model["merges"]
    always = {token["content"] for token in config["added_tokens"]} | {f"<0x{byte:02X}>" for byte in range(256)}
    model |= {"vocab": {token: vocabulary[token] for token in always & vocabulary.keys()}, "merges": []}
    with closing(sqlite3.connect(folder / _INDEX)) as index, index:
        index.executescript(_SCHEMA)
        index.execute("INSERT INTO base VALUES (?, ?)", (json.dumps(config), max(map(len, vocabulary))))
        index.executemany("INSERT INTO tokens VALUES (?, ?)", sorted(vocabulary.items()))
        rows = ((left + right, rank, len(left)) for rank, (left, right) in enumerate(merges))
        index.executemany("INSERT INTO merges VALUES (?, ?, ?)", sorted(rows))


def load_tokenizer(folder: Path) -> Callable[[str], Tokenizer]:
    """A function from a text to a tokenizer for that text."""
    if (folder / _INDEX).exists():
        return lambda text: _restricted_to(text, folder / _INDEX)
    whole = _literal(Tokenizer.from_file(str(folder / "tokenizer.json")))
    return lambda _: whole


def _restricted_to(text: str, file: Path) -> Tokenizer:
    with closing(sqlite3.connect(file)) as index:
        base, longest = index.execute("SELECT config, longest FROM base").fetchone()
        text, config = Tokenizer.from_str(base).normalizer.normalize_str(text), json.loads(base)
        substrings = [json.dumps(list({text[n : n + 1 + k] for n in range(len(text)) for k in range(longest)}))]
        config["model"]["vocab"] |= index.execute(f"SELECT token, id FROM tokens {_AMONG}", substrings)
        merges = index.execute(f"SELECT token, split FROM merges {_AMONG} ORDER BY rank", substrings)
        config["model"]["merges"] = [[token[:split], token[split:]] for token, split in merges]
    return _literal(Tokenizer.from_str(json.dumps(config)))


def _literal(tokenizer: Tokenizer) -> Tokenizer:
    tokenizer.encode_special_tokens = True  # "<|endoftext|>" in a sentence stays text.
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
