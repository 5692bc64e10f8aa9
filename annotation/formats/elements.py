"""Reads and writes an elements file: JSON with each element's wording and examples."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from annotation.formats import limits
from annotation.formats.cleaning import TOO_DEEP, clean, is_too_deep, name_key, quoted, storable, whole_number
from annotation.formats.file_text import decode
from annotation.formats.records import FormatError, element_key


@dataclass(frozen=True)
class GivenExample:
    text: str
    # All of its spans, so none makes it a no. None is a yes whose words nobody has marked.
    spans: list[tuple[int, int]] | None


@dataclass(frozen=True)
class GivenElement:
    name: str
    question: str = ""
    ask: str = ""
    instructions: str = ""
    seed_words: str = ""
    examples: Sequence[GivenExample] = ()

    @property
    def key(self) -> str:
        return element_key(self.name)


def read_elements(data: bytes) -> list[GivenElement]:
    """The file's elements. It may hold a list of them, or one alone."""
    if len(data) > limits.MAX_ELEMENTS_BYTES:
        raise FormatError(f"the file is larger than {limits.MAX_ELEMENTS_BYTES:,} bytes")
    if is_too_deep(text := decode(data)):
        raise FormatError(TOO_DEEP)
    try:
        given = json.loads(text)
    except ValueError as error:
        cause = f"this is not JSON ({getattr(error, 'msg', 'a number is too long')})"
        raise FormatError(cause, getattr(error, "lineno", None)) from error
    elements = [_element(one, n) for n, one in enumerate(given if isinstance(given, list) else [given], 1)]
    if not 0 < len(elements) <= limits.MAX_ELEMENTS:
        raise FormatError(f"the file lists {len(elements):,} elements, and needs 1 to {limits.MAX_ELEMENTS}")
    keys = [element.key for element in elements]
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise FormatError(f"the element {quoted(twice[0])} is listed twice")
    return elements


def write_elements(elements: Sequence[GivenElement]) -> bytes:
    return json.dumps(list(map(asdict, elements)), ensure_ascii=False, indent=1).encode()


def _element(given: Any, number: int) -> GivenElement:
    fields = _fields(given, f"element {number}")
    texts = {}
    for name, most in limits.MAX_WORDING_CHARS.items():
        value = fields.get(name_key(name)) or ""
        if name == "seed_words" and isinstance(value, list):
            value = ", ".join(map(str, value))
        if not isinstance(value, str) or len(value) > most:
            raise FormatError(f"element {number}: “{name}” must be text of at most {most:,} characters")
        texts[name] = storable(value).strip() if name == "instructions" else clean(value)
    if not element_key(texts["name"]):
        raise FormatError(f"element {number} has no “name”")
    if not isinstance(examples := fields.get("examples") or [], list):
        raise FormatError(f"{texts['name']}: “examples” must be a list")
    read = [_example(one, f"{texts['name']}, example {n}") for n, one in enumerate(examples, 1)]
    return GivenElement(**texts, examples=read)


def _example(given: Any, place: str) -> GivenExample:
    fields = _fields(given, place)
    text, spans = fields.get("text"), fields.get("spans")
    if not isinstance(text, str) or not text.strip() or len(text) > limits.MAX_TEXT_CHARS:
        raise FormatError(f"{place}: it needs a “text” of at most {limits.MAX_TEXT_CHARS:,} characters")
    if not isinstance(spans, list | None):
        raise FormatError(f"{place}: “spans” must be a list, such as [[23, 31]]")
    return GivenExample(storable(text), None if spans is None else [_span(one, text, place) for one in spans])


def _span(given: Any, text: str, place: str) -> tuple[int, int]:
    # As a corpus has them, or as `extract` writes them.
    ends = [given.get("start"), given.get("end")] if isinstance(given, dict) else given
    match [whole_number(str(end)) for end in ends] if isinstance(ends, list) else None:
        case [int(start), int(end)] if start < end <= len(text) and text[start:end].strip():
            return start, end
        case [int(start), int(end)]:
            raise FormatError(
                f"{place}: the span {start} to {end} marks no words of its {len(text)} characters"
            )
    raise FormatError(f"{place}: a span must be two whole numbers, such as [23, 31], and not {quoted(given)}")


def _fields(given: Any, place: str) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise FormatError(f"{place} must be an object in braces, and not {quoted(given)}")
    return {name_key(name): value for name, value in given.items()}
