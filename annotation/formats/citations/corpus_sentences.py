"""The sentences of a corpus line, with their votes and targets. A fault raises `ValueError`."""

from collections.abc import Iterator
from typing import Any

from annotation.formats.cleaning import quoted, whole_number
from annotation.formats.records import GivenSentence, element_key
from annotation.formats.tables.answers import parse_answer, parse_name


def sentence_objects(value: Any) -> list[dict[str, Any]]:
    """The line's sentences, where a bare string stands for a sentence with that text."""
    items = [] if value is None else value
    if not isinstance(items, list) or not all(isinstance(item, dict | str) for item in items):
        raise ValueError('"sentences" must be a list of objects')
    return [{"text": item} if isinstance(item, str) else item for item in items]


def parse_sentences(items: list[dict[str, Any]], text: str) -> Iterator[GivenSentence]:
    end = 0
    for number, item in enumerate(items, start=1):
        try:
            start, end = _offsets(item, text, previous_end=end)
            yield GivenSentence(start, end, _votes(item), _targets(item))
        except ValueError as error:
            raise ValueError(f"sentence {number}: {error}") from error


def _offsets(item: dict[str, Any], text: str, previous_end: int) -> tuple[int, int]:
    if "start" not in item and isinstance(item.get("text"), str):
        start = text.find(item["text"], previous_end)
        if start < 0:
            raise ValueError("its text is not in the record's text, or is out of order")
        end = start + len(item["text"])
    else:
        start, end = _offset(item, "start"), _offset(item, "end")
    if not start < end <= len(text):
        raise ValueError(f"offsets {start} to {end} are empty or outside the text's {len(text)} characters")
    if start < previous_end:
        raise ValueError(f"it starts at {start}, so it overlaps the one before or is out of order")
    return start, end


def _offset(item: dict[str, Any], key: str) -> int:
    if (offset := whole_number(str(item.get(key)))) is None:
        raise ValueError(f'"{key}" must be a whole number, 0 or more')
    return offset


def _votes(item: dict[str, Any]) -> dict[str, dict[str, int | None]]:
    votes: dict[str, dict[str, int | None]] = {}
    for element, worker, value in _leaves(item, "votes"):
        answers = votes.setdefault(element_key(parse_name(element, "element")), {})
        _set_once(answers, parse_name(worker, "worker"), parse_answer(value))
    return votes


def _targets(item: dict[str, Any]) -> dict[str, dict[str, int]]:
    targets: dict[str, dict[str, int]] = {}
    for scheme, element, value in _leaves(item, "targets"):
        if (answer := parse_answer(value, "target")) is not None:
            answers = targets.setdefault(parse_name(scheme, "scheme").casefold(), {})
            _set_once(answers, element_key(parse_name(element, "element")), answer)
    return targets


def _leaves(item: dict[str, Any], key: str) -> list[tuple[str, str, Any]]:
    outer = item.get(key) or {}
    if not isinstance(outer, dict) or not all(isinstance(inner or {}, dict) for inner in outer.values()):
        raise ValueError(f'"{key}" must be an object of objects')
    return [(group, name, value) for group, inner in outer.items() for name, value in (inner or {}).items()]


def _set_once(answers: dict[str, Any], name: str, answer: int | None) -> None:
    """Two spellings of a name can meet here, and must then agree."""
    if answers.setdefault(name, answer) != answer:
        raise ValueError(f"there are two different answers for {quoted(name)}")
