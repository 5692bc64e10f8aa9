"""Compares two versions' spans on the same development abstracts, and shows what only one of them marks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby, pairwise

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.documents.corpus.models import Document, Split
from annotation.pico.review.highlighting import WantedReading, live_versions, wanted_readings
from annotation.pico.review.markup import Segment, segments
from annotation.pico.review.models import Prediction, Reading
from annotation.pico.review.spans import Coverage, ReviewSpan
from annotation.pico.training.models import Comparison
from annotation.pico.training.versions import known_elements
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
class ComparedAbstract:
    document: Document
    sides: list[list[Segment]]
    differences: int


def baseline_for(project: Project, number: int, known: dict[int, list[Element]]) -> int | None:
    """The version to compare with by default: the one it would replace, or the newest that overlaps."""
    own = set(known[number])
    live = sorted((version for one, version in live_versions(project).items() if one in own), reverse=True)
    alike = [version for version, elements in known.items() if own.intersection(elements)]
    return next((version for version in [*live, *alike] if version != number and version in known), None)


def side_of(project: Project, number: int | None) -> Side:
    """The readings to compare for a version. None is no model, which has none."""
    if number is None:
        return []
    return wanted_readings(project, dict.fromkeys(known_elements(project).get(number, ()), number))


def known_to_one(sides: Sequence[Side]) -> dict[int, list[str]]:
    """By version, the names of the elements that the other lacks."""
    one, other = ({wanted.element for wanted in side} for side in sides)
    names: dict[int, list[str]] = {}
    for wanted in chain(*sides):
        if wanted.element in one ^ other:
            names.setdefault(wanted.version, []).append(wanted.element.name)
    return names


def development_documents(project: Project) -> QuerySet[Document]:
    return project.documents.listed().filter(split=Split.DEV)


def read_by_both(project: Project, sides: Sequence[Side]) -> QuerySet[Document]:
    """The abstracts that both have read for every element. A missing reading would look like no spans."""
    documents = development_documents(project)
    for wanted in chain(*sides):
        documents = documents.filter(Exists(Reading.objects.filter(document=OuterRef("id"), **vars(wanted))))
    return documents


@transaction.atomic
def start_reading(project: Project, first: int | None, second: int | None) -> None:
    """Starts a job in which both versions read the same few abstracts."""
    project.lock()
    if active_job(project, COMPARING):
        raise Refusal("Abstracts are already being read for a comparison. Wait for that, or cancel it.")
    job = start_job(project, COMPARING, "Read abstracts to compare")
    numbers = [number for number in (first, second) if number is not None]
    Comparison.objects.update_or_create(project=project, defaults={"job": job, "versions": numbers})


def compare(document: Document, sides: Sequence[Side]) -> ComparedAbstract:
    """Marks where two versions differ. All the spans of an element that only one knows are differences."""
    one, other = (_predicted(document, side) for side in sides)
    pieces = [_pieces(document.text, one, other), _pieces(document.text, other, one)]
    differences = sum(piece.status == ONLY_HERE for side in pieces for piece in side)
    return ComparedAbstract(document, [_drawn(document.text, side) for side in pieces], differences)


def _predicted(document: Document, side: Side) -> list[ReviewSpan]:
    elements = {wanted.element.id: wanted.element for wanted in side}
    is_wanted = Q(*(Q(**vars(wanted)) for wanted in side), pk__in=[], _connector=Q.OR)
    readings = document.readings.filter(is_wanted)
    rows = Prediction.objects.filter(reading__in=readings).values_list("reading__element", "start", "end")
    return [ReviewSpan(elements[key], start, end, document.text[start:end]) for key, start, end in rows]


def _pieces(text: str, own: list[ReviewSpan], other: list[ReviewSpan]) -> list[ReviewSpan]:
    """Cuts one version's spans into the pieces that the other marks too, and those that it does not."""
    here, there = Coverage(own), Coverage(other)
    edges = sorted({edge for span in own + other for edge in (span.start, span.end)})

    def status(element: Element, gap: tuple[int, int]) -> str:
        if not here.within(element, *gap):
            return ""
        return SHARED if there.within(element, *gap) else ONLY_HERE

    pieces = []
    for element in {span.element for span in own}:
        for kind, run in groupby(pairwise(edges), partial(status, element)):
            gaps = list(run)
            start, end = gaps[0][0], gaps[-1][1]
            if kind and text[start:end].strip():
                pieces.append(ReviewSpan(element, start, end, text[start:end], kind))
    return pieces


def _drawn(text: str, pieces: list[ReviewSpan]) -> list[Segment]:
    """The text in segments. A piece that continues another gets no badge, so a span still looks like one."""
    ends = {(piece.element, piece.end) for piece in pieces}
    return [
        replace(segment, starting=[one for one in segment.starting if (one.element, one.start) not in ends])
        for segment in segments(text, pieces, 0, len(text))
    ]
