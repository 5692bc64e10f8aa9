"""Reads citations from a table, by the column names that databases use or by a user's own mapping."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

from annotation.formats.citations.citation_format import CitationFormat, assemble, split_authors
from annotation.formats.cleaning import clean, name_key, quoted
from annotation.formats.records import FormatError, Record, Rejection
from annotation.formats.tables import csv_reader
from annotation.formats.tables.csv_reader import Header, best_header, table_rows

COLUMNS = {
    "id": ["id", "record id"],
    "title": [
        *("title", "article title", "study title", "document title", "primary title", "item title"),
        *("paper title", "brief title", "official title", "original title", "titles", "ti", "t1"),
        *("public title", "scientific title"),
    ],
    "abstract": [
        *("abstract", "abstract note", "abstract text", "brief summary", "original abstract"),
        *("abstracts", "ab", "n2", "summary", "text", "notes abstract"),
    ],
    "authors": ["authors", "author", "author names", "author full names", "au"],
    "year": [
        *("year", "publication year", "published year", "pub year", "py"),
        *("publication date", "date of publication", "date", "first posted", "start date"),
        *("pubdate", "early access date"),
    ],
    "journal": [
        *("journal", "journal title", "journal name", "journal/book", "source title", "publication title"),
        *("so", "pubtitle"),
    ],
    "doi": ["doi", "doi link", "di", "digital object identifier"],
    "pmid": ["pmid", "pubmed id", "medline pmid", "pm"],
    "accession": [
        *("accession number", "nct number", "nct id", "pui", "embase accession id"),
        *("eid", "ut", "key"),
    ],
}
MAX_COVER_ROWS = 30
ESSENTIAL = ("title", "abstract")
# 2,020: a year in a column that a spreadsheet has formatted as numbers.
GROUPED_YEAR = re.compile(r"^([12])[,.'\s](\d{3})$")

# A user's own meanings for columns, which overrule the known names: a column's name -> one of MEANINGS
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


def read_citation_sheets(
    sheets: Mapping[str, str], columns: ColumnMap | None
) -> Iterator[Record | Rejection]:
    """The records of every sheet that has a table of them."""
    headers = {name: header for name, header in _mapped(sheets, columns).items() if header.has(ESSENTIAL)}
    if not headers:
        raise ColumnError(
            "this is not RIS, MEDLINE, BibTeX or another known export, "
            'nor a table with a column named "title" or "abstract"'
            if "" in sheets
            else 'no sheet has a column named "title" or "abstract"'
        )
    for header in headers.values():
        try:
            csv_reader.refuse_repeated_names(header, [one for one in ESSENTIAL if one not in header.chosen])
        except FormatError as error:
            raise ColumnError(error.cause, error.line) from error
    for name in _without_covers(sheets, headers):
        for entry in _records(sheets[name], headers[name]):
            if isinstance(entry, Rejection) and len(sheets) > 1:
                entry = Rejection(entry.line, f"sheet {quoted(name)}: {entry.cause}")
            yield entry


def sheet_header(text: str, columns: ColumnMap | None) -> Header:
    """Finds the header: the row with the user's names, or else known names, or else a header's shape."""
    candidates = csv_reader.possible_headers(text, COLUMNS)
    given = set(map(name_key, columns or ())) - {""}
    named = (found for found in candidates if given and given <= set(map(name_key, found.names)))
    if header := best_header(named) or best_header(candidates, ESSENTIAL):
        return header
    place = csv_reader.header_by_shape(text)
    return next((found for found in candidates if (found.line, found.separator) == place), candidates[0])


def distinct_names(header: Header) -> list[str]:
    """The columns' names, made distinct so that no column's values overwrite another's."""
    names = []
    seen: Counter[str] = Counter()
    for position, raw in enumerate(header.names, start=1):
        name = clean(raw) or f"column {position}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _without_covers(sheets: Mapping[str, str], headers: Mapping[str, Header]) -> list[str]:
    """The sheets that are tables. A cover is short, and its "Title" is a label with no known column near."""
    sure = [name for name, header in headers.items() if len(header.columns) > 1 or header.chosen]
    their_columns = {name_key(column) for name in sure for column in headers[name].names}

    def is_table(name: str) -> bool:
        if not sure or their_columns.issuperset(filter(None, map(name_key, headers[name].names))):
            return True
        return any(islice(table_rows(sheets[name], headers[name]), MAX_COVER_ROWS, None))

    return list(filter(is_table, headers))


def _records(text: str, header: Header) -> Iterator[Record | Rejection]:
    # Among Web of Science's tags, ID holds keywords.
    has_own_ids = "id" in header.chosen or not {"PT", "TI", "ID"} <= set(map(str.upper, header.names))
    # Known names are alternatives, but several columns that a user chose are the abstract's sections.
    parts = header.columns["abstract"] if "abstract" in header.chosen else []
    names = distinct_names(header)
    for line, cells in table_rows(text, header):
        if cause := header.overflow(cells):
            yield Rejection(line, cause)
            continue
        value = partial(header.value, cells)
        yield assemble(
            line,
            own_id=value("id") if has_own_ids else "",
            accession=value("accession"),
            title=value("title"),
            sections=[cells[at] for at in parts] or [value("abstract")],
            authors=split_authors(value("authors")),
            date=GROUPED_YEAR.sub(r"\1\2", value("year")),
            journal=value("journal"),
            doi=value("doi"),
            pmid=value("pmid"),
            fields={name: cell for name, cell in zip(names, cells, strict=False) if cell},
        )


def _mapped(sheets: Mapping[str, str], columns: ColumnMap | None) -> dict[str, Header]:
    """Each sheet's header, with the meanings given to those of its columns that `columns` names."""
    headers = {sheet: sheet_header(text, columns) for sheet, text in sheets.items()}
    chosen: dict[str, dict[int, str]] = {sheet: {} for sheet in headers}
    names = {sheet: distinct_names(header) for sheet, header in headers.items()}
    for name, meaning in (columns or {}).items():
        places = [(sheet, at) for sheet in headers if (at := _position(name, names[sheet])) is not None]
        if not places:
            raise ColumnError(f"the table has no column named {quoted(name)}")
        for sheet, at in places:
            chosen[sheet][at] = meaning
    return {sheet: _with_meanings(header, chosen[sheet]) for sheet, header in headers.items()}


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


CSV = CitationFormat("csv", "CSV", marker="", read=lambda text: read_citation_sheets({"": text}, None))
EXCEL = replace(CSV, name="xlsx", label="Excel")
