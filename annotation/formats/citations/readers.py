"""Reads a file of citations in whichever format its content shows."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from annotation.formats import limits
from annotation.formats.citations import (
    bibtex,
    clinical_trials,
    corpus,
    endnote_xml,
    medline,
    pubmed_xml,
    ris,
    web_of_science,
)
from annotation.formats.citations.citation_table import read_citation_sheets, read_citation_table
from annotation.formats.citations.column_map import ColumnMap
from annotation.formats.decoding import decode_sheets
from annotation.formats.records import Citations, FormatError, Record, Rejection

Reader = Callable[[str], Iterator[Record | Rejection]]

# Each format has a marker: a pattern for the start of a line. A file with no marker is a table.
# Of markers that match at one place, the first listed wins. A string says why a format is refused.
MARKERS: dict[str, tuple[str, Reader] | str] = {
    bibtex.MARKER: ("bibtex", bibtex.read_bibtex),
    endnote_xml.MARKER: ("endnote-xml", endnote_xml.read_endnote_xml),
    web_of_science.TAGGED_MARKER: ("web-of-science", web_of_science.read_tagged),
    web_of_science.TABBED_MARKER: ("web-of-science", web_of_science.read_tabbed),
    clinical_trials.MARKER: ("clinicaltrials.gov", clinical_trials.read_clinical_trials),
    r"%0 \w": "EndNote's tagged text; export RIS (RefMan) instead",
    r"(?i:<!DOCTYPE html|<html)": "a web page; download the export itself, as RIS or CSV",
    r"\A\s*<\?xml(?!(?s:.*)<Pubmed)": "XML that is not PubMed's or EndNote's; export RIS or CSV instead",
    r"\{\\rtf": "rich text; save it as plain text",
    r'"?TITLE"?,.*\n(?:.*\n)?"?AUTHOR NAMES"?,': "Embase's CSV with fields by row; export them by column",
    # An array, an object spread over lines, or a lone object that only wraps the records.
    r'\A\s*(?:\[\s*[{\]]|\{(?:.*[\[{])? *\n|\{(?!.*"(?i:text|title|abstract|sentences)"\s*:).*\s*\Z'
    r'|\{\s*"(?!sentences|spans|authors)\w+"\s*:\s*\[\s*\{.*\s*\Z)': (
        "a JSON document; export CSV instead, or JSON Lines with one record on each line"
    ),
    ris.MARKER: ("ris", ris.read_ris),
    medline.MARKER: ("medline", medline.read_medline),
    pubmed_xml.MARKER: ("pubmed-xml", pubmed_xml.read_pubmed_xml),
    corpus.MARKER: ("jsonl", corpus.read_corpus),
}
HEAD_CHARS = 200_000
TABLES = ("csv", "xlsx")
FORMAT_NAMES = {
    "bibtex": "BibTeX",
    "clinicaltrials.gov": "ClinicalTrials.gov JSON",
    "csv": "CSV",
    "endnote-xml": "EndNote XML",
    "jsonl": "JSON Lines",
    "medline": "MEDLINE",
    "pubmed-xml": "PubMed XML",
    "ris": "RIS",
    "web-of-science": "Web of Science",
    "xlsx": "Excel",
}


def read_citations(data: bytes, columns: ColumnMap | None = None) -> Citations:
    """Every record in the file, or why it was rejected. Raises `FormatError` to refuse the whole file."""
    name, found = open_citations(decode_sheets(data), columns)
    return Citations(name, list(checked_entries(found)))


def checked_entries(found: Iterator[Record | Rejection]) -> Iterator[Record | Rejection]:
    """Each record with an id. Raises `FormatError` if there are none, or too many."""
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
    """The format's name, and its entries, which are read only as they are asked for."""
    if "" not in sheets:
        return "xlsx", read_citation_sheets(sheets, columns)
    name, reader = _recognise(sheets[""][:HEAD_CHARS])
    if name in TABLES:
        return name, read_citation_table(sheets[""], columns)
    if columns:
        raise FormatError(f"this is {FORMAT_NAMES[name]}, and only CSV, TSV and Excel have columns to map")
    return name, reader(sheets[""])


def _recognise(head: str) -> tuple[str, Reader]:
    """The earliest marker decides, unless it lies inside a table's quoted cell."""
    starts = {
        marker: match.start()
        for marker in MARKERS
        if (match := re.search(rf"^[^\S\n]*(?:{marker})", head, re.MULTILINE))
        and head.count('"', 0, match.start()) % 2 == 0
    }
    if not starts:
        return "csv", read_citation_table
    known = MARKERS[min(starts, key=starts.__getitem__)]
    if isinstance(known, str):
        raise FormatError(f"this looks like {known}")
    return known
