"""How a file would be read, judged from its start so that a large one takes no longer."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO

from annotation.formats.citations.citation_table import sheet_header
from annotation.formats.citations.column_map import ColumnError, ColumnMap, distinct_names
from annotation.formats.citations.databases import database_of
from annotation.formats.citations.readers import TABLES, open_citations
from annotation.formats.cleaning import clean
from annotation.formats.decoding import decode_start
from annotation.formats.records import FormatError, Record, Rejection
from annotation.formats.tables.table import table_rows

ENTRIES_READ = 1_000
ENTRIES_SHOWN = 3
MAX_COLUMNS = 200
ROWS_SAMPLED = 100
SHOWN_CHARS = 300


@dataclass(frozen=True)
class Column:
    name: str
    # The meaning that its name is known for, if any.
    recognised: str
    example: str


@dataclass(frozen=True)
class Sample:
    """A record, with its long values cut short."""

    line: int
    title: str
    abstract: str
    authors: str
    year: int | None
    journal: str
    doi: str
    pmid: str


@dataclass(frozen=True)
class Preview:
    format: str
    database: str
    records: list[Sample]
    rejections: list[Rejection]
    # Of records and rejections. Only a small file's is known.
    count: int | None
    columns: list[Column]
    # Why the table can't be imported until its columns are mapped.
    problem: str


def preview_citations(file: IO[bytes], columns: ColumnMap | None = None) -> Preview:
    """Raises `FormatError` for a file that is sure to be refused, however its columns are mapped."""
    sheets, is_whole = decode_start(file)
    name, found = open_citations(sheets, columns)
    entries: list[Record | Rejection] = []
    problem = ""
    try:
        for entry in islice(found, ENTRIES_READ + 1):
            entries.append(entry)
    except ColumnError as error:
        problem = str(error)
    except FormatError:
        # The damage may be only that the rest of the file was left unread.
        if is_whole:
            raise
    if is_whole and not entries and not problem:
        raise FormatError("the file has no records")
    is_counted = is_whole and not problem and len(entries) <= ENTRIES_READ
    if not is_whole:
        del entries[-1:]  # It may have been cut.
    records = [entry for entry in entries if isinstance(entry, Record)]
    return Preview(
        format=name,
        database=database_of(name, records[:ROWS_SAMPLED]),
        records=[_sample(record) for record in records[:ENTRIES_SHOWN]],
        rejections=[entry for entry in entries if isinstance(entry, Rejection)][:ENTRIES_SHOWN],
        count=len(entries) if is_counted else None,
        columns=_columns(sheets, columns) if name in TABLES else [],
        problem=problem,
    )


def _sample(record: Record) -> Sample:
    return Sample(
        line=record.line,
        title=_short(record.title),
        abstract=_short(record.abstract),
        authors=_short("; ".join(record.authors)),
        year=record.year,
        journal=_short(record.journal),
        doi=record.doi,
        pmid=record.pmid,
    )


def _short(value: str) -> str:
    return clean(value[:SHOWN_CHARS]) + ("…" if len(value) > SHOWN_CHARS else "")


def _columns(sheets: Mapping[str, str], columns: ColumnMap | None) -> list[Column]:
    found: dict[str, Column] = {}
    for text in sheets.values():
        header = sheet_header(text, columns)
        meanings = {at: meaning for meaning, positions in header.columns.items() for at in positions}
        rows = []
        with suppress(FormatError):
            for _, cells in islice(table_rows(text, header), ROWS_SAMPLED):
                rows.append(cells)
        for at, name in enumerate(distinct_names(header)[:MAX_COLUMNS]):
            example = next((cells[at] for cells in rows if cells[at]), "")
            if example or header.names[at]:
                found.setdefault(name, Column(name, meanings.get(at, ""), _short(example)))
    return list(found.values())[:MAX_COLUMNS]
