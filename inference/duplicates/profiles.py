"""Reads a citation into its profile, the form in which it is compared.

Authors, journals and pages compare alike, however a database orders, shortens or accents them.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from rapidfuzz.distance import OSA

from inference.duplicates.spelling import plain_words
from inference.duplicates.titles import Title, read_title

# Databases cut long lists short, each at its own length.
MAX_AUTHORS = 6
# Apostrophes, and what a wrong encoding leaves of an accented letter.
INSIDE_A_NAME = re.compile("['’?\ufffd]")
NOT_NAMES = {
    *("van", "von", "der", "den", "de", "del", "la", "da", "dos", "al", "el", "st", "jr", "sr", "et"),
    *("anonymous", "anon", "unknown", "no", "author", "authors", "listed", "name", "available", "others"),
    *("the", "and", "of", "for", "group", "study", "trial", "investigators"),
}
JOURNAL_CHARS = 300
ASIDE = re.compile(r"\(.*?\)|\[.*?\]")
SUBTITLE = re.compile(r"[:;]| - |\. ?conference\b", re.IGNORECASE)
JOURNAL_FILLERS = {
    *("the", "of", "and", "for", "in", "on"),
    *("de", "des", "du", "et", "la", "di", "fur", "und", "y"),
}
PAGE_RANGE = re.compile(r"(\d{1,12})[a-z]?(?:\s*[-‐‑–—]+\s*[a-z]{0,4}(\d{1,12}))?")
# A spreadsheet turns 1-9 into a date, and "62 p" counts a thesis's pages.
NOT_PAGES = re.compile(
    r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"|\d[-/.]\d+[-/.]\d{4}|\d{4}-\d\d-\d\d|^\d+ ?p(?:p|ages)?\.?$"
)
ABSTRACT_CHARS = 1_500
# Of each of these, and of each author's name. Only a damaged record has more, and it would be slow.
FIELD_CHARS = 1_000
SHORT_FIELDS = ("title", "journal", "volume", "issue", "pages", "publication_type")
NUMBER = re.compile(r"\d{1,9}")
SUPPLEMENT = re.compile(r"suppl|conference|abstract|\bs\d", re.IGNORECASE)
SIDE_ITEM = re.compile(r"abst|\bconf|meeting|poster|letter|comment|editorial|correction", re.IGNORECASE)
SIDE_ITEM_NOTE = re.compile(r"[\[(](?:\w+ )?(?:abstract|letter|comment|editorial)", re.IGNORECASE)
WEEKLY_ISSUES = 53


class Author(NamedTuple):
    surname: str
    # Every part of the name but its initials, since some records swap given name and surname.
    names: tuple[str, ...]


class Pages(NamedTuple):
    first: int
    last: int

    @property
    def is_long(self) -> bool:
        """Whether it is longer than a meeting abstract or a notice, of which several share a page."""
        return self.last - self.first >= 2


def _read_authors(names: Iterable[str]) -> tuple[Author, ...]:
    return tuple(islice(filter(None, map(_author, names)), MAX_AUTHORS))


def same_authors(one: tuple[Author, ...], other: tuple[Author, ...]) -> bool | None:
    """Whether two lists name the same team. None when either is empty.

    The first authors must agree and, in long lists, one more; or else nearly all.
    """
    if not (one and other):
        return None
    if one == other:
        return True
    short, long = sorted((one, other), key=lambda authors: (len(authors), authors))
    shared = sum(any(_same_person(author, candidate) for candidate in long) for author in short)
    if _same_person(one[0], other[0]):
        return shared >= 2 or len(short) <= 2
    return shared >= max(3, len(short) - 1)


@lru_cache(maxsize=50_000)
def same_journal(one: str, other: str) -> bool | None:
    """Whether two names, in full or abbreviated, are one journal's. None when either is empty."""
    if not (one and other):
        return None
    return any(_shortens(a, b) or _shortens(b, a) for a in _journal_names(one) for b in _journal_names(other))


def _read_pages(raw: str) -> Pages | None:
    """The range in a field of pages, or the earliest of several. "S12" and "12S" are one page."""
    text = raw.lower()
    ranges = [] if NOT_PAGES.search(text) else PAGE_RANGE.findall(text)
    if not ranges:
        return None
    first, last = min([found for found in ranges if found[1]] or ranges[:1], key=lambda found: int(found[0]))
    # MEDLINE writes 1116-22.
    last = first[: max(0, len(first) - len(last))] + last
    return Pages(int(first), max(int(first), int(last)))


