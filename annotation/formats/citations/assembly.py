"""Turns the raw values that a reader found into a record, by the same rules for every format."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from annotation.formats.cleaning import clean, whole_number
from annotation.formats.limits import MAX_ID_CHARS, MAX_TEXT_CHARS
from annotation.formats.records import Record, Rejection

DOI = re.compile(r"\b10\.\d[\d.]{0,15}/\S+")
YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?=\d{4}\b|\D|$)")
# The comma in "Doe J, Roe R" and "Doe, J., Roe, R.", but not in "DOE, J" or "Doe, J., Jr.".
COMMA_AFTER_INITIALS = re.compile(r"(?<=[A-Z.]), (?!(?:[A-Z][. -]{0,2}){1,3}(?:,|$)|[JS]r\b)")
# What R, pandas, Excel and Scopus write where there is no value.
PLACEHOLDERS = {"NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "[No abstract available]"}


def assemble(
    line: int,
    *,
    title: str,
    sections: Iterable[str],
    fields: dict[str, Any],
    own_id: str = "",
    accession: str = "",
    authors: Iterable[str] = (),
    date: str = "",
    journal: str = "",
    doi: str = "",
    pmid: str = "",
    exact: tuple[str, str, str] | None = None,
) -> Record | Rejection:
    """`sections` become the abstract's lines. `exact` is a title, abstract and text to keep untouched."""
    title, abstract = present(title), "\n".join(filter(None, map(present, sections)))
    title, abstract, text = exact or (title, abstract, join_text(title, abstract))
    doi, pmid = bare_doi(doi), bare_pmid(pmid)
    record_id = own_id if present(own_id) else pmid or present(accession) or doi
    if not text.strip():
        return Rejection(line, "the record has neither a title nor an abstract")
    if len(text) > MAX_TEXT_CHARS:
        return Rejection(line, f"the text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARS:,}")
    if len(record_id) > MAX_ID_CHARS:
        return Rejection(line, f"the id is longer than {MAX_ID_CHARS} characters")
    year = YEAR.search(date)
    return Record(
        line=line,
        id=record_id,
        title=title,
        abstract=abstract,
        text=text,
        authors=tuple(filter(None, map(present, authors))),
        year=int(year[0]) if year else None,
        journal=present(journal),
        doi=doi,
        pmid=pmid,
        fields=fields,
    )


def join_text(title: str, abstract: str) -> str:
    return "\n\n".join(filter(None, (title, abstract)))


def split_authors(names: str) -> list[str]:
    """The names in a cell that lists them all."""
    groups = present(names).split(";" if ";" in names else " and ")
    return [name for group in groups for name in COMMA_AFTER_INITIALS.split(group)]


def present(raw: str) -> str:
    """Cleaned, and empty if it only stands for a missing value."""
    value = clean(raw)
    return "" if value in PLACEHOLDERS else value


def bare_doi(raw: str) -> str:
    match = DOI.search(clean(unquote(raw)))
    doi = match[0].rstrip(".,;").lower() if match else ""
    return doi if len(doi) <= MAX_ID_CHARS else ""


def bare_pmid(raw: str) -> str:
    return str(whole_number(clean(raw).upper().removeprefix("PMID").lstrip(": ")) or "")
