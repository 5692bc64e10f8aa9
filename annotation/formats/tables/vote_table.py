"""Reads a table of votes: one row for each worker's answer about one element in one sentence."""

from dataclasses import dataclass

from annotation.formats import limits
from annotation.formats.cleaning import clean, quoted, whole_number
from annotation.formats.file_text import decode
from annotation.formats.records import FormatError, element_key
from annotation.formats.tables.csv_reader import Header, find_header, table_rows

COLUMNS = {
    "sentence": ["sentence id", "sentence", "sent id", "item id", "item", "task id", "task"],
    "element": ["element", "element name", "pico element", "pico", "category", "question"],
    "worker": [
        *("worker id", "worker", "annotator id", "annotator", "rater id", "rater"),
        *("voter", "user id", "user", "prolific pid"),
    ],
    "vote": ["vote", "answer", "response", "label", "judgement", "judgment", "value"],
}
ANSWERS: dict[str, int | None] = {
    **dict.fromkeys(("1", "yes", "y", "true", "t"), 1),
    **dict.fromkeys(("0", "no", "n", "false", "f"), 0),
    **dict.fromkeys(("", "?", "unsure", "not sure", "na", "n/a", "#n/a", "null", "nan")),
}


@dataclass(frozen=True)
class VoteRow:
    """One vote from a file. Its answer is 1 for yes, 0 for no and None for unsure."""

    sentence: str
    element: str
    worker: str
    answer: int | None


def read_votes(data: bytes) -> list[VoteRow]:
    """The votes in the file's order, each once. Raises `FormatError` at the first bad row."""
    text = decode(data)
    header = find_header(text, COLUMNS, essential=COLUMNS)
    if missing := [name for name in COLUMNS if not header or name not in header.columns]:
        cause = f"no column for {', '.join(missing)}; the header needs sentence, element, worker and vote"
        raise FormatError(cause, header.line if header else None)
    assert header
    votes: dict[tuple[str, str, str], tuple[int, VoteRow]] = {}
    whole_names: dict[str, str] = {}
    for count, (line, cells) in enumerate(table_rows(text, header), start=1):
        if count > limits.MAX_VOTES:
            raise FormatError(f"the file has more than {limits.MAX_VOTES:,} votes; split it", line)
        try:
            vote = _vote(header, cells)
        except ValueError as error:
            raise FormatError(str(error), line) from error
        if len(name := cells[header.columns["element"][0]]) >= limits.MAX_ELEMENT_CHARS:
            whole = element_key(name, most_chars=None)
            if whole_names.setdefault(vote.element, whole) != whole:
                cause = f"two elements' names have the same first {limits.MAX_ELEMENT_CHARS} characters"
                raise FormatError(f"{cause}, so their votes would be mixed; shorten them", line)
        first_line, first = votes.setdefault((vote.sentence, vote.element, vote.worker), (line, vote))
        if first.answer != vote.answer:
            raise FormatError(
                f"worker {quoted(vote.worker)} gave another answer on line {first_line} for "
                f"{quoted(vote.element)} in sentence {quoted(vote.sentence)}; remove one of the two rows",
                line,
            )
    if not votes:
        raise FormatError("there are no votes under the header", header.line)
    return [vote for _, vote in votes.values()]


def parse_answer(value: object, what: str = "vote") -> int | None:
    """1, 0 or None (unsure), however a file spells it. Raises `ValueError` for anything else."""
    spelling = "" if value is None else clean(str(value)).casefold()
    if spelling in ANSWERS:
        return ANSWERS[spelling]
    if (number := whole_number(spelling)) in (0, 1):
        return number
    raise ValueError(f"the {what} {quoted(value)} is not understood; write yes, no or unsure")


def parse_name(value: str, what: str) -> str:
    """A worker's or an element's name, cleaned. Raises `ValueError` if it is empty or too long."""
    name = clean(value)
    if not name:
        raise ValueError(f"the {what} is empty; fill it in")
    if len(name) > limits.MAX_ID_CHARS:
        raise ValueError(
            f"the {what} {quoted(name)} is longer than {limits.MAX_ID_CHARS} characters; shorten it"
        )
    return name


def _vote(header: Header, cells: list[str]) -> VoteRow:
    if cause := header.overflow(cells):
        raise ValueError(cause)
    # Only the best-named column counts: an empty vote means unsure, not "look in the next column".
    sentence, element, worker, answer = (cells[header.columns[name][0]] for name in COLUMNS)
    if not sentence:
        raise ValueError("the sentence is empty; fill it in")
    return VoteRow(
        sentence,
        element_key(parse_name(element, "element")),
        parse_name(worker, "worker"),
        parse_answer(answer),
    )
