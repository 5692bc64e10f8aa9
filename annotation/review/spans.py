"""A document's spans as a reviewer sees them: the model's suggestions, and people's decisions over them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Prefetch, Q, QuerySet

from annotation.corpus.models import Document
from annotation.projects.models import Element, Project
from annotation.review.models import Assignment, Completion, Decision, Reading, Verdict


@dataclass
class ReviewSpan:
    element: Element
    start: int
    end: int
    text: str
    status: str = Verdict.SUGGESTED.value
    # None where a reviewer decided on a span that the live model does not suggest.
    score: float | None = None
    model_version: int | None = None
    reviewer: str | None = None

    @property
    def key(self) -> str:
        return f"{self.element.id}-{self.start}-{self.end}"


def documents_with_spans(project: Project, search: str = "", source: int | None = None) -> QuerySet[Document]:
    documents = project.documents.select_related("source", "outline").prefetch_related(
        Prefetch("readings", Reading.objects.filter(shown=True).select_related("element")),
        Prefetch("decisions", Decision.objects.filter(assignment=None).select_related("element", "reviewer")),
        Prefetch("completions", Completion.objects.select_related("element").order_by("element_id")),
        "readings__predictions",
    )
    if search:
        is_its_id = Q(external_id=search) | Q(doi=search.lower()) | Q(pmid=search)
        documents = documents.filter(Q(text__icontains=search) | is_its_id)
    return documents.filter(source__in=project.imports.filter(id=source)) if source else documents


def spans_of(document: Document) -> list[ReviewSpan]:
    """In reading order. Takes a document from `documents_with_spans`, and asks the database nothing."""
    complete = {completion.element_id for completion in document.completions.all()}
    return _overlaid(document, document.decisions.all(), complete)


def blind_spans(document: Document, assignment: Assignment) -> list[ReviewSpan]:
    """As one side of a dual review has them."""
    complete = {reading.element_id for reading in document.readings.all() if assignment.finished_at}
    return _overlaid(document, assignment.decisions.select_related("element", "reviewer"), complete)


def _overlaid(
    document: Document, decisions: Iterable[Decision], complete: Collection[int]
) -> list[ReviewSpan]:
    """The decisions, over the live models' suggestions.

    Once an element is complete, no later model's suggestions disturb it. Nor does a decided span come
    back as a suggestion with slightly other edges.
    """
    spans: dict[tuple[int, int, int], ReviewSpan] = {}

    def span_at(element: Element, start: int, end: int) -> ReviewSpan:
        return spans.setdefault(
            (start, end, element.id), ReviewSpan(element, start, end, document.text[start:end])
        )

    for reading in document.readings.all():
        for prediction in reading.predictions.all():
            span = span_at(reading.element, prediction.start, prediction.end)
            span.score, span.model_version = prediction.score, reading.version
    for decision in decisions:
        span = span_at(decision.element, decision.start, decision.end)
        span.status = decision.verdict
        span.reviewer = None if decision.verdict == Verdict.SUGGESTED else decision.reviewer.username
    decided = {(s.element.id, at) for s in spans.values() if s.reviewer for at in range(s.start, s.end)}

    def is_open(span: ReviewSpan) -> bool:
        settled = (
            sum((span.element.id, at) in decided for at in range(span.start, span.end)) if decided else 0
        )
        return span.score is not None and span.element.id not in complete and settled < len(span.text) / 2

    return [span for _, span in sorted(spans.items()) if span.reviewer or is_open(span)]


def summarised(spans: Sequence[ReviewSpan]) -> list[ReviewSpan]:
    """Without the rejected suggestions that were only resized or given another element."""
    accepted = [span for span in spans if span.status == Verdict.ACCEPTED]

    def was_moved(old: ReviewSpan) -> bool:
        return any(
            new.start < old.end and old.start < new.end
            if new.element == old.element
            else (new.start, new.end) == (old.start, old.end) and new.score is None
            for new in accepted
        )

    return [span for span in spans if not (span.status == Verdict.REJECTED and was_moved(span))]


def complete_elements(document: Document) -> list[str]:
    return [completion.element.key for completion in document.completions.all()]


def is_complete(document: Document) -> bool:
    """No longer so once a model for another element has read it."""
    complete = set(complete_elements(document))
    return bool(complete) and complete >= {reading.element.key for reading in document.readings.all()}


def piboso_of(document: Document) -> list[dict[str, float]]:
    """For each sentence. Empty where the starter has not read the document."""
    return document.outline.piboso if hasattr(document, "outline") else []
