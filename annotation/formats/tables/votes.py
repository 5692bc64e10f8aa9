"""Reads a table of votes: one row for each worker's answer about one element in one sentence."""

from annotation.formats import limits
from annotation.formats.cleaning import quoted
from annotation.formats.decoding import decode
from annotation.formats.records import FormatError, VoteRow, element_key
from annotation.formats.tables.answers import parse_answer, parse_name
from annotation.formats.tables.table import Header, find_header, table_rows

COLUMNS = {
    "sentence": ["sentence id", "sentence", "sent id", "item id", "item", "task id", "task"],
    "element": ["element", "element name", "pico element", "pico", "category", "question"],
    "worker": [
        *("worker id", "worker", "annotator id", "annotator", "rater id", "rater"),
        *("voter", "user id", "user", "prolific pid"),
    ],
    "vote": ["vote", "answer", "response", "label", "judgement", "judgment", "value"],
}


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
