"""A user's own meanings for a table's columns, which take the place of the known names."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from annotation.formats.cleaning import clean, quoted
from annotation.formats.records import FormatError
from annotation.formats.tables.table import Header, name_key

# A column's name -> one of MEANINGS
ColumnMap = Mapping[str, str]

IGNORE = "ignore"
MEANINGS = {
    "title": "Title",
    "abstract": "Abstract",
    "authors": "Authors",
    "year": "Year or date",
    "journal": "Journal",
    "doi": "DOI",
    "pmid": "PMID",
    "id": "Record id",
    "accession": "Accession number",
    IGNORE: "None of these",
}


class ColumnError(FormatError):
    """The table could be read with another choice of columns."""


def mapped(headers: Mapping[str, Header], columns: ColumnMap | None) -> dict[str, Header]:
    """Each sheet's header, with the meanings given to those of its columns that `columns` names."""
    chosen: dict[str, dict[int, str]] = {sheet: {} for sheet in headers}
    names = {sheet: distinct_names(header) for sheet, header in headers.items()}
    for name, meaning in (columns or {}).items():
        places = [(sheet, at) for sheet in headers if (at := _position(name, names[sheet])) is not None]
        if not places:
            raise ColumnError(f"the table has no column named {quoted(name)}")
        for sheet, at in places:
            chosen[sheet][at] = meaning
    return {sheet: _with_meanings(header, chosen[sheet]) for sheet, header in headers.items()}


def distinct_names(header: Header) -> list[str]:
    """Names under which no column's values overwrite another's."""
    names = []
    seen: Counter[str] = Counter()
    for position, raw in enumerate(header.names, start=1):
        name = clean(raw) or f"column {position}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _position(name: str, names: list[str]) -> int | None:
    if name in names:
        return names.index(name)
    key = name_key(name)
    return next((at for at, other in enumerate(names) if key and name_key(other) == key), None)


def _with_meanings(header: Header, chosen: dict[int, str]) -> Header:
    meanings = frozenset(chosen.values()) - {IGNORE}
    columns = {
        meaning: [at for at in positions if at not in chosen] for meaning, positions in header.columns.items()
    } | {meaning: [at for at in sorted(chosen) if chosen[at] == meaning] for meaning in meanings}
    return replace(header, columns={meaning: at for meaning, at in columns.items() if at}, chosen=meanings)
