"""What is shown of each record found."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from annotation.documents.corpus.models import Document
from annotation.findings.concepts.models import Mention, SpanWords
from annotation.findings.search.excerpts import Piece, excerpt
from annotation.findings.search.matching import Found
from annotation.projects.models import Element
from inference.concepts.names import key_of

SPANS_SHOWN = 3


@dataclass(frozen=True)
class ResultSpan:
    element: Element
    start: int
    end: int
    text: str
    matches: bool

    @property
    def key(self) -> str:
        return f"{self.element.id}-{self.start}-{self.end}"


@dataclass(frozen=True)
class Result:
    document: Document
    spans: list[ResultSpan]
    excerpt: list[Piece]

    @property
    def matching(self) -> list[ResultSpan]:
        return [span for span in self.spans if span.matches]

    @property
    def glance(self) -> list[ResultSpan]:
        """For each element its first few different matching spans, or else its first span."""
        shown = []
        for element in sorted({span.element for span in self.spans}, key=lambda element: element.id):
            own = [span for span in self.spans if span.element is element]
            different: dict[str, ResultSpan] = {}
            for span in own:
                if span.matches and len(different) < SPANS_SHOWN:
                    different.setdefault(key_of(span.text), span)
            shown += list(different.values()) or own[:1]
        return shown


def results(found: Found, page: Iterable[int]) -> list[Result]:
    ids = [int(pk) for pk in page]
    documents = Document.objects.select_related("study").prefetch_related("copies").in_bulk(ids)
    elements = found.project.elements.in_bulk()
    wanted: dict[int, set[int]] = defaultdict(set)
    patterns = defaultdict(list)
    for meaning in found.meanings:
        for part in meaning.wanted:
            wanted[meaning.term.element.id] |= part.concept_ids
            if part.pattern:
                patterns[meaning.term.element.id].append(part.pattern)
    by_words = {
        (row.document_id, line.partition(" ")[0], row.element_id)
        for row in SpanWords.objects.filter(document__in=ids if patterns else [])
        for line in row.lines.splitlines()
        if any(pattern.search(line) for pattern in patterns[row.element_id])
    }

    # A span has a mention for each of its concepts.
    places: dict[int, dict[tuple[int, int, int], bool]] = defaultdict(lambda: defaultdict(bool))
    mentions = Mention.objects.filter(document__in=ids).exclude(end=0)  # Those are only in a copy.
    for document, start, end, element, concept in mentions.values_list(
        "document", "start", "end", "element", "concept"
    ):
        matches = concept in wanted[element] or (document, f"{start}:{end}", element) in by_words
        places[document][start, end, element] |= matches

    free = [label for meaning in found.meanings for label in meaning.in_text]
    words = " ".join([found.query.text, *free])

    def result(document: Document) -> Result:
        spans = [
            ResultSpan(elements[element], start, end, document.text[start:end], matches)
            for (start, end, element), matches in sorted(places[document.id].items())
        ]
        texts = [document.abstract, document.text, *(copy.text for copy in document.copies.all())]
        return Result(document, spans, next(filter(None, (excerpt(text, words) for text in texts)), []))

    return [result(documents[pk]) for pk in ids if pk in documents]
