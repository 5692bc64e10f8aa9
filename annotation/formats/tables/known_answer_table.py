"""Reads a table of sentences whose answers are known: a row for each answer, or a column for each element."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from annotation.formats import limits
from annotation.formats.cleaning import clean, normalised, quoted
from annotation.formats.file_text import decode
from annotation.formats.records import FormatError, element_key
from annotation.formats.tables.csv_reader import Header, find_header, table_rows
from annotation.formats.tables.vote_table import parse_answer

COLUMNS = {
    "text": ["sentence text", "text", "sentence", "sentences"],
    "element": ["element", "element name", "pico element", "pico", "category"],
    "answer": [
        "answer",
        "gold answer",
        "correct answer",
        "gold",
        "gold label",
        "label",
        "truth",
        "ruling",
        "vote",
    ],
    "use": ["use", "use as", "purpose"],
    "explanation": ["explanation", "reason", "why", "feedback"],
}
USES = {
    **{use: use for use in ("gold", "test", "practice", "example")},
    **{"qualification": "test", "practise": "practice", "examples": "example"},
}
# Keeps the meanings of elements' own columns apart from those above.
OWN_COLUMN = "answer for "


@dataclass(frozen=True)
class KnownRow:
    """One sentence's known answer for one element, and what it is to be used as."""

    element: str
    text: str
    is_yes: bool
    use: str
    explanation: str = ""

    def __post_init__(self) -> None:
        if not any(map(str.isalpha, self.text)):
            raise ValueError(f"the sentence {quoted(self.text)} has no words; give its text, not an id")
        if max(len(self.text), len(self.explanation)) > limits.MAX_KNOWN_ANSWER_CHARS:
            raise ValueError(
                f"the sentence or its explanation is over {limits.MAX_KNOWN_ANSWER_CHARS:,} characters"
            )


def fingerprint(sentence: str) -> str:
    """A hash that is the same for a sentence however it was spaced, punctuated or capitalised."""
    return hashlib.sha256(re.sub(r"[\W_]+", "", normalised("NFKC", sentence).casefold()).encode()).hexdigest()


def read_known_answers(
    data: bytes, elements: Mapping[str, Sequence[str]], use: str, element: str = ""
) -> list[KnownRow]:
    """The answers in the file, each once. Raises `FormatError` at the first bad row.

    `elements` has the names that each element's key goes by. `use` and `element` stand in where a row gives
    none.
    """
    text = decode(data)
    own_columns = {OWN_COLUMN + key: names for key, names in elements.items()}
    header = find_header(text, own_columns | COLUMNS, essential=["text", "answer", *own_columns])
    if (
        not header
        or "text" not in header.columns
        or header.columns.keys().isdisjoint(["answer", *own_columns])
    ):
        cause = "the header needs the columns sentence and answer, or sentence and one for each element"
        raise FormatError(cause, header.line if header else None)
    keys = {element_key(name): key for key, names in elements.items() for name in names}
    found: dict[tuple[str, str], tuple[int, KnownRow]] = {}
    for count, (line, cells) in enumerate(table_rows(text, header), start=1):
        if max(count, len(found) + 1) > limits.MAX_KNOWN_ANSWERS:
            raise FormatError(f"the file has more than {limits.MAX_KNOWN_ANSWERS:,} answers", line)
        try:
            rows = list(_rows(header, cells, keys, use, element))
        except ValueError as error:
            raise FormatError(str(error), line) from error
        for row in rows:
            first_line, first = found.setdefault((row.element, fingerprint(row.text)), (line, row))
            if (first.is_yes, first.use) != (row.is_yes, row.use):
                raise FormatError(f"line {first_line} gives this sentence another answer or use", line)
    if not found:
        raise FormatError("there are no answers under the header", header.line)
    return [row for _, row in found.values()]


def _rows(
    header: Header, cells: list[str], keys: Mapping[str, str], use: str, element: str
) -> Iterator[KnownRow]:
    if cause := header.overflow(cells):
        raise ValueError(cause)
    # Only the best-named column counts, since "sentence" beside "text" holds ids.
    values = {meaning: clean(cells[positions[0]]) for meaning, positions in header.columns.items()}
    if not values["text"]:
        raise ValueError("the sentence is empty; fill it in")
    if (its_use := USES.get((values.get("use") or use).casefold())) is None:
        raise ValueError(f"the use {quoted(values['use'])} is not gold, test, practice or example")
    for key, is_yes in _answers(values, keys, element).items():
        yield KnownRow(key, values["text"], is_yes, its_use, values.get("explanation", ""))


def _yes_or_no(cell: str) -> bool | None:
    try:
        answer = parse_answer(cell)
    except ValueError as error:
        raise ValueError(f"the answer {quoted(cell)} is not understood; write yes or no") from error
    return None if answer is None else bool(answer)


def _answers(values: Mapping[str, str], keys: Mapping[str, str], element: str) -> dict[str, bool]:
    if "answer" not in values:
        own = {m.removeprefix(OWN_COLUMN): cell for m, cell in values.items() if m.startswith(OWN_COLUMN)}
        answers = {key: _yes_or_no(cell) for key, cell in own.items()}
        return {key: answer for key, answer in answers.items() if answer is not None}
    if not (name := values.get("element") or element):
        raise ValueError("the row has no element; add a column for it, or choose one when you upload")
    if element_key(name) not in keys:
        raise ValueError(
            f"the project has no element {quoted(name)}; it has {', '.join(dict.fromkeys(keys.values()))}"
        )
    if (answer := _yes_or_no(values["answer"])) is None:
        raise ValueError("a known answer must be yes or no; fill it in, or remove the row")
    return {keys[element_key(name)]: answer}
