"""Lists the citation formats, and reads a file in whichever of them its content shows."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from annotation.formats import limits
from annotation.formats.citations import (
    bibtex,
    clinical_trials,
    endnote_xml,
    json_lines,
    medline,
    pubmed_xml,
    ris,
    web_of_science,
)
from annotation.formats.citations.citation_format import CitationFormat
from annotation.formats.citations.citation_table import CSV, EXCEL, ColumnMap, read_citation_sheets
from annotation.formats.file_text import decode_sheets
from annotation.formats.records import Citations, FormatError, Record, Rejection

# Of formats whose markers match at the same place, the first listed wins. So add a new one at the top.
FORMATS = (
    ris.FORMAT,
    medline.FORMAT,
    endnote_xml.FORMAT,
    pubmed_xml.FORMAT,
    web_of_science.FORMAT,
    bibtex.FORMAT,
    clinical_trials.FORMAT,
    json_lines.FORMAT,
    CSV,
    EXCEL,
)
# The markers of formats that are not read -> what to tell the user.
UNREADABLE = {
    r"%0 \w": "EndNote's tagged text; export RIS (RefMan) instead",
    r"(?i:<!DOCTYPE html|<html)": "a web page; download the export itself, as RIS or CSV",
    r"\{\\rtf": "rich text; save it as plain text",
    r'"?TITLE"?,.*\n(?:.*\n)?"?AUTHOR NAMES"?,': "Embase's CSV with fields by row; export them by column",
}
HEAD_CHARS = 200_000


def format_named(name: str) -> CitationFormat:
    """The format that an import has stored by name. A pasted abstract has none, and counts as a table."""
    return next((one for one in FORMATS if one.name == name), replace(CSV, name=name, label=name))


def read_citations(data: bytes, columns: ColumnMap | None = None) -> Citations:
    """Every record in the file, or why it was rejected. Raises `FormatError` to refuse the whole file."""
    name, found = open_citations(decode_sheets(data), columns)
    return Citations(name, list(checked_entries(found)))


def checked_entries(found: Iterator[Record | Rejection]) -> Iterator[Record | Rejection]:
    """Gives each record an id if it has none. Raises `FormatError` if there are no records, or too many."""
    position = 0
    for position, entry in enumerate(found, start=1):
        if position > limits.MAX_RECORDS:
            raise FormatError(f"the file has more than {limits.MAX_RECORDS:,} records; split it", entry.line)
        if isinstance(entry, Record) and not entry.id:
            entry = replace(entry, id=str(position))
        yield entry
    if not position:
        raise FormatError("the file has no records")


def open_citations(
    sheets: Mapping[str, str], columns: ColumnMap | None = None
) -> tuple[str, Iterator[Record | Rejection]]:
    """The format's name, and its records and rejections, which are read only as they are asked for."""
    found = _recognise(sheets[""][:HEAD_CHARS]) if "" in sheets else EXCEL
    if found in (CSV, EXCEL):
        return found.name, read_citation_sheets(sheets, columns)
    if columns:
        raise FormatError(f"this is {found.label}, and only CSV, TSV and Excel have columns to map")
    return found.name, found.read(sheets[""])


def _recognise(head: str) -> CitationFormat:
    """The format whose marker comes first, outside any quoted cell. A file with no marker is a table."""
    markers: dict[str, CitationFormat | str] = {}
    for one in FORMATS:
        markers |= {**one.lookalikes, one.marker: one}
    markers |= {marker: advice for marker, advice in UNREADABLE.items() if marker not in markers}
    starts = {
        marker: match.start()
        for marker in filter(None, markers)
        if (match := re.search(rf"^[^\S\n]*(?:{marker})", head, re.MULTILINE))
        and head.count('"', 0, match.start()) % 2 == 0
    }
    found = markers[min(starts, key=starts.__getitem__)] if starts else CSV
    if isinstance(found, str):
        raise FormatError(f"this looks like {found}")
    return found
