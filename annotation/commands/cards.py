"""A record's design, and its trial card as JSON, for `extract` and for the app.

It lives here because it needs both `formats` and `inference`, and neither may import the other.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from annotation.formats.cleaning import name_key
from annotation.formats.records import Record
from inference.cards.design import Design, design_by_text, design_by_types
from inference.cards.entries import Entry, set_against
from inference.spans.comparators import COMPARATOR, INTERVENTION

# The tags and columns that hold publication types, as `name_key` spells them.
TYPE_FIELDS = {
    *("pt", "m3", "dt", "publicationtype", "publicationtypes", "pubtype", "documenttype", "doctype"),
    *("worktype", "typeofwork", "articletype", "type", "studytype", "studydesign"),
}


class KnownDesign(NamedTuple):
    design: Design | None
    # It comes from publication types, and is no guess.
    is_stated: bool = False

    @property
    def source(self) -> str | None:
        return self.design and ("publication types" if self.is_stated else "text")


def design_of(records: Sequence[Record]) -> KnownDesign:
    """The design of a record, which comes first, by its own and its merged copies' types and texts."""
    if stated := design_by_types(kind for record in records for kind in _types(record)):
        return KnownDesign(stated, is_stated=True)
    # A corpus gives only a text, whose first line is the title.
    guesses = (design_by_text(one.title or one.text.partition("\n")[0], one.text) for one in records)
    return KnownDesign(next(filter(None, guesses), None))


def card_json(
    text: str, design: KnownDesign, participants: int | None, entries: Mapping[str, Sequence[Entry[Any]]]
) -> dict[str, Any]:
    """docs/reference/cards.md describes it."""
    against = set_against(text, entries.get(INTERVENTION, ()), entries.get(COMPARATOR, ()))

    def described(entry: Entry[Any]) -> dict[str, Any]:
        mentions = [{"start": mention.start, "end": mention.end} for mention in entry.mentions]
        others = {"against": [other.text for other in against[entry]]} if entry in against else {}
        return {"text": entry.text, "score": entry.score, "mentions": mentions, **others}

    return {
        "design": design.design,
        "design_from": design.source,
        "participants": participants,
        "entries": {key: list(map(described, own)) for key, own in entries.items()},
    }


def _types(record: Record) -> Iterable[str]:
    for name, value in record.fields.items():
        if name_key(name) in TYPE_FIELDS:
            yield from map(str, value if isinstance(value, list) else [value])
