"""Reads what `simulate` needs of a finished review: its question, and each record's final decision."""

import json

from annotation.formats.cleaning import TOO_DEEP, TOO_MANY_DIGITS, clean, is_too_deep, name_key, quoted
from annotation.formats.file_text import decode
from annotation.formats.records import FormatError, Record
from annotation.formats.tables.vote_table import parse_answer

PARTS = {
    "population": ("population", "populations", "participants", "patients", "p"),
    "intervention": ("intervention", "interventions", "i"),
    "comparator": ("comparator", "comparators", "comparison", "control", "c"),
    "outcome": ("outcome", "outcomes", "o"),
}
# The best first, without spaces or punctuation.
DECISION_COLUMNS = ("included", "labelincluded", "finalincluded", "include", "relevant", "label", "decision")
DECISIONS = {
    **dict.fromkeys(("include", "included", "relevant"), 1),
    **dict.fromkeys(("exclude", "excluded", "irrelevant"), 0),
}


def read_question(data: bytes) -> dict[str, str]:
    """The parts of a review's question, from a JSON object."""
    if is_too_deep(text := decode(data)):
        raise FormatError(TOO_DEEP)
    try:
        given = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise FormatError(f"the question is not valid JSON: {error.msg}", error.lineno) from error
    except ValueError as error:
        raise FormatError(TOO_MANY_DIGITS) from error
    values = {name_key(name): value for name, value in given.items()} if isinstance(given, dict) else {}
    parts = {
        part: ", ".join(_words(values, name) for name in names if values.get(name))
        for part, names in PARTS.items()
    }
    if not any(parts.values()):
        raise FormatError('the question needs a "population", an "intervention" or an "outcome"')
    return {part: words for part, words in parts.items() if words}


def decisions_in(records: list[Record]) -> list[bool]:
    """Whether each record was included, from the column that says so."""
    named = {name_key(name): name for record in records for name in record.fields}
    if not (column := next((named[key] for key in DECISION_COLUMNS if key in named), None)):
        raise FormatError('no column is named "included"; add one, with 1 or 0 for each record')
    return [_decision(record, column) for record in records]


def _words(values: dict[str, object], name: str) -> str:
    value = values[name]
    pieces = value if isinstance(value, list) else [value]
    if not all(isinstance(piece, str) for piece in pieces):
        raise FormatError(f'"{name}" must be text, or a list of texts')
    return clean(", ".join(map(str, pieces)))


def _decision(record: Record, column: str) -> bool:
    cell = record.fields.get(column, "")
    try:
        answer = DECISIONS[name_key(str(cell))] if name_key(str(cell)) in DECISIONS else parse_answer(cell)
    except ValueError:
        answer = None
    if answer is None:
        raise FormatError(f"{quoted(column)} is {quoted(cell)}; write 1 or 0", record.line)
    return bool(answer)
