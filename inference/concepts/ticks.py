"""Which of a record's spans says what one part of a review's question asks for.

A screener who trusts a wrong tick misjudges a record, and one who gets none reads the abstract. So a span
must have the whole of one alternative, by concept or by every telling word.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

from inference.concepts.asking import Asked, Joined, Joint, phrases_in
from inference.concepts.branches import MESH_NUMBER
from inference.concepts.everyday import FILLERS, REPORTING, UNITS, is_modifier
from inference.concepts.lexicon import Sense
from inference.concepts.linking import DENIED, Reading, Word
from inference.concepts.names import key_of, stems
from inference.concepts.wording import items_of


def _stems(words: str) -> frozenset[str]:
    return frozenset(stems(words))


# Nearly every trial has these, so they can rule a span out, but count for it only if nothing else is asked.
YOUNG = _stems("child childhood adolescent teenager youth infant neonate newborn baby boy girl pediatric")
GROWN = _stems("adult men women elderly")
FEMALE, MALE = _stems("women girl female"), _stems("men boy male")
PEOPLE = YOUNG | GROWN | FEMALE | MALE
# Where staff are asked for, those in "patients referred by their physicians" did not take part.
STAFF = _stems("physician doctor nurse clinician practitioner professional provider pharmacist surgeon staff")
PATIENTS = PEOPLE | _stems("patient inpatient outpatient")
# Some stay, for "vitamin D" and "overall survival".
UNTELLING = {stem for stem in FILLERS | UNITS | REPORTING if len(stem) > 1 and stem != "overall"} | _stems(
    "agent condition drug intervention medication new newer relief therapy treatment use"
)
# "Function" does not ask for platelet function, so a span must say no more than these.
BROAD = _stems(
    "balance care complication control event fall function healing recurrence relapse response symptom"
)
# These three are read in stems.
HARM = re.compile(r"\badvers\b(?: (?:drug )?(?:event|reaction|experience)\b)?|\bside effect\b")
PREFIXED = re.compile(r"\b(?:anti|gastro|peri|post|pre|supra) [a-z]+")
OTHER_DISEASE = re.compile(
    r"\b(?:lung|portal|ocular|intracranial) (?:arterial )?hypertension|diabete insipidus"
)
# In "aspirin-induced asthma", aspirin is neither who took part nor what was tried.
ASIDE = re.compile(
    r"[- ](?:induced|related|associated|resistant|refractory|intolerant|diagnosed|rated)\b", re.I
)
# Not "ing", since a nursing home is no nurse.
ENDINGS = {"", "a", "al", "e", "ed", "ia", "ic", "ion", "is", "ism", "ity", "ive", "tic", "y"}
SHORTEST_ROOT = 4
# MeSH's species, diseases, operations, mental disorders and people.
KINDS = ("B", "C", "E04", "F03", "M01")
DRUG_CLASSES, SYMPTOMS = "D27", "C23.888"
# What follows these is not what the participants have.
AT_ONE_REMOVE = re.compile(r"\b(risk|relatives|family)(?: factors| history)? (?:of|for)\b", re.I)


class Question:
    """One part of it. `readings` has each of its phrases."""

    def __init__(self, asked: Asked, readings: Mapping[str, Reading], element: str) -> None:
        self._asked, self._readings, self._is_population = asked, readings, element == "population"
        parts = asked.parts if isinstance(asked, Joined) and asked.joint is Joint.AND else (asked,)
        self._unwanted = [one for one in parts if isinstance(one, Joined) and one.joint is Joint.NOT]
        wanted = [
            readings[phrase] for one in parts if one not in self._unwanted for phrase in phrases_in(one)
        ]
        self._said = {stem for reading in wanted for stem in reading.stems} if self._is_population else set()
        # Such as "children", or "adults without diabetes".
        self._is_general = all(PEOPLE.issuperset(_telling(reading.words)) for reading in wanted)

    def best(self, spans: Sequence[Reading]) -> int | None:
        """The place of the span that fits best, if any fits."""
        if any(self._fit(one.parts[0], span) for one in self._unwanted for span in spans):
            return None
        fits = [0 if self._is_other_people(span) else self._fit(self._asked, span) or 0 for span in spans]
        return fits.index(max(fits)) if any(fits) else None

    def _is_other_people(self, span: Reading) -> bool:
        has = span.stems
        return any(
            self._said & one and not self._said & other and has & other and not has & one
            for one, other in ((YOUNG, GROWN), (GROWN, YOUNG), (FEMALE, MALE), (MALE, FEMALE))
        )

    def _fit(self, asked: Asked, span: Reading, denied: bool = False) -> int | None:
        """How many of its telling words the span has. 0 if it lacks some, and None if there are none."""
        if isinstance(asked, str):
            return self._phrase_fit(self._readings[asked], span, denied)
        if asked.joint is Joint.NOT:
            # With nothing else to go by, the span has to say so.
            if self._is_general:
                return self._fit(asked.parts[0], span, denied=True)
            return 0 if self._fit(asked.parts[0], span) else None
        fits = [fit for part in asked.parts if (fit := self._fit(part, span, denied)) is not None]
        if not fits:
            return None
        return sum(fits) if asked.joint is Joint.OR or all(fits) else 0

    def _phrase_fit(self, phrase: Reading, span: Reading, denied: bool) -> int | None:
        aside = PEOPLE if self._is_population and not self._is_general else frozenset()
        telling = [stem for stem in _telling(phrase.words) if stem not in aside]
        if not telling or is_modifier(phrase.text):
            return None
        # "Chronic non-cancer pain" is any chronic pain but cancer's. "Non-Hodgkin lymphoma" is a name.
        lacking = {stem for stem in telling if stem.startswith(DENIED)}
        if self._is_population and len(telling) - len(lacking) > 1:
            if any(stem.removeprefix(DENIED) in span.stems for stem in lacking):
                return 0
            aside |= lacking
        # A narrower concept does for a name, but not for a name with other words about it.
        is_name = aside.issuperset(_telling([word for word in phrase.words if not phrase.is_named(word)]))
        for words in self._items(span):
            if BROAD.issuperset(telling) and not BROAD.issuperset(_telling(words)):
                continue
            ends = {word.end for word in words}
            senses = [name.sense for name in span.names if name.is_denied == denied and name.end in ends]
            met = [
                name
                for name in phrase.names
                if not name.is_denied
                and (name.sense in senses or (is_name and _has_kind(senses, name.sense)))
            ]
            rest = [
                word for word in phrase.words if not any(one.start <= word.start < one.end for one in met)
            ]
            has = {*_evened(word.written for word in words), *_evened(word.spelt_out for word in words)}
            wanted = (DENIED * denied + stem for stem in _telling(rest) if stem not in aside)
            if all(any(_is_form_of(stem, other) for other in has) for stem in wanted):
                return len(telling)
        return 0

    def _items(self, span: Reading) -> list[list[Word]]:
        """Without what is not about the participants themselves."""
        ends = [len(span.text)]
        if self._said & STAFF and not self._said & PATIENTS:
            ends += [word.start for word in span.words if PATIENTS.intersection(word.spelt_out)]
        found = AT_ONE_REMOVE.search(span.text)
        if found and self._is_population and self._said.isdisjoint(stems(found[1])):
            ends.append(found.end())
        end = min(ends)
        return [
            [word for word in item if word.start < end and not ASIDE.match(span.text, word.end)]
            for item in items_of(span)
        ]


def _telling(words: Sequence[Word]) -> list[str]:
    """A number or an "a" tells only after a word that does, as in "type 2" and "hepatitis A"."""
    return [
        stem
        for last, stem in pairwise(["of", *_evened(word.spelt_out for word in words)])
        if stem not in UNTELLING
        and not ((stem.isdigit() or stem == "a") and (last in UNTELLING or last in PEOPLE or last.isdigit()))
    ]


def _evened(words: Iterable[Sequence[str]]) -> list[str]:
    """Their stems, with the several words of one thing made one."""
    text = HARM.sub("harm", " ".join(stem for word in words for stem in word))
    text = text.replace("functioning", "function")
    for pattern in (OTHER_DISEASE, PREFIXED):
        text = pattern.sub(lambda found: key_of(found[0].replace(" ", "")), text)
    return text.split()


def _has_kind(senses: Collection[Sense], wanted: Sense) -> bool:
    below = tuple(f"{number}." for number in wanted.tree_numbers if _has_kinds_below(wanted, number))
    return any(number.startswith(below) for sense in senses for number in sense.tree_numbers)


def _has_kinds_below(sense: Sense, number: str) -> bool:
    """MeSH files injections below chemotherapy, sufentanil below fentanyl, and headache below pain."""
    if not MESH_NUMBER.fullmatch(number):
        return True
    if number.startswith("D"):
        return number.startswith(DRUG_CLASSES) or sense.term.endswith("s")
    return number.startswith(KINDS) and not any(one.startswith(SYMPTOMS) for one in sense.tree_numbers)


def _is_form_of(one: str, other: str) -> bool:
    """As "hypertensive" is of "hypertension"."""
    return one == other or any(
        one[:root] == other[:root] and one[root:] in ENDINGS and other[root:] in ENDINGS
        for root in range(SHORTEST_ROOT, len(one) + 1)
    )
