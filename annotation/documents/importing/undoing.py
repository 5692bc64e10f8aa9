"""Undoing an import: whether it may be undone, and removing its documents a batch at a time.

An import stays once someone has worked on its documents. Each app's `attachments.py` says what that means.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet
from more_itertools import chunked

from annotation.documents.corpus.attachments import declared, kinds_of_work
from annotation.documents.corpus.models import Document, DocumentQuerySet, Import, ImportNote, add_to_counts
from annotation.documents.duplicates.merging import take_out_of_groups
from annotation.documents.duplicates.models import Undoing
from annotation.projects.services import start_job
from reviewapp.errors import Refusal
from reviewapp.jobs.models import ACTIVE, Job, JobKind, Queue
from reviewapp.jobs.pacing import ROWS_PER_TEXT

UNDO_IMPORT = JobKind("undo-import", Queue.LIGHT, cancellable=False)
DOCUMENTS_PER_QUERY = 500


@transaction.atomic
def start_undoing(source: Import) -> Job:
    """The job that undoes an import, started now unless it is under way."""
    source.project.lock()
    if job := job_undoing(source):
        return job
    if not (current := Import.objects.filter(id=source.id).first()):
        raise Refusal("This import has been undone already.")
    require_undoable(current)
    job = start_job(source.project, UNDO_IMPORT, f"Undo the import of {source.filename}")
    Undoing.objects.update_or_create(source=source, defaults={"job": job})
    return job


def job_undoing(source: Import) -> Job | None:
    """The job that is undoing an import, if one is active."""
    undoing = Undoing.objects.filter(source=source, job__status__in=ACTIVE).select_related("job").first()
    return undoing.job if undoing else None


def obstacle_to_undoing(source: Import) -> str:
    """Why an import cannot be undone. Empty if it can."""
    if source.job.is_active:
        return "it is still running"
    others = (attachments.undo_obstacle(source) for attachments in declared())
    return _work_on(source.documents.all()) or next(filter(None, others), "")


def require_undoable(source: Import) -> None:
    _refuse_for(obstacle_to_undoing(source))


def with_rows(document_ids: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Each document's id, with about how many rows go when it does."""
    for ids in chunked(document_ids, DOCUMENTS_PER_QUERY):
        rows = Counter(dict.fromkeys(ids, ROWS_PER_TEXT))
        for attachments in declared():
            for model, via in attachments.bulky.items():
                own = model._base_manager.filter(**{f"{via}__in": ids}).order_by()
                rows.update(dict(own.values_list(via).annotate(Count("id"))))
        yield from rows.items()


def lock_for_removal(source: Import, document_ids: Collection[int]) -> DocumentQuerySet:
    """Locks some of an import's documents, and refuses if anyone has worked on them meanwhile."""
    source.project.lock()
    documents = Document.objects.filter(id__in=document_ids, source=source)
    # Before the look for work, so that no decision or vote arrives after it.
    list(documents.select_for_update().values_list("id"))
    for attachments in declared():
        attachments.block_work(document_ids)
    _refuse_for(_work_on(documents))
    return documents


def remove(source: Import, document_ids: Collection[int]) -> None:
    """Deletes a batch of documents in the caller's transaction, and leaves the import's counts right."""
    documents = lock_for_removal(source, document_ids)
    for attachments in declared():
        attachments.before_removal(source, documents)
    take_out_of_groups(source.project, documents.exclude(id__in=_notes_without_copies().values("original")))
    listed = documents.listed().count()
    of_these = Q(copy__in=document_ids) | Q(copy=None, original__in=document_ids)
    copies, _ = source.notes.filter(of_these).delete()
    add_to_counts(source.id, added=-listed, duplicates=-copies)
    _move_to_other_imports(documents)
    documents.delete()


def _refuse_for(obstacle: str) -> None:
    if obstacle:
        raise Refusal(f"This import cannot be undone: {obstacle}.")


def _work_on(documents: QuerySet[Document]) -> str:
    ids = documents.order_by().values("id")
    return next((work.obstacle for work in kinds_of_work() if work.obstacle and work.on(ids).exists()), "")


def _notes_without_copies() -> QuerySet[ImportNote]:
    """Notes of exact copies of another import's documents. The first release stored no more than these."""
    return ImportNote.objects.filter(original__isnull=False, copy=None).exclude(source=F("original__source"))


def _move_to_other_imports(documents: QuerySet[Document]) -> None:
    """Spares each document that another import has only a note of, by giving it to the first such import."""
    notes = _notes_without_copies().filter(original__in=documents.values("id")).select_related("original")
    for note in {note.original_id: note for note in notes.order_by("-id")}.values():
        document = note.original
        assert document is not None
        Document.objects.filter(id=document.id).update(source=note.source_id, line=note.line)
        if document.merged_into_id:
            note.copy, note.original_id = document, document.merged_into_id
            note.save()
        else:
            note.delete()
            add_to_counts(note.source_id, added=1, duplicates=-1)
