"""Splits the `TAG - value` layout that RIS, MEDLINE and Web of Science share into records."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from annotation.formats.file_text import numbered_lines
from annotation.formats.records import FormatError


@dataclass
class TaggedRecord:
    """One record's tags and their values."""

    line: int
    # tag -> its values -> the lines that each is wrapped over
    lines: dict[str, list[list[str]]] = field(default_factory=dict)

    def every(self, *tags: str) -> list[str]:
        """The values of the first of these tags that has any."""
        for tag in tags:
            if values := [" ".join(lines) for lines in self.lines.get(tag, ()) if lines]:
                return values
        return []

    def first(self, *tags: str) -> str:
        return next(iter(self.every(*tags)), "")

    def joined(self, *tags: str) -> str:
        return " ".join(dict.fromkeys(self.every(*tags)))

    def fields(self) -> dict[str, list[str]]:
        return {tag: values for tag in self.lines if (values := self.every(tag))}


def tagged_records(
    text: str, tag_pattern: re.Pattern[str], openers: Container[str], one_per_line: Container[str] = ()
) -> Iterator[TaggedRecord]:
    """The records in the text. One ends at ER, or where a tag in `openers` comes again.

    Text between records is passed over. An untagged line continues the value above, or is the next value if
    the tag is in `one_per_line`.
    """
    record, tag = None, ""
    for number, line in numbered_lines(text):
        if match := tag_pattern.match(line):
            tag, line = match["tag"].upper(), line[match.end() :]
            if record and (tag == "ER" or (tag in openers and tag in record.lines)):
                yield record
                record = None
            if tag == "ER":
                continue
            record = record or TaggedRecord(number)
            # Some vendors give one RIS record two titles. Anywhere else, two records have run together.
            if tag == "TI" and "TI" in record.lines and "TY" not in record.lines:
                raise FormatError(
                    "a second title in one record; the line that starts its record is missing", number
                )
            record.lines.setdefault(tag, []).append([])
        elif record and tag in one_per_line and not line[0].isspace():
            record.lines[tag].append([])
        if record and (value := line.strip()):
            record.lines[tag][-1].append(value)
    if record:
        yield record
