"""What both readers of vocabularies return, and the checks that they share."""

from collections.abc import Iterable
from dataclasses import dataclass

from annotation.formats import limits
from annotation.formats.cleaning import clean, quoted
from annotation.formats.records import FormatError


@dataclass(frozen=True)
class Entry:
    code: str
    term: str
    synonyms: tuple[str, ...] = ()
    tree_numbers: tuple[str, ...] = ()


class Entries:
    """Gathers a file's entries. Rows that repeat an id and its term add their synonyms and places to it."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[int, str, dict[str, None], dict[str, None]]] = {}
        self.names = 0

    def add(self, line: int, code: str, term: str, synonyms: Iterable[str], numbers: Iterable[str]) -> None:
        term = _checked(term, "term", limits.MAX_TERM_CHARS, line)
        code = _checked(code, "id", limits.MAX_CODE_CHARS, line)
        first_line, first_term, its_synonyms, places = self._found.setdefault(code, (line, term, {}, {}))
        if term != first_term:
            cause = f"the id {quoted(code)} is {quoted(first_term)} on line {first_line}"
            raise FormatError(f"{cause}, and {quoted(term)} here; give each term its own id", line)
        if len(self._found) > limits.MAX_CONCEPTS:
            raise FormatError(f"the vocabulary has more than {limits.MAX_CONCEPTS:,} concepts", line)
        self._count(line)
        for kept, values, what in ((its_synonyms, synonyms, "synonym"), (places, numbers, "tree number")):
            for value in filter(None, map(clean, values)):
                self._count(line)
                # Some of MeSH's chemical names are longer than any span, and are simply of no use.
                if what == "tree number" or len(value) <= limits.MAX_TERM_CHARS:
                    kept[_checked(value, what, limits.MAX_TERM_CHARS, line)] = None

    def all(self) -> list[Entry]:
        return [
            Entry(code, term, tuple(name for name in synonyms if name != term), tuple(numbers))
            for code, (_, term, synonyms, numbers) in self._found.items()
        ]

    def _count(self, line: int) -> None:
        self.names += 1
        if self.names > limits.MAX_CONCEPT_NAMES:
            cause = f"the vocabulary has more than {limits.MAX_CONCEPT_NAMES:,} names and tree numbers"
            raise FormatError(cause, line)


def _checked(value: str, what: str, longest: int, line: int) -> str:
    if not (value := clean(value)):
        raise FormatError(f"the {what} is empty; fill it in", line)
    if len(value) > longest:
        raise FormatError(f"the {what} {quoted(value)} is longer than {longest} characters", line)
    return value
