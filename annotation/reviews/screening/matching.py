"""Which parts of a review's question a record's spans speak of."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotation.documents.corpus.models import Document
from annotation.findings.concepts.lookup import link_expression
from annotation.findings.concepts.span_links import SpanLink, links_of
from annotation.pico.review.spans import ReviewSpan
from annotation.projects.models import Element
from annotation.reviews.screening.models import Review
from inference.concepts.criteria import Criterion
from inference.concepts.expressions import parse_question
from inference.concepts.linking import AnalysedPhrase


@dataclass(frozen=True)
class Match:
    element: Element
    asked: str
    # The span that fits best, if any fits.
    span: ReviewSpan | None


def matches_of(review: Review, document: Document, spans: Sequence[ReviewSpan]) -> list[Match]:
    """The links are worked out afresh, so a tick does not wait for the job that stores them."""
    elements = {element.key: element for element in review.project.elements.filter(key__in=review.question)}
    links, _ = links_of(review.project, {document: spans})
    return [
        Match(elements[part], asked, _best(elements[part], asked, links))
        for part, asked in review.question.items()
        if part in elements
    ]


def _best(element: Element, text: str, links: Sequence[SpanLink]) -> ReviewSpan | None:
    if not (own := [link for link in links if link.span.element == element]):
        return None
    asked, readings, _ = link_expression(element, text, parse_question)
    place = Criterion(asked, readings, element.key).best([_as_linked(link) for link in own])
    return None if place is None else own[place].span


def _as_linked(link: SpanLink) -> AnalysedPhrase:
    """With the concepts that reviewers chose, where they differ from the vocabulary's."""
    senses = [sense for sense in link.senses if sense.code]
    return link.phrase if senses == link.phrase.senses else link.phrase.with_senses(senses)
