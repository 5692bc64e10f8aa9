"""Stores spans' links as the `Mention` and `SpanWords` rows that search reads, and keeps them up to date.

Every change to spans leaves a `SpanChange`. The scheduler then starts the linking job, which derives those
documents' rows again. After a change to the vocabulary, the job goes through every document.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone
from more_itertools import chunked

from annotation.findings.concepts.models import Concept, Linking, Mention, Name, SpanWords
from annotation.findings.concepts.span_links import KEYS_PER_QUERY, Linked, NameIndex, SpanLink, link_each
from annotation.pico.review.exports import spans_by_text
from annotation.pico.review.models import SpanChange
from annotation.pico.review.spans import documents_with_spans
from annotation.projects.models import Project, open_projects
from inference.concepts.lexicon import spelling_of, stems
from inference.concepts.linking import NEGATED, sorted_stems
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import ACTIVE, JobKind, Queue, Status

LINKING = JobKind("link-concepts", Queue.LIGHT, cancellable=False)
REST_AFTER_FAILURE = timedelta(minutes=5)

# Sent with `document_ids`, under their project's lock, as their mentions are stored.
documents_linked = Signal()

Row = tuple[Any, ...]


def link_where_due() -> None:
    """Starts the linking job of each project whose mentions are out of date.

    The scheduler calls it every few seconds, so it is one indexed query, however large the projects.
    """
    own = {"project": OuterRef("id")}
    linking = Linking.objects.filter(**own)
    failed_lately = Q(job__status=Status.FAILED, job__finished_at__gt=timezone.now() - REST_AFTER_FAILURE)
    for project in open_projects().filter(
        Exists(SpanChange.objects.filter(**own)) | ~Exists(linking.filter(after=None)),
        ~Exists(linking.filter(Q(job__status__in=ACTIVE) | failed_lately)),
    ):
        start_linking(project)


@transaction.atomic
def start_linking(project: Project) -> None:
    """Starts the project's linking job, unless it is active.

    It runs too often for the project's list of jobs, so only the latest is kept.
    """
    project.lock()
    linking, _ = Linking.objects.get_or_create(project=project)
    last = linking.job
    if last and last.is_active:
        return
    linking.job = jobs.enqueue(LINKING, "Link spans to concepts")
    linking.save(update_fields=["job"])
    if last:
        last.delete()


def mark_all_stale(project: Project, **_: object) -> None:
    """Has every document linked again. Call it under the project's lock."""
    Linking.objects.filter(project=project).update(after=0, edition=F("edition") + 1)


def find_links(project: Project, document_ids: Collection[int]) -> Linked:
    """Links these documents' spans, for `store_mentions`. It is the slow half, and writes nothing.

    A merged copy keeps its own mentions, in case it is unmerged. A span that is only on a copy also counts
    for the primary, with no place in that text.
    """
    documents = documents_with_spans(project).select_related(None).filter(id__in=document_ids)
    # Each span, with the document that it counts for and the one whose text it is in.
    spans = [
        (document, text, span)
        for document in documents.only("project", "text")
        for text, own in spans_by_text(document)
        for span in own
    ]
    links, index = link_each(project, [(text, span) for _, text, span in spans])
    for link, (document, text, span) in zip(links, spans, strict=True):
        if text != document:
            link.document, link.span = document, replace(span, start=0, end=0)
    return links, index


def store_mentions(
    project: Project, document_ids: Collection[int], links: Sequence[SpanLink], index: NameIndex
) -> None:
    """Replaces these documents' mentions with what `find_links` found. Call it under the project's lock."""
    remaining = set(project.documents.filter(id__in=document_ids).values_list("id", flat=True))
    links = [link for link in links if link.document.id in remaining]
    documents_linked.send(Project, document_ids=remaining)
    _add_span_groups(project, links, index)
    _store_words(document_ids, links)
    wanted = sorted(
        (one.document.id, one.span.element.id, index.ids[sense], one.span.start, one.span.end, one.checksum)
        for one in links
        for sense in one.senses
    )
    columns = ("document_id", "element_id", "concept_id", "start", "end", "words")
    deleted = replace_rows(Mention.objects.filter(document__in=document_ids), columns, wanted)
    # A span group goes with its last mention.
    mentions = Mention.objects.filter(concept=OuterRef("id"))
    for ids in chunked({row[2] for row in deleted}, KEYS_PER_QUERY):
        Concept.objects.filter(~Exists(mentions), id__in=ids, code="").delete()


def replace_rows(old: QuerySet[Any], columns: Sequence[str], rows: Iterable[Row]) -> list[Row]:
    """Replaces the `old` rows by writing just the difference, and returns those that it deleted."""
    stored = {row[0]: row[1:] for row in old.values_list("id", *columns)}
    wanted, present, model = dict.fromkeys(rows), set(stored.values()), old.model
    new = (model(**dict(zip(columns, row, strict=True))) for row in wanted if row not in present)
    model.objects.bulk_create(new, 1_000)
    unwanted = [pk for pk, row in stored.items() if row not in wanted]
    for ids in chunked(unwanted, KEYS_PER_QUERY):
        model.objects.filter(id__in=ids).delete()
    return [stored[pk] for pk in unwanted]


def _store_words(document_ids: Collection[int], links: Sequence[SpanLink]) -> None:
    """Replaces the documents' `SpanWords`."""
    wanted: dict[tuple[int, int], str] = defaultdict(str)
    for link in links:
        own = link.phrase.stems
        # A reviewer's name for a span group need not be in the span. Its own words are, and may be negated.
        said = {stem.removeprefix(NEGATED) for stem in own}
        own.update(stem for one in link.span_groups for stem in stems(one.term) if stem not in said)
        line = f"{link.span.start}:{link.span.end} {' '.join(sorted_stems(own))} \n"
        wanted[link.document.id, link.span.element.id] += line
    SpanWords.objects.filter(document__in=document_ids).delete()
    SpanWords.objects.bulk_create(
        SpanWords(document_id=document, element_id=element, lines=lines)
        for (document, element), lines in wanted.items()
    )


def _add_span_groups(project: Project, links: Sequence[SpanLink], index: NameIndex) -> None:
    """Stores the span groups that these links are the first to name."""
    unstored = {sense for link in links for sense in link.senses if sense not in index.ids}
    new = {key: sense for key, (sense, *_) in index.span_groups.items() if sense in unstored}
    concepts = Concept.objects.bulk_create(Concept(project=project, term=one.term) for one in new.values())
    Name.objects.bulk_create(
        Name(project=project, concept=concept, key=key, spelling=spelling_of(concept.term))
        for key, concept in zip(new, concepts, strict=True)
    )
    index.ids |= {sense: concept.id for sense, concept in zip(new.values(), concepts, strict=True)}
