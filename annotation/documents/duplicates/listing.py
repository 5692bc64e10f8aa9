"""The pairs and records that a reviewer has asked to see."""

from django.db.models import F, Q, QuerySet

from annotation.documents.corpus.models import Document
from annotation.documents.duplicates.groups import pairs_touching
from annotation.documents.duplicates.models import Pair, PairState
from annotation.projects.models import Project


def pairs_of(project: Project, state: str = "", document: Document | None = None) -> QuerySet[Pair]:
    """Doubtful pairs come in the order of asking, and others with people's latest decisions first."""
    pairs = pairs_touching(document.group) if document else project.pairs.all()
    pairs = pairs.filter(moot=False).prefetch_related("first__source", "second__source", "decided_by")
    if state:
        pairs = pairs.filter(state=state)
    return (
        pairs if state == PairState.DOUBTFUL else pairs.order_by(F("decided_at").desc(nulls_last=True), "-id")
    )


def waiting_pairs(project: Project) -> QuerySet[Pair]:
    return pairs_of(project, PairState.DOUBTFUL)


def sources_of(document: Document) -> QuerySet[Document]:
    """Its primary, and then each copy."""
    return document.group.select_related("source").order_by(F("merged_into").asc(nulls_first=True), "id")


def records_matching(project: Project, words: str) -> QuerySet[Document]:
    is_its_id = Q(external_id=words) | Q(doi=words.lower()) | Q(pmid=words)
    has_each = Q(*(Q(text__icontains=word) for word in words.split()))
    found = project.documents.filter(has_each | is_its_id)
    return project.documents.filter(id__in=found.primary_ids()).select_related("source")
