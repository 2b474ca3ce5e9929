"""What an English sentence's words imply: its opposite in time, and whether it asks only that something be there."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

from whenwhere.models.tube.subject import parse

_BYTE_TOKENS, _USUAL_RANK, _RARITY = 500, 11_000, (-1.5, 0.7)
"""After its single bytes, CLIP's vocabulary is in order of frequency. The limits keep one odd word from deciding."""
_OPPOSITES = [
    ("sit(s|ting)? down|sat down|takes? a seat", "stands up"),
    ("(stand(s|ing)?|stood|get(s|ting)?|got) up|ris(es|ing)", "sits down"),
    ("(fall(s|ing)?|fell|l(ies|ying|ays|aying))( down| over)|falls|collaps(es|ing)", "gets up"),
    ("open(s|ing|ed)|(?<=person )open", "closes"),
    ("clos(es|ing|ed)|shut(s|ting)?|(?<=person )close", "opens"),
    ("pick(s|ing|ed)?( \\w+)? up|lift(s|ing)", "puts down"),
    ("(put|set)(s|ting)?( \\w+)? down|drop(s|ping)", "picks up"),
    ("put(s|ting)? on", "takes off"),
    ("(tak(e|es|ing)|took) off", "puts on"),
    ("(turn|switch)(s|es|ing|ed)? on", "turns off"),
    ("(turn|switch)(s|es|ing|ed)? off", "turns on"),
    ("enter(s|ing|ed)?|arriv(es|ing)|(com(es|ing)|walk(s|ing)) in(to)?", "leaves"),
    ("(?<!the )leav(es|ing)|exit(s|ing)|(go(es|ing)|walk(s|ing)) out( of)?", "enters"),
    ("rais(es|ing)", "lowers"),
    ("lower(s|ing)", "raises"),
]
_PRESENCE = re.compile(
    r"(?:(?:who|that|is|are|was|be|can|seen|visible|present|there|here|in|into|on|at|of|by|past|through|across|along|up|"
    r"down|a|an|the|view|sight|frame|scene|picture|shot|camera|room|road|street|hall|corridor|area|enter\w*|appear\w*|"
    r"arriv\w+|visit\w*|pass\w*|com(?:es?|ing)|go(?:es|ing)?|mov(?:es?|ing)|walk(?:s|ing)? (?=in|by|past|through)|"
    r"driv(?:es?|ing)|shows?)\b *)*"
)


def opposite(sentence: str) -> str | None:
    """The sentence with its verb reversed in time, as "stands up" is of "sits down". None if it has no such verb."""
    for pattern, reverse in _OPPOSITES:
        reversed_sentence, count = re.subn(rf"\b(?:{pattern})\b", reverse, sentence.lower(), count=1)
        if count:
            return reversed_sentence
    return None


def rarity(token_ids: list[int]) -> float:
    """The log frequency rank of a sentence's rarest token in CLIP's vocabulary, less that of a usual caption's.

    A contrastive similarity estimates log p(text | image) / p(text), so a common phrase such as "a man" cannot score
    high even when it is true, and a rare one scores high more easily. By Zipf's law, log rank stands for −log p(text).
    """
    rank = max([1, *(token - _BYTE_TOKENS for token in token_ids)])
    return min(max(math.log(rank / _USUAL_RANK), _RARITY[0]), _RARITY[1])


def subject_and_predicate(sentence: str) -> tuple[str, str]:
    """The first noun phrase, without its article, and the words after it."""
    if not re.search(r"\w", sentence):
        return "", ""
    subject, lowered = parse(sentence).subject, sentence.lower()
    _, found, rest = lowered.partition(subject or lowered)
    return subject, (rest if found else lowered.partition(" ")[2]).strip(" .!?")  # Not found: it was a pronoun.


def actors(sentences: Sequence[str]) -> list[str | None]:
    """The subject of each sentence that names an action. A subject's actions are taken to exclude each other."""
    return [None if asks_presence(rest) else subject for subject, rest in map(subject_and_predicate, sentences)]


@lru_cache(maxsize=4096)
def lemmas(sentence: str) -> tuple[str, ...]:
    """Crude stems, without articles, and with any person who acts as "person": "a man sits" is "someone is sitting"."""
    subject, predicate = subject_and_predicate(sentence)
    is_anyone = subject and predicate and " " not in subject and parse(sentence).is_person
    words = re.findall(r"\w+", f"person {predicate}" if is_anyone else sentence.lower())
    stems = (re.sub(r"(ing|es|s|e)$", "", word) for word in words if word not in ("a", "an", "the", "is", "are"))
    return tuple(re.sub(r"(.)\1$", r"\1", stem) for stem in stems)


def is_thing(sentence: str) -> bool:
    """Whether it is a short noun phrase, such as "a cup of coffee", with no action that starts or ends."""
    predicate = subject_and_predicate(sentence)[1]
    return re.fullmatch(r"((of|on|in|with|at|under|near)( (?!is\b|\w+ing\b)\w+){1,3})?", predicate) is not None


def asks_presence(predicate: str) -> bool:
    """Whether the words after a sentence's subject say no more than that it is in view, as "drives past" does."""
    return _PRESENCE.fullmatch(" ".join(re.findall(r"\w+", predicate.lower()))) is not None
