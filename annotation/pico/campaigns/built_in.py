"""Examples, practice and test sentences for the standard elements. They are made up, and model-labelled."""

from functools import cache
from pathlib import Path

from annotation.formats.tables.known_answer_table import KnownRow, fingerprint, read_known_answers
from annotation.pico.campaigns.models import KnownAnswer, Use
from annotation.projects.models import Element
from annotation.projects.services import STANDARD_ELEMENTS

LESSONS = Path(__file__).with_name("built_in.csv")


def add_lessons(element: Element) -> None:
    """For each use of which the element has none of its own."""
    has = set(element.known_answers.values_list("use", flat=True))
    KnownAnswer.objects.bulk_create(
        (
            KnownAnswer(**vars(row) | {"element": element}, fingerprint=fingerprint(row.text))
            for row in _rows()
            if row.element == element.key and row.use not in has
        ),
        ignore_conflicts=True,
    )


@cache
def fingerprints() -> frozenset[str]:
    """Anyone can look these sentences up."""
    return frozenset(fingerprint(row.text) for row in _rows())


@cache
def _rows() -> list[KnownRow]:
    return read_known_answers(LESSONS.read_bytes(), {key: [key] for key in STANDARD_ELEMENTS}, Use.PRACTICE)
