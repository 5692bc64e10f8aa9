"""Finds the project's record that a row of a file is about."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from django.db.models.functions import Left

from annotation.documents.corpus.models import primary_of
from annotation.formats.cleaning import quoted
from annotation.formats.tables.earlier_decisions import DecisionRow
from annotation.projects.models import Project
from inference.duplicates.spelling import (
    HYPHEN,
    Signs,
    are_opposite,
    facing_signs,
    plain_words,
    respell_signs,
)
from inference.duplicates.titles import Likeness, compare_titles, read_title, without_markup

# Enough of an abstract to tell two records with one title apart.
OPENING_CHARS = 80
# More records than this with one title or DOI are told apart by an id or not at all.
MAX_NAMESAKES = 200
NOT_HERE = "no record in this project has its DOI, PMID or title"

_title = lru_cache(2 * MAX_NAMESAKES)(read_title)


@dataclass(frozen=True, slots=True)
class Known:
    """A document, whether listed or a merged copy."""

    id: int
    primary: int
    external_id: str
    doi: str
    pmid: str
    year: int | None
    title: str
    opening: str
    # The letters of its title, or of its opening if it has none.
    name: str
    # What its name was made from.
    heading: str

    @property
    def signs(self) -> Signs:
        return _sure_signs(self.heading)


class Unmatched(Exception):
    pass


class Catalogue:
    def __init__(self, project: Project) -> None:
        self._by: dict[tuple[str, object], list[Known]] = defaultdict(list)
        rows = project.documents.values_list(
            *("id", primary_of(), "external_id", "doi", "pmid", "year", "title"),
            *(Left("abstract", 2 * OPENING_CHARS), Left("text", 2 * OPENING_CHARS)),
        )
        for own_id, primary, external_id, doi, pmid, year, title, abstract, text in rows.iterator():
            start = abstract or ("" if title else text)
            opening = _opening(start)
            name = _letters(title) or opening
            known = Known(own_id, primary, external_id, doi, pmid, year, title, opening, name, title or start)
            for key in ("id", "external_id", "doi", "pmid", "name"):
                if value := getattr(known, key):
                    self._by[key, value].append(known)

    def find(self, row: DecisionRow) -> int:
        """The id of a listed document. It never guesses between two."""
        opening = _opening(row.abstract)
        name = _letters(row.title) or opening
        found = self._possible(row, name)
        signs = _sure_signs(_heading(row))
        clues = {"doi": row.doi, "name": name, "signs": signs, "opening": opening, "year": row.year}
        for key, value in clues.items():
            if value:
                found = [one for one in found if getattr(one, key) == value] or found
        if len(primaries := {one.primary for one in found}) > 1:
            raise Unmatched(f"it fits {len(primaries)} records; merge those, or add a DOI or PMID to the row")
        return primaries.pop()

    def _possible(self, row: DecisionRow, name: str) -> list[Known]:
        # An id may be a row's number, or another installation's, so it counts only if the rest agrees.
        for key, value in (("id", row.picolight_id), ("pmid", row.pmid), ("external_id", row.id)):
            found = self._having(key, value)
            if key != "pmid":
                found = [one for one in found if _agrees(one, row, name)]
            if found:
                return found
        # All the abstracts of a conference may share one DOI.
        with_doi = self._having("doi", row.doi)
        possible = [one for one in with_doi if not _has_opposite_signs(one, row)]
        if found := [one for one in possible if one.name == name] or [
            one for one in possible if not _has_another_title(one, row)
        ]:
            return found
        namesakes = [one for one in self._having("name", name) if not _has_opposite_signs(one, row)]
        if found := [one for one in namesakes if not _is_contradicted(one, row)]:
            return found
        if with_doi:
            raise Unmatched(f"the record with its DOI has another title: {quoted(with_doi[0].title)}")
        if namesakes:
            raise Unmatched("the record with its title has another DOI, PMID or year")
        if len(self._by.get(("name", name), ())) > MAX_NAMESAKES:
            raise Unmatched("too many records have its title; add a DOI or PMID to the row")
        raise Unmatched(NOT_HERE if name or row.doi or row.pmid else "no record in this project has its id")

    def _having(self, key: str, value: object) -> list[Known]:
        found = self._by.get((key, value), [])
        return found if len(found) <= MAX_NAMESAKES else []


def _letters(text: str) -> str:
    return "".join(plain_words(respell_signs(without_markup(text).lower())))


def _heading(row: DecisionRow) -> str:
    return row.title or row.abstract[: 2 * OPENING_CHARS]


def _sure_signs(heading: str) -> Signs:
    return tuple((at, sign) for at, sign in _title(heading).signs if sign != HYPHEN)


def _has_opposite_signs(known: Known, row: DecisionRow) -> bool:
    own, given = _title(known.heading), _title(_heading(row))
    facing = facing_signs(own.letters, own.signs, given.letters, given.signs)
    return any(are_opposite(*place) for place in facing)


def _opening(abstract: str) -> str:
    return _letters(abstract[: 2 * OPENING_CHARS])[:OPENING_CHARS]


def _agrees(known: Known, row: DecisionRow, name: str) -> bool:
    if _is_contradicted(known, row) or _has_opposite_signs(known, row):
        return False
    if name:
        return name == known.name
    return not (row.doi or row.pmid) or (bool(row.doi) and row.doi == known.doi)


def _is_contradicted(known: Known, row: DecisionRow) -> bool:
    # A paper may be online in one year and in print the next.
    if known.year and row.year and abs(known.year - row.year) > 1:
        return True
    return any(
        own and given and own != given for own, given in ((known.doi, row.doi), (known.pmid, row.pmid))
    )


def _has_another_title(known: Known, row: DecisionRow) -> bool:
    own, given = _title(known.title), _title(row.title)
    is_same = compare_titles(own, given) in (Likeness.SAME, Likeness.EXTENDED)
    return own.is_specific and given.is_specific and not is_same
