"""A vocabulary as a table: a row for each concept, with its id, term, synonyms and tree numbers."""

import re

from annotation.formats.decoding import decode
from annotation.formats.records import FormatError
from annotation.formats.tables.table import find_header, table_rows
from annotation.formats.vocabularies.vocabulary_entries import Entries, Entry

COLUMNS = {
    "id": ["id", "code", "concept id", "descriptor ui", "mesh id", "unique id", "ui", "identifier"],
    "term": ["term", "preferred term", "descriptor name", "mesh heading", "heading", "name", "label"],
    "synonyms": ["synonyms", "synonym", "entry terms", "entry term", "aliases"],
    "tree_numbers": ["tree numbers", "tree number", "tree"],
}


def read_vocabulary_table(data: bytes) -> list[Entry]:
    text = decode(data)
    header = find_header(text, COLUMNS, essential=["id", "term"])
    if not header or not header.columns.keys() >= {"id", "term"}:
        raise FormatError(
            "this is neither MeSH's descriptor XML nor a table with the columns id and term",
            header.line if header else None,
        )
    entries = Entries()
    for line, cells in table_rows(text, header):
        if cause := header.overflow(cells):
            raise FormatError(cause, line)
        synonyms, numbers = (
            "|".join(cells[at] for at in header.columns.get(name, ()))
            for name in ("synonyms", "tree_numbers")
        )
        entries.add(
            line,
            header.value(cells, "id"),
            header.value(cells, "term"),
            # Not at commas, which inverted terms have, nor inside a name such as "t(9;22)".
            re.split(r"[|\n]|;(?![^(|]{0,20}\))", synonyms),
            re.split(r"[|;,\s]", numbers),
        )
    if not (found := entries.all()):
        raise FormatError("there are no concepts under the header", header.line)
    return found