@lru_cache(maxsize=50_000)
def _author(raw: str) -> Author | None:
    family, comma, given = INSIDE_A_NAME.sub("", raw).partition(",")
    parts = family.split()
    if not comma and len(parts) > 1 and parts[-1].isupper() and len(parts[-1]) <= 3:
        parts.pop()
    surnames = _name_words(" ".join(parts))
    if not surnames:
        return None
    given_names = [] if given.isupper() else _name_words(given)
    return Author(surnames[-1], (*surnames, "".join(surnames), *given_names))


def _name_words(text: str) -> list[str]:
    words = (word for word in plain_words(text) if word not in NOT_NAMES)
    return [word for word in words if len(word) > 1 or not word.isascii()]


def _same_person(one: Author, other: Author) -> bool:
    if one.surname in other.names or other.surname in one.names:
        return True
    own, theirs = one.surname, other.surname
    is_long = max(len(own), len(theirs)) >= 6
    # Trial registers put a number here, and the next number is another trial.
    return is_long and own.isalpha() and OSA.distance(own, theirs, score_cutoff=1) <= 1


@lru_cache(maxsize=50_000)
def _journal_names(journal: str) -> list[list[str]]:
    """The words of each name that it has: with and without its subtitle, and in each language."""
    languages = ASIDE.sub(" ", journal[:JOURNAL_CHARS]).split("=")
    names = {name for whole in languages for name in (whole, SUBTITLE.split(whole)[0])}
    words = ([word for word in plain_words(name) if word not in JOURNAL_FILLERS] for name in names)
    return list(filter(None, words))


def _shortens(short: list[str], full: list[str]) -> bool:
    if "".join(short) == "".join(full):
        return True
    if len(short) == 1 and len(full) >= 3:
        return short[0] == "".join(word[0] for word in full)
    return len(short) == len(full) and all(map(_abbreviates, short, full))


def _abbreviates(short: str, full: str) -> bool:
    """Whether a word is another with its end cut off, or, as in "Natl", with the last letter kept."""
    return full.startswith(short) or (
        len(short) >= 3 and full.startswith(short[:-1]) and full[-1] == short[-1]
    )


@dataclass(frozen=True, slots=True)
class Citation:
    """What the matching reads, spelt as the source spelt it. The DOI and the PMID are bare."""

    title: str
    abstract: str = ""
    authors: tuple[str, ...] = ()
    year: int | None = None
    journal: str = ""
    volume: str = ""
    issue: str = ""
    pages: str = ""
    doi: str = ""
    pmid: str = ""
    # Only of a trial register's own entry. Papers that report one trial are not duplicates.
    registry_number: str = ""
    publication_type: str = ""


class Profile(NamedTuple):
    """A citation, read for comparing. An unknown number is 0, so that profiles can be sorted."""

    title: Title
    authors: tuple[Author, ...]
    year: int
    volume: int
    pages: Pages
    issue: int
    journal: str
    doi: str
    pmid: str
    registry_number: str
    # A meeting abstract, a letter or a notice, any of which may bear a paper's title.
    is_side_item: bool
    abstract: str


def profile_of(citation: Citation) -> Profile:
    citation = replace(citation, **{name: getattr(citation, name)[:FIELD_CHARS] for name in SHORT_FIELDS})
    year, volume, issue = citation.year or 0, _number(citation.volume), _number(citation.issue)
    title, pages = read_title(citation.title), _read_pages(citation.pages)
    if not title.notice and "erratum" in citation.publication_type.lower():
        title = title._replace(notice="erratum")
    return Profile(
        title=title,
        authors=_read_authors(name[:FIELD_CHARS] for name in citation.authors),
        year=year,
        # Where a journal has no volumes, some databases fill in the year.
        volume=0 if volume == year else volume,
        # Ahead of print, every paper starts on page 1.
        pages=pages if pages and (volume or pages.first > 1) else Pages(0, 0),
        # Exports also put record numbers and spreadsheet dates here.
        issue=issue if issue <= WEEKLY_ISSUES else 0,
        journal=citation.journal,
        doi=citation.doi.lower(),
        pmid=citation.pmid,
        registry_number=citation.registry_number,
        is_side_item=bool(
            SIDE_ITEM.search(citation.publication_type)
            or SIDE_ITEM_NOTE.search(citation.title)
            or SUPPLEMENT.search(f"{citation.journal} {citation.volume} {citation.issue} {citation.pages}")
        ),
        abstract=citation.abstract[:ABSTRACT_CHARS],
    )


def _number(text: str) -> int:
    match = NUMBER.search(text)
    return int(match[0]) if match else 0
