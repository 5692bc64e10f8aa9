"""The highlights that a screener sees on a record, and which parts of the review's question they match."""

from collections.abc import Sequence
from typing import Any

from annotation.documents.corpus.models import Document
from annotation.findings.concepts.lookup import link_expression
from annotation.findings.concepts.span_links import SpanLink, links_of
from annotation.pico.review.models import SpanVerdict
from annotation.pico.review.spans import ReviewSpan, spans_of
from annotation.projects.models import Element
from annotation.reviews.screening.models import Review
from inference.concepts.criteria import Criterion
from inference.concepts.expressions import parse_question
from inference.spans.comparators import COMPARATOR, INTERVENTION


def unrejected_spans(document: Document) -> list[ReviewSpan]:
    return [span for span in spans_of(document) if span.status != SpanVerdict.REJECTED]


def matches_of(review: Review, document: Document, spans: Sequence[ReviewSpan]) -> list[dict[str, Any]]:
    """For each part of the question, the record's span that fits it best, if any fits.

    The links to concepts are worked out afresh, so a match does not wait for the job that stores them.
    """
    elements = {element.key: element for element in review.project.elements.filter(key__in=review.question)}
    links, _ = links_of(review.project, {document: spans})
    return [
        {"element": elements[part], "asked": asked, "span": _best_span(elements[part], asked, links)}
        for part, asked in review.question.items()
        if part in elements
    ]


def _best_span(element: Element, text: str, links: Sequence[SpanLink]) -> ReviewSpan | None:
    # A question about one treatment is answered by either arm.
    keys = (INTERVENTION, COMPARATOR) if element.key == INTERVENTION else (element.key,)
    if not (own := [link for link in links if link.span.element.key in keys]):
        return None
    expression, phrases, _ = link_expression(element, text, parse_question)
    place = Criterion(expression, phrases, element.key).best([link.corrected_phrase for link in own])
    return None if place is None else own[place].span
