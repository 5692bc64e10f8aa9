"""Stores records' designs, and finds the records that have one."""

from collections.abc import Collection, Iterable

from django.db.models import QuerySet
from more_itertools import chunked

from annotation.commands.cards import KnownDesign, design_of
from annotation.documents.corpus.models import Document
from annotation.findings.cards.models import UNKNOWN, RecordDesign
from annotation.projects.models import Project

DOCUMENTS_PER_QUERY = 500


def record_design(document: Document) -> KnownDesign:
    """The design of a document's whole record. Prefetch `copies` for a list."""
    primary = document.primary
    return design_of([one.record for one in (primary, *primary.copies.all())])


def with_design(project: Project, design: str) -> QuerySet[RecordDesign]:
    return RecordDesign.objects.filter(project=project, design=design)


def store_new(documents: Iterable[Document]) -> None:
    """Stores the designs of documents that have only now been imported, and so have no copies."""
    _store((document, design_of([document.record])) for document in documents if not document.is_copy)


def store_again(document_ids: Collection[int]) -> None:
    """Stores these documents' designs, as their records now are."""
    for ids in chunked(document_ids, DOCUMENTS_PER_QUERY):
        RecordDesign.objects.filter(document__in=ids).delete()
        primaries = Document.objects.filter(id__in=ids).prefetch_related("copies")
        _store((document, record_design(document)) for document in primaries if not document.is_copy)


def store_lacking(document_ids: Collection[int], **_: object) -> None:
    """Receives `documents_linked`, which reaches every document after an upgrade or a restore."""
    known = RecordDesign.objects.filter(document__in=document_ids).values_list("document", flat=True)
    store_again(set(document_ids) - set(known))


def _store(designs: Iterable[tuple[Document, KnownDesign]]) -> None:
    rows = (
        RecordDesign(document=document, project_id=document.project_id, design=known.design or UNKNOWN)
        for document, known in designs
    )
    RecordDesign.objects.bulk_create(rows, DOCUMENTS_PER_QUERY, ignore_conflicts=True)
