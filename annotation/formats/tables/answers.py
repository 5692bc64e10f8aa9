"""The parts of a vote, spelt as a vote table or a corpus line may have them."""

from annotation.formats.cleaning import clean, quoted, whole_number
from annotation.formats.limits import MAX_ID_CHARS

ANSWERS: dict[str, int | None] = {
    **dict.fromkeys(("1", "yes", "y", "true", "t"), 1),
    **dict.fromkeys(("0", "no", "n", "false", "f"), 0),
    **dict.fromkeys(("", "?", "unsure", "not sure", "na", "n/a", "#n/a", "null", "nan")),
}


def parse_answer(value: object, what: str = "vote") -> int | None:
    spelling = "" if value is None else clean(str(value)).casefold()
    if spelling in ANSWERS:
        return ANSWERS[spelling]
    if (number := whole_number(spelling)) in (0, 1):
        return number
    raise ValueError(f"the {what} {quoted(value)} is not understood; write yes, no or unsure")


def parse_name(value: str, what: str) -> str:
    name = clean(value)
    if not name:
        raise ValueError(f"the {what} is empty; fill it in")
    if len(name) > MAX_ID_CHARS:
        raise ValueError(f"the {what} {quoted(name)} is longer than {MAX_ID_CHARS} characters; shorten it")
    return name
