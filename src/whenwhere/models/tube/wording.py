"""What an English sentence asks of a track, beyond its noun phrases. Rule-based; ours."""

import re
from typing import NamedTuple

from whenwhere.models.tube.subject import is_colour, names_person, parse

_QUANTIFIER = re.compile(r"^(?:(?:find|show me|show|track|count) )?(?:all|every|both|any)(?: of)? ")
_ARTICLE = re.compile(r"^(?:an?|the|some) ")
_COLOURS = ("black", "white", "red", "green", "blue", "yellow")
_ATTRIBUTE = re.compile(r"and|big|large|small|little|tiny|tall|short|old|young|dark|light|silver|\w{3,}(?:ing|ed)")
_MORE_PEOPLE = re.compile(
    r"(?:\w*(?:wo)?m[ae]n|archer|batter|biker|boxer|chef|climber|goalie|goalkeeper|golfer|human|jogger|nurse|officer|"
    r"passenger|pitcher|shopper|skier|snowboarder|speaker|teacher|visitor|walker)s?"
)
_BRIEF = re.compile(
    r"\b(?<!\ba )(?<!\ban )(?<!\bthe )(?:bites|blinks|bows|catches|coughs|dives|drops|dunks|flips|grabs|heads the|hits|"
    r"hops|jumps|kicks|leaps|lunges|nods|pecks|pitches|pounces|punches|serves|shoots|shrugs|slams|slaps|smashes|sneezes|"
    r"somersaults|spikes|strikes|stumbles|swings|tackles|throws|tosses|trips|vaults|volleys)\b"
)
"""Verbs of an act that is over in a second or two. Their -ing forms may mean a repeated one, and are left out."""
_HEADING = re.compile(r"\b(?:to|towards?) the (left|right)\b(?! of)|\w(?:s|ing|ed) (left|right)(?:wards?)?\b(?! \w)")
_SIDE = re.compile(r"\b(?:on|at|in) the (?:far )?(left|right)\b(?! of| hand| arm| leg| foot)|^(?:the )?(left|right)")


class Wording(NamedTuple):
    sentence: str
    """Without an opening "all" or "every"."""
    subject: str
    """Such as "red car". Empty when the sentence asks what the subject is."""
    kind: str
    """What is tracked: "car", or "person" for any person."""
    is_brief: bool
    side: int
    """−1 for "on the left", 1 for "on the right", otherwise 0."""
    heading: int
    """The same for "walks to the left"."""

    @property
    def is_bare(self) -> bool:
        """Whether it names a kind and says nothing more, as "all the people" does."""
        return (
            len(re.findall(r"\w+", _ARTICLE.sub("", self.sentence)))
            == len(self.subject.split())
            == len(self.kind.split())
        )


def in_other_colours(text: str) -> list[str]:
    """The text with each other colour in place of its own, if it names just one."""
    words = text.split()
    if len(own := list(filter(is_colour, words))) != 1:
        return []
    return [" ".join(colour if word in own else word for word in words) for colour in _COLOURS if colour not in own]


def read_wording(sentence: str) -> Wording:
    sentence = _QUANTIFIER.sub("", sentence.lower())
    subject = parse(sentence).subject
    words = [_singular(word) for word in subject.split()]
    nouns = [word for word in words[:-1] if not (is_colour(word) or _ATTRIBUTE.fullmatch(word))] + words[-1:]
    people = [word for word in nouns if names_person(word) or _MORE_PEOPLE.fullmatch(word)]
    is_person = bool(people) and (people != ["baby"] or nouns[-1] == "baby")  # Not "baby elephant".
    kind = "person" if is_person else " ".join(word for word in nouns if not _SIDE.match(word))
    sides = (_direction(pattern.search(sentence)) for pattern in (_SIDE, _HEADING))
    return Wording(sentence, " ".join(words), kind, bool(_BRIEF.search(sentence)), *sides)


def _singular(word: str) -> str:
    irregular = {"people": "person", "men": "man", "women": "woman", "children": "child", "mice": "mouse"}
    return irregular.get(word) or re.sub(r"(?<=ch|sh|ss|.x)es$|(?<=bus)es$|(?<=\w[^sui'’])s$", "", word)


def _direction(match: re.Match[str] | None) -> int:
    return 0 if match is None else 1 if "right" in match.groups() else -1
