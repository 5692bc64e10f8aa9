"""Citations in BibTeX and BibLaTeX."""

import re
from collections.abc import Iterator

from annotation.formats.citations.assembly import assemble
from annotation.formats.citations.bibtex_entries import Entry, bibtex_entries
from annotation.formats.citations.latex import plain_text
from annotation.formats.records import Record, Rejection

MARKER = r"@[ \t]*[A-Za-z]+\s*(?:\{|\(\s*[^\s,()]+\s*,\s*\w+\s*=)"
NAME_BREAK = re.compile(r"[{}]|(?<=\s)and(?=\s)", re.IGNORECASE)


def read_bibtex(text: str) -> Iterator[Record | Rejection]:
    return (_record(entry) if isinstance(entry, Entry) else entry for entry in bibtex_entries(text))


def _record(entry: Entry) -> Record | Rejection:
    def first(*names: str) -> str:
        return next((value for name in names for value in entry.fields.get(name, ()) if value.strip()), "")

    link = first("url")
    from_pubmed = first("eprinttype").casefold() in ("pubmed", "pmid")
    return assemble(
        entry.line,
        own_id=entry.key,
        title=plain_text(": ".join(filter(None, (first("title", "booktitle"), first("subtitle"))))),
        sections=map(plain_text, dict.fromkeys(entry.fields.get("abstract") or [first("abstractnote")])),
        authors=(plain_text(name) for name in _names(first("author", "authors")) if name != "others"),
        date=first("year", "date", "earlyaccessdate"),
        journal=plain_text(first("journal", "journaltitle", "booktitle")),
        doi=re.sub(r"[\\{}]", "", f"{first('doi')} {link if 'doi.org/' in link else ''}"),
        pmid=plain_text(first("pmid", "pubmed_id", "pubmed-id") or (first("eprint") if from_pubmed else "")),
        fields={"@": [entry.kind], **entry.fields},
    )


def _names(authors: str) -> Iterator[str]:
    """An "and" inside braces is part of an organisation's name."""
    depth = start = 0
    for found in NAME_BREAK.finditer(authors):
        if found[0] in "{}":
            depth += 1 if found[0] == "{" else -1
        elif depth == 0:
            yield authors[start : found.start()].strip()
            start = found.end()
    yield authors[start:].strip()
