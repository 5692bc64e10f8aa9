"""Shows how a file would be imported, from its start alone, so that a large one takes little longer."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO

from annotation.formats.citations import citation_table
from annotation.formats.citations.citation_table import CSV, EXCEL, ColumnError, ColumnMap
from annotation.formats.citations.databases import database_of
from annotation.formats.citations.readers import format_named, open_citations
from annotation.formats.cleaning import clean
from annotation.formats.file_text import decode_start
from annotation.formats.records import FormatError, Record, Rejection
from annotation.formats.tables.csv_reader import table_rows

RECORDS_READ = 1_000
RECORDS_SHOWN = 3
MAX_COLUMNS = 200
ROWS_SAMPLED = 100
SHOWN_CHARS = 300


@dataclass(frozen=True)
class ColumnSample:
    """A table's column, as it is offered for mapping."""

    name: str
    # The meaning that its name is known for, if any.
    recognised: str
    example: str


@dataclass(frozen=True)
class RecordSample:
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
    """What the upload page shows of a file."""

    format: str
    database: str
    records: list[RecordSample]
    rejections: list[Rejection]
    # Of records and rejections. Only a small file's is known.
    count: int | None
    columns: list[ColumnSample]
    # Why the table can't be imported until its columns are mapped.
    problem: str


def preview_citations(file: IO[bytes], columns: ColumnMap | None = None) -> Preview:
    """Previews a file. Raises `FormatError` if it is sure to be refused, however its columns are mapped."""
    sheets, is_whole = decode_start(file)
    name, found = open_citations(sheets, columns)
    entries: list[Record | Rejection] = []
    problem = ""
    try:
        for entry in islice(found, RECORDS_READ + 1):
            entries.append(entry)
    except ColumnError as error:
        problem = str(error)
    except FormatError:
        # The damage may be only that the rest of the file was left unread.
        if is_whole:
            raise
    if is_whole and not entries and not problem:
        raise FormatError("the file has no records")
    is_counted = is_whole and not problem and len(entries) <= RECORDS_READ
    if not is_whole:
        del entries[-1:]  # It may have been cut.
    records = [entry for entry in entries if isinstance(entry, Record)]
    return Preview(
        format=name,
        database=format_named(name).database or database_of(records[:ROWS_SAMPLED]),
        records=[_sample(record) for record in records[:RECORDS_SHOWN]],
        rejections=[entry for entry in entries if isinstance(entry, Rejection)][:RECORDS_SHOWN],
        count=len(entries) if is_counted else None,
        columns=_columns(sheets, columns) if name in (CSV.name, EXCEL.name) else [],
        problem=problem,
    )


def _sample(record: Record) -> RecordSample:
    return RecordSample(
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


def _columns(sheets: Mapping[str, str], columns: ColumnMap | None) -> list[ColumnSample]:
    found: dict[str, ColumnSample] = {}
    for text in sheets.values():
        header = citation_table.sheet_header(text, columns)
        meanings = {at: meaning for meaning, positions in header.columns.items() for at in positions}
        rows = []
        with suppress(FormatError):
            for _, cells in islice(table_rows(text, header), ROWS_SAMPLED):
                rows.append(cells)
        for at, name in enumerate(citation_table.distinct_names(header)[:MAX_COLUMNS]):
            example = next((cells[at] for cells in rows if cells[at]), "")
            if example or header.names[at]:
                found.setdefault(name, ColumnSample(name, meanings.get(at, ""), _short(example)))
    return list(found.values())[:MAX_COLUMNS]
