from collections.abc import Iterable

from annotation.documents.corpus.models import Document
from annotation.pico.review.models import SpanChange


def note_changes(documents: Iterable[Document]) -> None:
    """Call it in the change's transaction. Each gets a new row, since a job may be clearing an older one."""
    SpanChange.objects.bulk_create(
        (SpanChange(project_id=document.project_id, document_id=document.id) for document in documents), 5_000
    )
