"""Removes an import that no one has worked on."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet

from annotation.documents.corpus.attachments import declared, kinds_of_work
from annotation.documents.corpus.models import Document, Documents, Import, ImportNote, Sentence
from annotation.documents.duplicates.leaving import take_out_of_groups
from annotation.documents.duplicates.models import Undoing
from annotation.pico.crowd.attachments import remove_imported_votes
from annotation.pico.crowd.models import Question, Vote
from annotation.pico.review.models import Prediction
from annotation.projects.services import start_job
from reviewapp.errors import Refusal
from reviewapp.jobs.models import ACTIVE, Job, JobKind, Queue
from reviewapp.jobs.pacing import ROWS_PER_TEXT

UNDO_IMPORT = JobKind("undo-import", Queue.LIGHT, cancellable=False)
DOCUMENTS_PER_QUERY = 500
# The tables that can have many rows for one document, with the lookup to it.
BULKY = {
    Sentence: "document",
    Question: "sentence__document",
    Vote: "question__sentence__document",
    Prediction: "reading__document",
}


@transaction.atomic
def start_undoing(source: Import) -> Job:
    source.project.lock()
    if job := job_undoing(source):
        return job
    if not (current := Import.objects.filter(id=source.id).first()):
        raise Refusal("This import has been undone already.")
    require_none(obstacle_to_undoing(current))
    job = start_job(source.project, UNDO_IMPORT, f"Undo the import of {source.filename}")
    Undoing.objects.update_or_create(source=source, defaults={"job": job})
    return job


def job_undoing(source: Import) -> Job | None:
    undoing = Undoing.objects.filter(source=source, job__status__in=ACTIVE).select_related("job").first()
    return undoing.job if undoing else None


def require_none(obstacle: str) -> None:
    if obstacle:
        raise Refusal(f"This import cannot be undone: {obstacle}.")


def obstacle_to_undoing(source: Import) -> str:
    """Empty if there is none."""
    if source.job.is_active:
        return "it is still running"
    others = (attachments.obstacle(source) for attachments in declared())
    return _work_on(source.documents.all()) or next(filter(None, others), "")


def _work_on(documents: QuerySet[Document]) -> str:
    ids = documents.order_by().values("id")
    return next((work.obstacle for work in kinds_of_work() if work.obstacle and work.on(ids).exists()), "")


def _released_copies() -> QuerySet[ImportNote]:
    """The first release kept only a note of an exact copy. These are copies of another import's records."""
    return ImportNote.objects.filter(original__isnull=False, copy=None).exclude(source=F("original__source"))


def with_rows(document_ids: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Each with about how many rows go when it does."""
    for start in range(0, len(document_ids), DOCUMENTS_PER_QUERY):
        ids = document_ids[start : start + DOCUMENTS_PER_QUERY]
        rows = Counter(dict.fromkeys(ids, ROWS_PER_TEXT))
        for model, via in BULKY.items():
            own = model._base_manager.filter(**{f"{via}__in": ids}).order_by()
            rows.update(dict(own.values_list(via).annotate(Count("id"))))
        yield from rows.items()


def remove_votes(source: Import, document_id: int, question_ids: Collection[int]) -> None:
    """Call it in a transaction, ahead of `remove`, for a document with more votes than one should hold."""
    _lock_unworked(source, [document_id])
    remove_imported_votes(source, Question.objects.filter(id__in=question_ids))


def _lock_unworked(source: Import, document_ids: Collection[int]) -> Documents:
    source.project.lock()
    documents = Document.objects.filter(id__in=document_ids, source=source)
    questions = Question.objects.filter(sentence__document__in=document_ids).order_by("id")
    # Before the look for work, so that no decision or vote arrives after it.
    list(documents.select_for_update().values_list("id"))
    list(questions.select_for_update(of=["self"]).values_list("id"))
    require_none(_work_on(documents))
    return documents


def remove(source: Import, document_ids: Collection[int]) -> None:
    """Call it in a transaction. The import's counts stay right, in case the job gets no further."""
    documents = _lock_unworked(source, document_ids)
    for attachments in declared():
        attachments.remove(source, documents)
    take_out_of_groups(source.project, documents.exclude(id__in=_released_copies().values("original")))
    listed = documents.listed().count()
    own_notes, _ = source.notes.filter(
        Q(copy__in=document_ids) | Q(copy=None, original__in=document_ids)
    ).delete()
    Import.objects.filter(id=source.id).update(
        added=F("added") - listed, duplicates=F("duplicates") - own_notes
    )
    _hand_over(documents)
    documents.delete()


def _hand_over(documents: QuerySet[Document]) -> None:
    """Each goes to the first import that has only a note of its own copy."""
    notes = _released_copies().filter(original__in=documents.values("id")).select_related("original")
    for note in {note.original_id: note for note in notes.order_by("-id")}.values():
        document = note.original
        assert document is not None
        Document.objects.filter(id=document.id).update(source=note.source_id, line=note.line)
        if document.merged_into_id:
            note.copy, note.original_id = document, document.merged_into_id
            note.save()
        else:
            note.delete()
            Import.objects.filter(id=note.source_id).update(
                added=F("added") + 1, duplicates=F("duplicates") - 1
            )
