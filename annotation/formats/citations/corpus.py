"""Corpus JSON Lines: one record a line, with its own text, sentences and votes where it has them."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from annotation.formats.citations.assembly import assemble, join_text, split_authors
from annotation.formats.citations.corpus_sentences import parse_sentences, sentence_objects
from annotation.formats.cleaning import TOO_DEEP, TOO_MANY_DIGITS, clean, storable_json
from annotation.formats.decoding import numbered_lines
from annotation.formats.records import Record, Rejection

MARKER = r"""\{\s*["']"""
NOT_FIELDS = {"text", "sentences", "spans", "crowd_spans"}
COMMENTS = ("#", "//", "```")
EMPTY_LINE = re.compile(r"\r?\n[^\S\n]*\n")


def read_corpus(text: str) -> Iterator[Record | Rejection]:
    for number, line in numbered_lines(text):
        if line.strip() and not line.lstrip().startswith(COMMENTS):
            try:
                yield _record(number, _parse(line))
            except ValueError as error:
                yield Rejection(number, str(error))


def _parse(line: str) -> dict[str, Any]:
    try:
        value = json.loads(line.strip().removesuffix(","), strict=False)
    except json.JSONDecodeError as error:
        raise ValueError(f"the line is not valid JSON: {error.msg} (column {error.colno})") from error
    except ValueError as error:
        raise ValueError(TOO_MANY_DIGITS) from error
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if not isinstance(value, dict):
        raise ValueError("the line is not a JSON object")
    return storable_json(value)


def _record(line: int, given: dict[str, Any]) -> Record | Rejection:
    values = {clean(key).casefold(): value for key, value in given.items()}
    sentences = sentence_objects(values.get("sentences"))
    title, abstract, text = (_string(values, key) for key in ("title", "abstract", "text"))
    if sentences and not text:
        abstract = abstract or " ".join(filter(None, (_string(item, "text") for item in sentences)))
        text = join_text(title, abstract)
    authors = values.get("authors")
    names = authors if isinstance(authors, list) else split_authors(_detail(values, "authors"))
    record = assemble(
        line,
        own_id=_string(values, "id"),
        title=title,
        sections=[abstract],
        exact=(*_split(text, title, abstract), text) if text.strip() else None,
        authors=[name for name in names if isinstance(name, str)],
        date=_detail(values, "year"),
        journal=_detail(values, "journal"),
        doi=_detail(values, "doi"),
        pmid=_detail(values, "pmid"),
        fields={key: value for key, value in given.items() if clean(key).casefold() not in NOT_FIELDS},
    )
    if isinstance(record, Rejection) or not sentences:
        return record
    return replace(record, sentences=tuple(parse_sentences(sentences, record.text)))


def _split(text: str, title: str, abstract: str) -> tuple[str, str]:
    # The text alone can't tell a title with no abstract from an abstract with no title.
    if text == join_text(title, abstract):
        return title, abstract
    gap = EMPTY_LINE.search(text)
    return (text[: gap.start()], text[gap.end() :]) if gap else ("", text)


def _string(values: dict[str, Any], key: str) -> str:
    if isinstance(values.get(key), dict | list | bool):
        raise ValueError(f'"{key}" must be a string')
    return _detail(values, key)


def _detail(values: dict[str, Any], key: str) -> str:
    """A value as text. One of another shape is no reason to lose the record: it stays in the fields."""
    value = values.get(key)
    return str(value) if isinstance(value, str | int | float) else ""
