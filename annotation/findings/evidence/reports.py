"""A listed document with what its merged copies add: where it was found, and people's spans."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from annotation.documents.corpus.models import Document, Import, ImportNote
from annotation.formats.cleaning import clean
from annotation.pico.review.exports import DOCUMENTS_PER_QUERY, PERSON, spans_by_text, whose
from annotation.pico.review.spans import ReviewSpan, documents_with_spans
from annotation.projects.models import Project

Item = TypeVar("Item")


@dataclass(frozen=True)
class Phrase:
    """A span, and the document that its offsets point into."""

    document_id: int
    span: ReviewSpan

    @property
    def text(self) -> str:
        return clean(self.span.text)

    @property
    def by(self) -> str:
        return whose(self.span)


@dataclass(frozen=True)
class Report:
    document: Document
    sources: list[str]
    phrases: list[Phrase]


def load_reports(project: Project, ids: Sequence[int]) -> list[Report]:
    """For those of the documents that are listed, in the same few queries however many they are."""
    found = documents_with_spans(project).filter(id__in=ids).select_related("study")
    documents = [document for document in found.prefetch_related("copies__source") if not document.is_copy]
    primary_of = {one.id: document.id for document in documents for one in (document, *document.copies.all())}

    sources: dict[int, list[Import]] = defaultdict(list)
    phrases: dict[int, list[Phrase]] = {}
    for document in documents:
        sources[document.id] += [one.source for one in (document, *document.copies.all())]
        phrases[document.id] = [
            Phrase(text.id, span) for text, spans in spans_by_text(document) for span in spans
        ]
    # An exact repeat may have left only a note.
    for note in ImportNote.objects.filter(original__in=primary_of).select_related("source"):
        sources[primary_of[note.original_id or 0]].append(note.source)
    return [
        Report(document, list(dict.fromkeys(map(_described, sources[document.id]))), phrases[document.id])
        for document in documents
    ]


def distinct(phrases: Sequence[Phrase]) -> list[Phrase]:
    """Each wording once for its element. People's come first, and stand for the model's repeats of them."""
    first: dict[tuple[int, str], Phrase] = {}
    for phrase in sorted(phrases, key=lambda phrase: phrase.by != PERSON):
        first.setdefault((phrase.span.element.id, phrase.text.casefold()), phrase)
    return list(first.values())


def batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[at : at + DOCUMENTS_PER_QUERY] for at in range(0, len(items), DOCUMENTS_PER_QUERY))


def _described(source: Import) -> str:
    when = f"searched {source.searched_on}" if source.searched_on else ""
    search = ", ".join(filter(None, (source.database, when)))
    return f"{source.filename} ({search})" if search else source.filename
