"""A record of any format as RIS, under the tags that Zotero and EndNote read."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from annotation.formats.cleaning import clean
from annotation.formats.records import Record
from annotation.formats.writers.lines import BYTE_ORDER_MARK
from annotation.formats.writers.ris_tags import CITATION_NAMES, TYPE_FIELDS, TYPES, plain, tag_for

Line = tuple[str, str]

# The mark tells EndNote the encoding. Some readers miss a record that starts on the mark's own line.
RIS_START = BYTE_ORDER_MARK + "\r\n"
MAX_KEYWORD_CHARS = 255
# A value this long that equals the title or the abstract is that, whatever its column is called.
NO_COINCIDENCE_CHARS = 30
TYPE = re.compile(r"[A-Z]{3,7}")
# Without a comma, Zotero takes "Doe JA" for an organisation, and EndNote for someone called JA.
BEFORE_INITIALS = re.compile(r"(?<=[^\W\dA-Z]) (?=(?:[A-Z]\.?-?){1,3}$)")
PAGE_RANGE = re.compile(r"(\w+) ?[-–]+ ?(\w+)")
COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()]{0,200}\))")
# Zotero reads notes and keywords as HTML, and would drop the rest of "dose<median".
OPENS_A_TAG = re.compile(r"<(?=[A-Za-z/!?])")
# The others have all of a record's keywords in one value.
KEYWORDS_APART = {"ris", "medline", "pubmed-xml", "endnote-xml"}


def ris_record(
    record: Record, file_format: str, *, volume: str, issue: str, pages: str, more: Iterable[Line] = ()
) -> str:
    """Each value is made one line, so none can pass for a tag."""
    first_page, last_page = found.groups() if (found := PAGE_RANGE.fullmatch(pages)) else (pages, "")
    citation = [
        ("TY", _type(record.fields)),
        ("TI", record.title),
        *(("AU", name if "," in name else BEFORE_INITIALS.sub(", ", name)) for name in record.authors),
        ("PY", str(record.year or "")),
        ("T2", record.journal),
        *(("VL", volume), ("IS", issue), ("SP", first_page), ("EP", last_page)),
        ("DO", record.doi),
        ("AB", record.abstract),
        ("ID", record.id),
    ]
    said = {plain(value) for value in (*dict(citation).values(), "".join(record.authors), pages, record.pmid)}
    lines = list(_original_fields(record.fields, file_format, said))
    if record.pmid:
        lines += [] if "AN" in dict(lines) else [("AN", record.pmid)]
        lines.append(("UR", f"https://pubmed.ncbi.nlm.nih.gov/{record.pmid}/"))
    # Two authors may share a name, so only the other lines are kept from repeating.
    written = ((tag, clean(value)) for tag, value in (*citation, *dict.fromkeys([*lines, *more])))
    return "".join(f"{tag}  - {value}\r\n" for tag, value in written if value) + "ER  - \r\n\r\n"


def keyword(text: str) -> Line:
    """Zotero would split it at a semicolon."""
    text = OPENS_A_TAG.sub("< ", text.replace(";", ","))
    return "KW", text if len(text) <= MAX_KEYWORD_CHARS else f"{text[: MAX_KEYWORD_CHARS - 1]}…"


def note(tag: str, parts: Iterable[str]) -> Line:
    return tag, OPENS_A_TAG.sub("< ", " | ".join(parts))


def _type(fields: Mapping[str, Any]) -> str:
    if TYPE.fullmatch(own := "".join(_values(fields.get("TY"))).upper()):
        return own
    named = (TYPES.get(plain(value)) for name in TYPE_FIELDS for value in _values(fields.get(name)))
    return next(filter(None, named), "JOUR")


def _original_fields(fields: Mapping[str, Any], file_format: str, said: set[str]) -> Iterator[Line]:
    """Those with no tag share one note, since Zotero makes a note of each N1."""
    untagged = []
    for name, field in fields.items():
        values = _values(field)
        if (tag := tag_for(file_format, name)) == "KW" and file_format not in KEYWORDS_APART:
            yield from ((tag, word.strip()) for value in values for word in _keywords(value))
        elif tag:
            yield from ((tag, value) for value in values)
        elif (text := "; ".join(values)) and not _is_repeat(name, text, said):
            untagged.append(f"{name}: {text}")
    if untagged:
        yield note("N1", [f"Original fields: {untagged[0]}", *untagged[1:]])


def _is_repeat(name: str, text: str, said: set[str]) -> bool:
    return (len(text) > NO_COINCIDENCE_CHARS or plain(name) in CITATION_NAMES) and plain(text) in said


def _keywords(text: str) -> list[str]:
    words = re.split(r"[;|]", text)
    return words if len(words) > 1 else COMMA_OUTSIDE_BRACKETS.split(text)


def _values(field: Any) -> list[str]:
    return [
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for value in (field if isinstance(field, list) else [field])
        if value is not None
    ]
