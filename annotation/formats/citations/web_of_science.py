"""Reads Web of Science's plain text and tab-delimited exports."""

import re
from collections.abc import Iterator

from annotation.formats.citations.citation_format import CitationFormat, assemble, tagged_records
from annotation.formats.citations.citation_table import CSV
from annotation.formats.records import Record, Rejection

TAGGED_MARKER = r"FN .*\n\s*VR |PT [A-Z] *\n\s*[A-Z][A-Z0-9] "
TABBED_MARKER = r"(?i:PT(?=.*\tTI\b)(?:\t[A-Z][A-Z0-9]){4,})[^\S\n]*$"
# ER ends a record only when it is alone on its line.
TAG = re.compile(r"(?!ER +\S)(?P<tag>[A-Z][A-Z0-9])(?=\s|$)")
# Exports come in batches that people join, so these can stand anywhere.
FILE_TAGS = re.compile(r"^(?:(?:EF\ufeff?)?FN .*|VR [\d.]+ *|EF *)$", re.MULTILINE)
LISTS = {"AU", "AF", "BA", "BF", "BE", "CA", "GP", "CR", "C1"}
# A cell is properly quoted if a spreadsheet saved the file again.
OPENS_WITH_QUOTE = re.compile(r'(?<![^\t\n]) *(?:(?P<quoted>"(?:[^"\t]|"")*+")(?![^\t\n])|"[^\t\n]*)')
LAYOUT = re.compile(rf"^[^\S\n]*(?:{TAGGED_MARKER}|(?P<tabbed>{TABBED_MARKER}))", re.MULTILINE)
RIS_TAGS = {
    **{"BE": "A2", "C1": "AD", "UT": "AN", "AR": "C7", "PI": "CY", "PD": "DA", "JI": "J2", "DE": "KW"},
    **{"ID": "KW", "LA": "LA", "DT": "M3", "PU": "PB", "SN": "SN", "EI": "SN", "BN": "SN", "SE": "T3"},
}


def _read(text: str) -> Iterator[Record | Rejection]:
    layout = LAYOUT.search(text)
    if layout and layout["tabbed"]:
        # The export never quotes a cell, so a quote that opens a title is part of it.
        return CSV.read(OPENS_WITH_QUOTE.sub(_quoted, text))
    return _read_tagged(text)


def _read_tagged(text: str) -> Iterator[Record | Rejection]:
    for tags in tagged_records(FILE_TAGS.sub("", text), TAG, openers={"PT"}):
        # In a list, an indented line is the next value.
        for tag in LISTS & tags.lines.keys():
            tags.lines[tag] = [[line] for lines in tags.lines[tag] for line in lines]
        accession = tags.first("UT")
        yield assemble(
            tags.line,
            accession=accession,
            title=tags.first("TI", "FT", "Z1"),
            sections=[tags.joined("AB", "Z4")],
            authors=tags.every("AF", "AU", "BF", "BA") + tags.every("CA", "GP"),
            date=tags.first("PY", "EA", "PD"),
            journal=tags.first("SO", "JI", "J9"),
            doi=tags.first("DI"),
            pmid=tags.first("PM") or accession.partition("MEDLINE:")[2],
            fields=tags.fields(),
        )


def _quoted(cell: re.Match[str]) -> str:
    return cell["quoted"] or '"' + cell[0].replace('"', '""') + '"'


FORMAT = CitationFormat(
    "web-of-science",
    "Web of Science",
    f"{TAGGED_MARKER}|{TABBED_MARKER}",
    _read,
    database="Web of Science",
    ris_tags=RIS_TAGS,
)
