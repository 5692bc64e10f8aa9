"""Names span groups, which stand in for concepts where the vocabulary has no name for what spans say.

A span's wording is its text in lower case, without counts, brackets and filler words. Spans whose wordings
have the same key form a span group.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from inference.concepts.lexicon import LONGEST_KEY
from inference.concepts.linking import NEGATED, AnalysedPhrase, Word
from inference.concepts.word_lists import DRUG, HEAD_NOUNS, IN_WORDS, is_modifier, is_stop_word

FILLER = r"(?:an?|the|of|in|on|to|for|with|and|or|either|both|by|at|from|were|was|total of)"
PEOPLE = r"(?:patients?|subjects|participants)(?: (?:with|who had|having|suffering from))?"
# "40 patients" starts with a count, but "5 fluorouracil" does not.
COUNTED = r"(?:patients|subjects|participants|volunteers|adults|children|women|men)"
COUNT = rf"(?:\d[\d,]*|{IN_WORDS})(?=.*\b{COUNTED}\b)"
LEAD = re.compile(rf"(?:(?:{FILLER}|{PEOPLE}|{COUNT}) )*")
TAIL = re.compile(rf"(?: (?:{FILLER}|patients|subjects|participants|groups?))+$")
BRACKETED = re.compile(r"\([^()]*\)?|\[[^\[\]]*\]?")
LAST_POSSESSIVE = re.compile(r"['’]s?$")
CONJUNCTION = re.compile("and|or|nor|plus|versus|vs|than|compared|with|without|who|but")
BREAK = re.compile(r"[,;:()\[\]+&]|(?<!\b[A-Z])\. ")
# More words than this are a clause, not a name.
MOST_WORDS = 6


def wording_of(text: str, definitions: Mapping[str, str] | None = None) -> str:
    """A text's wording: "chronic pain", from "40 patients with Chronic Pain (CP)"."""
    text = text[: 2 * LONGEST_KEY]
    for one in (BRACKETED.sub(" ", text), text):
        if words := [word for word in (word.strip(".,;:()[]\"'“”") for word in one.split()) if word]:
            break
    known = definitions or {}
    wording = " ".join(known.get(word) or known.get(word.removesuffix("s"), word) for word in words).lower()
    return LAST_POSSESSIVE.sub("", TAIL.sub("", LEAD.sub("", wording, count=1)))[:LONGEST_KEY]


def span_wording(phrase: AnalysedPhrase, definitions: Mapping[str, str]) -> str:
    """A whole span's wording.

    One that begins after its "without" gets that back, or it would join its opposite's span group.
    """
    is_negated = bool(phrase.words) and phrase.words[0].is_negated and phrase.words[-1].is_negated
    return ("without " * is_negated + wording_of(phrase.text, definitions))[:LONGEST_KEY]


def listed_items(phrase: AnalysedPhrase) -> list[list[Word]]:
    """The things that a span lists. No name is cut, although it may have an "and" or a comma."""
    items: list[list[Word]] = [[]]
    last = 0
    for word in phrase.words:
        is_inside = any(name.start < word.start < name.end for name in phrase.names)
        is_conjunction = CONJUNCTION.fullmatch(word.text.lower())
        if not is_inside and (is_conjunction or BREAK.search(phrase.text, last, word.start)):
            items.append([])
        if is_inside or not is_conjunction:
            items[-1].append(word)
        last = word.end
    return [item for item in items if item]


def span_groups_in(phrase: AnalysedPhrase, element: str, definitions: Mapping[str, str]) -> list[str]:
    """The wordings of what a span lists and the vocabulary lacks: "rofecoxib" in "rofecoxib or placebo"."""
    wordings = []
    for item in listed_items(phrase):
        is_treatment = element in ("intervention", "comparator")
        for words in _treatments(phrase, item) if is_treatment else _unnamed(phrase, item):
            text = phrase.text[words[0].start : words[-1].end]
            has_content = any(
                not (word.is_negated or _is_stop_word(word) or HEAD_NOUNS.issuperset(word.spelt_out))
                for word in words
            )
            if has_content and len(words) <= MOST_WORDS and (DRUG.fullmatch(text) or not is_modifier(text)):
                wordings.append(wording_of(text, definitions))
    return list(dict.fromkeys(wordings))


def _unnamed(phrase: AnalysedPhrase, item: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """The item, unless it has a name, which its other words only qualify.

    Nor one in brackets, which hold counts, ages and abbreviations.
    """
    before = phrase.text[: item[0].start]
    if before.count("(") <= before.count(")") and not any(map(phrase.is_named, item)):
        yield item


def _treatments(phrase: AnalysedPhrase, item: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """The item's unnamed treatments without doses and routes: "rofecoxib" in "oral rofecoxib 25 mg"."""
    for is_named, run in groupby(item, phrase.is_named):
        words = list(run)
        content = [at for at, word in enumerate(words) if not _is_stop_word(word)]
        if is_named or not content:
            continue
        if drugs := [word for word in words if DRUG.fullmatch(" ".join(word.spelt_out))]:
            yield from ([drug] for drug in drugs)
            continue
        first, last = content[0], content[-1]
        # What stands just before a name describes it, as in "micronised progesterone".
        if words[last] is words[-1] is not item[-1] and phrase.text[words[last].end] != "/":
            continue
        # The ends of "5-fluorouracil", "vitamin D" and "cognitive therapy" belong to the name.
        if first and phrase.text[words[first - 1].end : words[first].start] == "-":
            first -= 1
        if words[last + 1 :] and _ends_the_name(words[first : last + 1], words[last + 1], phrase.text):
            last += 1
        yield words[first : last + 1]


def _ends_the_name(words: Sequence[Word], after: Word, text: str) -> bool:
    if HEAD_NOUNS.issuperset(after.spelt_out):
        return len(words) > 1 or is_modifier(words[0].text)
    if after.text.isdigit():
        return text[words[-1].end : after.start] == "-"
    return after.text.isupper() and len(after.text) == 1


def _is_stop_word(word: Word) -> bool:
    return all(
        (len(stem) == 1 and stem.isascii()) or is_stop_word(stem.removeprefix(NEGATED))
        for stem in word.spelt_out
    )
