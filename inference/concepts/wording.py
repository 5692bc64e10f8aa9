"""The normalised text by which spans group where no vocabulary has a name for what they say."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from inference.concepts.everyday import DRUG, KINDS, is_empty, is_modifier
from inference.concepts.linking import DENIED, Reading, Word
from inference.concepts.names import LONGEST_KEY
from inference.concepts.numbers import IN_WORDS

FILLER = r"(?:an?|the|of|in|on|to|for|with|and|or|either|both|by|at|from|were|was|total of)"
PEOPLE = r"(?:patients?|subjects|participants)(?: (?:with|who had|having|suffering from))?"
# "40 patients" starts with a count, but "5 fluorouracil" does not.
COUNTED = r"(?:patients|subjects|participants|volunteers|adults|children|women|men)"
COUNT = rf"(?:\d[\d,]*|{IN_WORDS})(?=.*\b{COUNTED}\b)"
LEAD = re.compile(rf"(?:(?:{FILLER}|{PEOPLE}|{COUNT}) )*")
TAIL = re.compile(rf"(?: (?:{FILLER}|patients|subjects|participants|groups?))+$")
BRACKETED = re.compile(r"\([^()]*\)?|\[[^\[\]]*\]?")
LAST_POSSESSIVE = re.compile(r"['’]s?$")
JOINTS = {"and", "or", "nor", "plus", "versus", "vs", "than", "compared", "with", "without", "who", "but"}
BREAK = re.compile(r"[,;:()\[\]+&]|(?<!\b[A-Z])\. ")
# More words than this are a clause, not a name.
LONGEST_GROUP = 6


def wording_of(text: str, definitions: Mapping[str, str] | None = None) -> str:
    """From "40 patients with Chronic Pain (CP)", "chronic pain". Spans group by its `key_of`."""
    text = text[: 2 * LONGEST_KEY]
    for one in (BRACKETED.sub(" ", text), text):
        if words := [word for word in (word.strip(".,;:()[]\"'“”") for word in one.split()) if word]:
            break
    known = definitions or {}
    wording = " ".join(known.get(word) or known.get(word.removesuffix("s"), word) for word in words).lower()
    return LAST_POSSESSIVE.sub("", TAIL.sub("", LEAD.sub("", wording, count=1)))[:LONGEST_KEY]


def whole_wording(reading: Reading, definitions: Mapping[str, str]) -> str:
    """A span that begins after its "without" gets it back, or it would group with its opposite."""
    is_denied = bool(reading.words) and reading.words[0].is_denied and reading.words[-1].is_denied
    return ("without " * is_denied + wording_of(reading.text, definitions))[:LONGEST_KEY]


def items_of(reading: Reading) -> list[list[Word]]:
    """The things that a span lists. No name is cut, although it may have an "and" or a comma."""
    items: list[list[Word]] = [[]]
    last = 0
    for word in reading.words:
        is_inside = any(name.start < word.start < name.end for name in reading.names)
        is_joint = word.text.lower() in JOINTS
        if not is_inside and (is_joint or BREAK.search(reading.text, last, word.start)):
            items.append([])
        if is_inside or not is_joint:
            items[-1].append(word)
        last = word.end
    return [item for item in items if item]


def groups_in(reading: Reading, element: str, definitions: Mapping[str, str]) -> list[str]:
    """What a span lists and the vocabulary lacks: "rofecoxib", from "rofecoxib or placebo"."""
    wordings = []
    for item in items_of(reading):
        for words in _treatments(reading, item) if element == "intervention" else _unnamed(reading, item):
            text = reading.text[words[0].start : words[-1].end]
            is_telling = any(
                not (word.is_denied or _says_nothing(word) or KINDS.issuperset(word.spelt_out))
                for word in words
            )
            if is_telling and len(words) <= LONGEST_GROUP and (DRUG.fullmatch(text) or not is_modifier(text)):
                wordings.append(wording_of(text, definitions))
    return list(dict.fromkeys(wordings))


def _unnamed(reading: Reading, item: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """Beside a name, other words only qualify it. Brackets hold counts, ages and abbreviations."""
    before = reading.text[: item[0].start]
    if before.count("(") <= before.count(")") and not any(map(reading.is_named, item)):
        yield item


def _treatments(reading: Reading, item: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """Without doses and routes, so that "oral rofecoxib 25 mg" counts as rofecoxib."""
    for is_named, run in groupby(item, reading.is_named):
        words = list(run)
        telling = [at for at, word in enumerate(words) if not _says_nothing(word)]
        if is_named or not telling:
            continue
        if drugs := [word for word in words if DRUG.fullmatch(" ".join(word.spelt_out))]:
            yield from ([drug] for drug in drugs)
            continue
        first, last = telling[0], telling[-1]
        # What stands just before a name describes it, as in "micronised progesterone".
        if words[last] is words[-1] is not item[-1] and reading.text[words[last].end] != "/":
            continue
        # The ends of "5-fluorouracil", "vitamin D" and "cognitive therapy" belong to the name.
        if first and reading.text[words[first - 1].end : words[first].start] == "-":
            first -= 1
        if words[last + 1 :] and _completes(words[first : last + 1], words[last + 1], reading.text):
            last += 1
        yield words[first : last + 1]


def _completes(words: Sequence[Word], after: Word, text: str) -> bool:
    if KINDS.issuperset(after.spelt_out):
        return len(words) > 1 or is_modifier(words[0].text)
    return (
        text[words[-1].end : after.start] == "-"
        if after.text.isdigit()
        else after.text.isupper() and len(after.text) == 1
    )


def _says_nothing(word: Word) -> bool:
    return all(
        (len(stem) == 1 and stem.isascii()) or is_empty(stem.removeprefix(DENIED)) for stem in word.spelt_out
    )
