"""Compares two documents field by field, and marks the words that only one of them has."""

import re
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from rapidfuzz.distance import Indel

from annotation.commands.citation_details import citation_of
from annotation.documents.corpus.models import Document
from inference.duplicates.spelling import HYPHEN, SIGN, plain_words, respell_signs

WORD = re.compile(r"\S+\s*")

# Stretches of text, each with whether it differs.
Marked = list[tuple[str, bool]]


@dataclass(frozen=True)
class ComparedField:
    label: str
    sides: tuple[Marked, Marked]

    @property
    def differs(self) -> bool:
        return any(differs for side in self.sides for _, differs in side)


def side_by_side(one: Document, other: Document) -> list[ComparedField]:
    """Each field that either document has. One that only one of them has is no difference."""
    left, right = _fields(one), _fields(other)
    return [
        ComparedField(name, _marked(left[name], right[name])) for name in left if left[name] or right[name]
    ]


def _fields(document: Document) -> dict[str, str]:
    citation = citation_of(document.record)
    return {
        "Title": document.heading,
        "Authors": "; ".join(citation.authors),
        "Year": str(citation.year or ""),
        "Journal": citation.journal,
        "Volume": citation.volume,
        "Issue": citation.issue,
        "Pages": citation.pages,
        "DOI": citation.doi,
        "PMID": citation.pmid,
        "Type": citation.publication_type.strip(),
        "Abstract": citation.abstract,
    }


def _marked(one: str, other: str) -> tuple[Marked, Marked]:
    """Marks the words that differ: not by case, accents or punctuation, but by the sign of HER2+ or <65."""
    words = WORD.findall(one), WORD.findall(other)
    plain = [["".join([*plain_words(word), *_signs(word)]) for word in side] for side in words]
    differing: tuple[set[int], set[int]] = set(), set()
    if one and other and "".join(plain[0]) != "".join(plain[1]):
        for change in Indel.editops(plain[0], plain[1]):
            side, place = (0, change.src_pos) if change.tag == "delete" else (1, change.dest_pos)
            differing[side].add(place)
    return _stretches(words[0], differing[0]), _stretches(words[1], differing[1])


def _signs(word: str) -> list[str]:
    return [sign for sign in SIGN.findall(respell_signs(word.lower())) if sign != HYPHEN]


def _stretches(words: list[str], differing: set[int]) -> Marked:
    flagged = ((word, place in differing) for place, word in enumerate(words))
    stretches = []
    for differs, run in groupby(flagged, itemgetter(1)):
        text = "".join(word for word, _ in run)
        stretches += [(text.rstrip(), differs), (text[len(text.rstrip()) :], False)]
    return stretches
