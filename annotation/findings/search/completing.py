"""What the autocomplete offers."""

from dataclasses import dataclass

from annotation.findings.concepts.lookup import suggestions
from annotation.findings.concepts.models import Concept
from annotation.findings.search.query import read_words
from annotation.projects.models import Element
from inference.concepts.names import spelling_of


@dataclass(frozen=True)
class Offer:
    code: str
    term: str
    # Why it is offered, where its term does not show that.
    synonym: str


def offers(element: Element, typed: str) -> list[Offer]:
    typed = read_words(typed)
    found = suggestions(element.project, typed, element)
    return [Offer(concept.code, concept.term, _synonym(concept, spelling_of(typed))) for concept in found]


def _synonym(concept: Concept, spelling: str) -> str:
    names = (name for name in (concept.term, *concept.synonyms) if f" {spelling}" in f" {spelling_of(name)}")
    return "" if (name := next(names, concept.term)) == concept.term else name
