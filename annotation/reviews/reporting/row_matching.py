"""Finding the record that each row of a decisions file is about, by its ids, DOI, PMID or title."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from django.db.models.functions import Left

from annotation.documents.corpus.models import primary_of
from annotation.formats.cleaning import quoted
from annotation.formats.records import Rejection
from annotation.formats.tables import earlier_decisions
from annotation.formats.tables.earlier_decisions import DecisionRow
from annotation.projects.models import Project
from inference.duplicates import spelling
from inference.duplicates.titles import Likeness, compare_titles, read_title, without_markup

# Enough of an abstract to tell two records with one title apart.
OPENING_CHARS = 80
# More records than this with one title or DOI are told apart by an id or not at all.
MAX_WITH_ONE_KEY = 200
NOT_HERE = "no record in this project has its DOI, PMID or title"

_title = lru_cache(2 * MAX_WITH_ONE_KEY)(read_title)
# Include and maybe do not contradict each other.
SIDES = {earlier_decisions.MAYBE: earlier_decisions.INCLUDE}


@dataclass(slots=True)
class MatchedRow:
    row: DecisionRow
    document_id: int | None
    # Why the row is not to be applied, if that is known from the file alone.
    obstacle: str = ""


class _IndexedDocument(NamedTuple):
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
    def signs(self) -> spelling.Signs:
        return _sure_signs(self.heading)


class _Unmatched(Exception):
    """No record fits a row, or several do. The message goes into the file's report."""


class RecordIndex:
    """A project's documents in memory, by everything that a row may name them by."""

    def __init__(self, project: Project) -> None:
        self._by: dict[tuple[str, object], list[_IndexedDocument]] = defaultdict(list)
        rows = project.documents.values_list(
            *("id", primary_of(), "external_id", "doi", "pmid", "year", "title"),
            *(Left("abstract", 2 * OPENING_CHARS), Left("text", 2 * OPENING_CHARS)),
        )
        for *ids, year, title, abstract, text in rows.iterator():
            start = abstract or ("" if title else text)
            opening = _opening(start)
            name = _letters(title) or opening
            document = _IndexedDocument._make([*ids, year, title, opening, name, title or start])
            for key in ("id", "external_id", "doi", "pmid", "name"):
                if value := getattr(document, key):
                    self._by[key, value].append(document)

    def match(self, row: DecisionRow | Rejection) -> MatchedRow:
        """A row with its record, or with the reason why it has none."""
        if isinstance(row, Rejection):
            return MatchedRow(DecisionRow(row.line), None, row.cause)
        try:
            return MatchedRow(row, self._find(row))
        except _Unmatched as cause:
            return MatchedRow(row, None, str(cause))

    def _find(self, row: DecisionRow) -> int:
        """The id of the row's record. It never guesses between two."""
        opening = _opening(row.abstract)
        name = _letters(row.title) or opening
        found = self._possible(row, name)
        signs = _sure_signs(_heading(row))
        clues = {"doi": row.doi, "name": name, "signs": signs, "opening": opening, "year": row.year}
        for key, value in clues.items():
            if value:
                found = [one for one in found if getattr(one, key) == value] or found
        if (count := len({one.primary for one in found})) > 1:
            raise _Unmatched(f"it fits {count} records; merge those, or add a DOI or PMID to the row")
        return found[0].primary

    def _possible(self, row: DecisionRow, name: str) -> list[_IndexedDocument]:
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
        same_title = [one for one in possible if one.name == name]
        if found := same_title or [one for one in possible if not _has_another_title(one, row)]:
            return found
        with_title = [one for one in self._having("name", name) if not _has_opposite_signs(one, row)]
        if found := [one for one in with_title if not _is_contradicted(one, row)]:
            return found
        if with_doi:
            raise _Unmatched(f"the record with its DOI has another title: {quoted(with_doi[0].title)}")
        if with_title:
            raise _Unmatched("the record with its title has another DOI, PMID or year")
        if len(self._by.get(("name", name), ())) > MAX_WITH_ONE_KEY:
            raise _Unmatched("too many records have its title; add a DOI or PMID to the row")
        raise _Unmatched(NOT_HERE if name or row.doi or row.pmid else "no record in this project has its id")

    def _having(self, key: str, value: object) -> list[_IndexedDocument]:
        found = self._by.get((key, value), [])
        return found if len(found) <= MAX_WITH_ONE_KEY else []


def set_aside_contradictions(matches: Sequence[MatchedRow]) -> None:
    """Marks the rows in which one person decides one record both ways, so their order picks no winner."""
    sides: dict[tuple[object, ...], dict[str, int]] = defaultdict(dict)
    for one in matches:
        for key, side in _sides(one).items():
            sides[key].setdefault(side, one.row.line)
    for one in matches:
        for key, side in _sides(one).items():
            if line := next((line for other, line in sides[key].items() if other != side), None):
                one.obstacle = f"line {line} decides the same record otherwise, so it is left unsettled"


def _letters(text: str) -> str:
    return "".join(spelling.plain_words(spelling.respell_signs(without_markup(text).lower())))


def _heading(row: DecisionRow) -> str:
    return row.title or row.abstract[: 2 * OPENING_CHARS]


def _sure_signs(heading: str) -> spelling.Signs:
    """The signs in a title, such as + or <, without the hyphens, which may be only punctuation."""
    return tuple((at, sign) for at, sign in _title(heading).signs if sign != spelling.HYPHEN)


def _has_opposite_signs(document: _IndexedDocument, row: DecisionRow) -> bool:
    own, given = _title(document.heading), _title(_heading(row))
    facing = spelling.facing_signs(own.letters, own.signs, given.letters, given.signs)
    return any(spelling.are_opposite(*place) for place in facing)


def _opening(abstract: str) -> str:
    return _letters(abstract[: 2 * OPENING_CHARS])[:OPENING_CHARS]


def _agrees(document: _IndexedDocument, row: DecisionRow, name: str) -> bool:
    if _is_contradicted(document, row) or _has_opposite_signs(document, row):
        return False
    if name:
        return name == document.name
    return not (row.doi or row.pmid) or (bool(row.doi) and row.doi == document.doi)


def _is_contradicted(document: _IndexedDocument, row: DecisionRow) -> bool:
    # A paper may be online in one year and in print the next.
    if document.year and row.year and abs(document.year - row.year) > 1:
        return True
    ids = (document.doi, row.doi), (document.pmid, row.pmid)
    return any(own and given and own != given for own, given in ids)


def _has_another_title(document: _IndexedDocument, row: DecisionRow) -> bool:
    own, given = _title(document.title), _title(row.title)
    is_same = compare_titles(own, given) in (Likeness.SAME, Likeness.EXTENDED)
    return own.is_specific and given.is_specific and not is_same


def _sides(one: MatchedRow) -> dict[tuple[object, ...], str]:
    """Which way a row decides, by record, stage and screener."""
    return {
        (one.document_id, stage, given.screener.casefold()): SIDES.get(given.verdict, given.verdict)
        for stage, decided in enumerate((one.row.screening, one.row.full_text))
        for given in decided
        if one.document_id
    }
