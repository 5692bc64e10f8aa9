"""A search as its URL has it: `?population=asthma&outcome=death&outcome.exact=D006760&text=blinded`."""

from dataclasses import dataclass, replace
from urllib.parse import urlencode

from django.http import QueryDict

from annotation.findings.concepts.models import Concept
from annotation.formats.cleaning import clean
from annotation.projects.models import Element, Project
from reviewapp.errors import Refusal

MAX_CHARS = 255
MAX_TERMS = 30
# An element may be called any of these.
OTHER_PARAMETERS = {"text", "page", "rows", "columns", "size", "format"}


def parameter(element: Element) -> str:
    return f"{element.key}.term" if element.key in OTHER_PARAMETERS else element.key


@dataclass(frozen=True)
class Term:
    element: Element
    typed: str
    # It is one concept's `handle`, and takes in no narrower ones.
    exact: bool = False

    @property
    def parameter(self) -> str:
        return f"{self.element.key}.exact" if self.exact else parameter(self.element)


def handle(concept: Concept) -> str:
    """Unlike its id, this outlasts loading the vocabulary again."""
    return concept.code or concept.term


@dataclass(frozen=True)
class Query:
    """A record needs one of each element's ordinary terms, every exact term, and all words of the text."""

    terms: tuple[Term, ...] = ()
    text: str = ""

    def __bool__(self) -> bool:
        return bool(self.terms or self.text)

    def __str__(self) -> str:
        pairs = [(term.parameter, term.typed) for term in self.terms]
        return urlencode([*pairs, ("text", self.text)] if self.text else pairs)

    def narrowed(self, element: Element, concept: Concept) -> "Query":
        term = Term(element, handle(concept), exact=True)
        return self if term in self.terms else replace(self, terms=(*self.terms, term))

    def without(self, term: Term) -> "Query":
        return replace(self, terms=tuple(other for other in self.terms if other != term))


def read_query(project: Project, given: QueryDict) -> Query:
    terms = {
        Term(element, typed, exact): None
        for element in project.elements.all()
        for exact in (False, True)
        for value in given.getlist(Term(element, "", exact).parameter)
        if (typed := read_words(value))
    }
    if len(terms) > MAX_TERMS:
        raise Refusal(f"A search can have {MAX_TERMS} terms at most.")
    return Query(tuple(terms), read_words(" ".join(given.getlist("text"))))


def read_words(typed: str) -> str:
    if len(typed) > MAX_CHARS:
        raise Refusal(f"Each part of a search can have {MAX_CHARS} characters at most.")
    return clean(typed)
