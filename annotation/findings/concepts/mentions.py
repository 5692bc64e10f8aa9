"""Makes some documents' mentions again from their spans."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from django.db.models import Exists, OuterRef

from annotation.documents.corpus.models import Document
from annotation.findings.concepts.index import Index, batches
from annotation.findings.concepts.links import Link, links_of
from annotation.findings.concepts.models import Concept, Mention, Name, SpanWords
from annotation.pico.review.spans import documents_with_spans, spans_of, spans_on_copies
from annotation.projects.models import Project
from inference.concepts.linking import DENIED, in_order
from inference.concepts.names import spelling_of, stems


def find_links(project: Project, document_ids: Collection[int]) -> tuple[list[Link], Index]:
    """The slow half, which writes nothing. A merged copy keeps its own mentions, in case it comes back.

    A span that is only on a copy counts for its record, with no place in that text.
    """
    documents = documents_with_spans(project).select_related(None).filter(id__in=document_ids)
    spans = {one: spans_of(one) for one in documents.only("project", "text")}
    records: dict[int, Document] = {}
    for document in list(spans):
        for copy, its_own in spans_on_copies(document):
            spans[copy] = [*spans.get(copy, ()), *its_own]
            records |= {id(span): document for span in its_own}
    links, index = links_of(project, spans)
    for link in links:
        if record := records.get(id(link.span)):
            link.document, link.span = record, replace(link.span, start=0, end=0)
    return links, index


def store_mentions(
    project: Project, document_ids: Collection[int], links: Sequence[Link], index: Index
) -> None:
    """Call it under the project's lock."""
    remaining = set(project.documents.filter(id__in=document_ids).values_list("id", flat=True))
    links = [link for link in links if link.document.id in remaining]
    _add_groups(project, links, index)
    _store_words(document_ids, links)
    wanted = {
        (
            link.document.id,
            link.span.element.id,
            index.ids[sense],
            link.span.start,
            link.span.end,
            link.checksum,
        )
        for link in links
        for sense in link.senses
    }
    columns = ("document_id", "element_id", "concept_id", "start", "end", "words")
    rows = Mention.objects.filter(document__in=document_ids).values_list("id", *columns)
    stored = {row[0]: row[1:] for row in rows}
    new = sorted(wanted.difference(stored.values()))
    Mention.objects.bulk_create((Mention(**dict(zip(columns, row, strict=True))) for row in new), 1_000)
    for some in batches([mention for mention, row in stored.items() if row not in wanted]):
        Mention.objects.filter(id__in=some).delete()
        _drop_empty_groups({stored[mention][2] for mention in some})


def _store_words(document_ids: Collection[int], links: Sequence[Link]) -> None:
    wanted: dict[tuple[int, int], str] = defaultdict(str)
    for link in links:
        own = link.reading.stems
        # A reviewer's name for a group need not be in the span. Its own words are, and may be denied.
        said = {stem.removeprefix(DENIED) for stem in own}
        own.update(stem for group in link.groups for stem in stems(group.term) if stem not in said)
        wanted[link.document.id, link.span.element.id] += (
            f"{link.span.start}:{link.span.end} {' '.join(in_order(own))} \n"
        )
    SpanWords.objects.filter(document__in=document_ids).delete()
    SpanWords.objects.bulk_create(
        SpanWords(document_id=document, element_id=element, lines=lines)
        for (document, element), lines in wanted.items()
    )


def _add_groups(project: Project, links: Sequence[Link], index: Index) -> None:
    used = {sense for link in links for sense in link.senses}
    new = {
        key: sense for key, (sense, *_) in index.groups.items() if sense in used and sense not in index.ids
    }
    concepts = Concept.objects.bulk_create(Concept(project=project, term=one.term) for one in new.values())
    Name.objects.bulk_create(
        Name(project=project, concept=concept, key=key, spelling=spelling_of(concept.term))
        for key, concept in zip(new, concepts, strict=True)
    )
    index.ids |= {sense: concept.id for sense, concept in zip(new.values(), concepts, strict=True)}


def _drop_empty_groups(concept_ids: Collection[int]) -> None:
    mentions = Mention.objects.filter(concept=OuterRef("id"))
    Concept.objects.filter(~Exists(mentions), id__in=concept_ids, code="").delete()
