"""An English sentence's subject, and the other things that it names. A small rule-based parser; ours."""

import re
from typing import NamedTuple


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SINGULAR = _words("a an one another each this that")
_DETERMINERS = _SINGULAR | _words("the some these those two three four five several many his her its their my your our")
_LINKS = _words(
    "who whom whose which what where when while as and or but then about above across after against along among "
    "around at away before behind below beneath beside between by down during from in inside into near next of off "
    "on onto out outside over past through to toward towards under up with without is are was were be been has have "
    "had does do did can will not also just it him them himself herself itself there"
)
_VERBS = _words(
    "bite blow carry catch chase climb come cross dance drive eat enter fall fight fly get give go grab hit hold hug "
    "jump kick kiss lean leave lie lift look move play pull push put ride run shoot sing sit sleep speak stand swim "
    "take talk throw touch turn walk watch wave wear ate came caught drove fell flew gave got held ran rode sat "
    "shot spoke stood threw took went wore"
)
_NOUNS_IN_ING = _words(
    "building ceiling clothing duckling king morning painting ring sibling spring string swing thing wing"
)
_PEOPLE = _words(
    "adult athlete baby boy child children customer cyclist dancer driver gentleman girl guy kid lady man men "
    "pedestrian people person player referee rider runner singer skater soldier student surfer swimmer teenager "
    "toddler woman women worker"
)
_PRONOUNS = dict.fromkeys(_words("who whom someone somebody they i we you"), "person") | {"he": "man", "she": "woman"}
_OPENING = re.compile(
    r"^(?:(?:please )?(?:find|show me|show|track|locate|follow|where is|where are|there is|there are|there's|which)\b"
    r"|(?:an? |the )?(?:video|clip|shot|view|close-up) of\b"
    r"|(?:in|on|at|after|before|when|while|as|during|behind|near|then|suddenly)\b[^,]*,) *"
)


class Parts(NamedTuple):
    subject: str
    """Such as "tall player". Empty when the sentence asks what the subject is."""
    is_person: bool
    others: tuple[str, ...]
    """Such as ("basketball",)."""


def parse(sentence: str) -> Parts:
    """The subject is the first noun phrase: the player in "the player who shoots the basketball"."""
    tokens = re.findall(r"[\w'’-]+|[,.;]", _OPENING.sub("", sentence.lower()))
    phrases = _noun_phrases(tokens)
    if tokens and tokens[0] in _PRONOUNS:
        return Parts(_PRONOUNS[tokens[0]], True, tuple(p for p in phrases if p != tokens[0]))
    if not phrases or (tokens[0] == "what" and tokens[1:2] != phrases[0].split()[:1]):
        return Parts("", False, tuple(phrases))
    return Parts(phrases[0], names_person(phrases[0].split()[-1]), tuple(phrases[1:]))


def names_person(noun: str) -> bool:
    return noun in _PEOPLE or noun.removesuffix("s") in _PEOPLE


def _noun_phrases(tokens: list[str]) -> list[str]:
    phrases: list[list[str]] = [[]]
    before = ""
    for token, after in zip(tokens, [*tokens[1:], "."], strict=True):
        stops = token in _LINKS or token in _DETERMINERS or token in ",.;"
        stops |= token in ("left", "right", "upwards", "downwards") and before not in _DETERMINERS
        if token == "and" and phrases[-1] and is_colour(before) and is_colour(after):
            phrases[-1].append(token)
        elif stops or _is_verb(token, before, after, bool(phrases[-1]), len(phrases) == 1):
            phrases += [[]] if any(phrases) else []
        else:
            phrases[-1].append(token)
        before = token
    return [" ".join(phrase) for phrase in phrases if phrase]


def is_colour(word: str) -> bool:
    return word in _words("black blue brown gray green grey orange pink purple red white yellow")


def _is_verb(word: str, before: str, after: str, follows_noun: bool, first: bool) -> bool:
    """Told by its ending and its place. `first` says that the first noun phrase has not ended yet."""
    if not before or before in _DETERMINERS - {"that"}:
        return False
    if is_colour(before):
        return not first and word.endswith("s") and word[:-1] in _VERBS
    if word.endswith("ing"):
        return word not in _NOUNS_IN_ING and not (first and after in _PEOPLE and before not in _PEOPLE and follows_noun)
    if before in ("who", "which", "that", "he", "she") or word in _VERBS or word.removesuffix("s") in _VERBS:
        return True
    inflected = re.fullmatch(r"\w{2,}[^su'’]s|\w{3,}ed", word) is not None and word.removesuffix("s") not in _PEOPLE
    return inflected and (
        before in _PEOPLE or after in _DETERMINERS or (follows_noun and first and after not in _VERBS)
    )
