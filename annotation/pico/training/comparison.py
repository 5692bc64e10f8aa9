"""Two versions' spans on the same development abstracts, with the words that only one of them marks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.documents.corpus.models import Document, Split
from annotation.pico.review.highlighting import WantedReading, live_versions, wanted_readings
from annotation.pico.review.markup import Segment, segments
from annotation.pico.review.models import Prediction, Reading
from annotation.pico.review.spans import ReviewSpan
from annotation.pico.training.models import Comparison
from annotation.pico.training.services import known_elements
from annotation.projects.models import Element, Project
from annotation.projects.services import active_job, start_job
from reviewapp.errors import Refusal
from reviewapp.jobs.models import JobKind, Queue

COMPARING = JobKind("compare", Queue.EXTRACTION)
# A version reads this many as its training ends, and again on request once the settings have changed.
SAMPLE = 10
SHARED, ONLY_HERE = "shared", "only-here"

# The readings that one version would show reviewers, with the project's present settings.
Side = Sequence[WantedReading]


@dataclass(frozen=True)
class Compared:
    document: Document
    sides: list[list[Segment]]
    differences: int


def rival_of(project: Project, number: int, known: dict[int, list[Element]]) -> int | None:
    """What it would replace, or else the newest version that it has an element in common with."""
    own = set(known[number])
    live = sorted((version for one, version in live_versions(project).items() if one in own), reverse=True)
    alike = [version for version, elements in known.items() if own.intersection(elements)]
    return next((version for version in [*live, *alike] if version != number and version in known), None)


def side_of(project: Project, number: int | None) -> Side:
    """None is no model, which marks nothing."""
    if number is None:
        return []
    return wanted_readings(project, dict.fromkeys(known_elements(project).get(number, ()), number))


def known_to_one(sides: Sequence[Side]) -> dict[int, list[str]]:
    """By version, the names of the elements that the other lacks."""
    one, other = ({wanted.element for wanted in side} for side in sides)
    names: dict[int, list[str]] = {}
    for wanted in (wanted for side in sides for wanted in side if wanted.element in one ^ other):
        names.setdefault(wanted.version, []).append(wanted.element.name)
    return names


def development_documents(project: Project) -> QuerySet[Document]:
    return project.documents.listed().filter(split=Split.DEV)


def read_by_both(project: Project, sides: Sequence[Side]) -> QuerySet[Document]:
    """For every element, since a reading that is missing would pass for one that found nothing."""
    documents = development_documents(project)
    for wanted in (wanted for side in sides for wanted in side):
        documents = documents.filter(Exists(Reading.objects.filter(document=OuterRef("id"), **vars(wanted))))
    return documents


@transaction.atomic
def start_reading(project: Project, first: int | None, second: int | None) -> None:
    project.lock()
    if active_job(project, COMPARING):
        raise Refusal("Abstracts are already being read for a comparison. Wait for that, or cancel it.")
    Comparison.objects.update_or_create(
        project=project,
        defaults={
            "job": start_job(project, COMPARING, "Read abstracts to compare"),
            "versions": [number for number in (first, second) if number is not None],
        },
    )


def compare(document: Document, sides: Sequence[Side]) -> Compared:
    """All the spans of an element that only one version knows are differences."""
    one, other = (_marked(document, side) for side in sides)
    spans = [
        [
            span
            for element, marked in own.items()
            for span in _pieces(document.text, element, marked, rival.get(element, set()))
        ]
        for own, rival in ((one, other), (other, one))
    ]
    differences = sum(span.status == ONLY_HERE for side in spans for span in side)
    return Compared(document, [_drawn(document.text, side) for side in spans], differences)


def _drawn(text: str, pieces: list[ReviewSpan]) -> list[Segment]:
    """A piece that carries on from another gets no badge, so that a span still looks like one."""
    ends = {(piece.element, piece.end) for piece in pieces}
    return [
        replace(segment, starting=[one for one in segment.starting if (one.element, one.start) not in ends])
        for segment in segments(text, pieces, 0, len(text))
    ]


def _marked(document: Document, side: Side) -> dict[Element, set[int]]:
    """The characters inside spans."""
    marked: dict[int, set[int]] = {wanted.element.id: set() for wanted in side}
    readings = document.readings.filter(
        Q(*(Q(**vars(wanted)) for wanted in side), pk__in=[], _connector=Q.OR)
    )
    spans = Prediction.objects.filter(reading__in=readings)
    for element_id, start, end in spans.values_list("reading__element", "start", "end"):
        marked[element_id].update(range(start, end))
    return {wanted.element: marked[wanted.element.id] for wanted in side}


def _pieces(text: str, element: Element, own: set[int], rival: set[int]) -> list[ReviewSpan]:
    pieces = []
    for (_, shared), run in groupby(
        enumerate(sorted(own)), key=lambda pair: (pair[1] - pair[0], pair[1] in rival)
    ):
        offsets = [offset for _, offset in run]
        start, end = offsets[0], offsets[-1] + 1
        if text[start:end].strip():
            pieces.append(ReviewSpan(element, start, end, text[start:end], SHARED if shared else ONLY_HERE))
    return pieces
