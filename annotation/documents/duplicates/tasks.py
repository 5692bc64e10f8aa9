from operator import itemgetter

from django.db.models import F

from annotation.documents.corpus.models import Import, ImportNote
from annotation.documents.duplicates import undoing
from annotation.documents.duplicates.listing import waiting_pairs
from annotation.documents.duplicates.models import Undoing
from annotation.documents.duplicates.searching import REGROUP, SEARCH, regroup, search
from annotation.pico.crowd.models import Question
from annotation.projects.models import Project
from reviewapp.jobs.pacing import in_writes, rows_per_write
from reviewapp.jobs.running import Run, job_task


@job_task(SEARCH)
def look_for_duplicates(run: Run) -> None:
    project = Project.objects.get(jobs=run.job_id)
    search(run, project)
    records, listed = project.documents.count(), project.documents.listed().count()
    run.advance(records, records)
    with run.writing():
        run.finish(
            f"Records: {records:,}. Merged copies: {records - listed:,}. "
            f"Pairs to check: {waiting_pairs(project).count():,}."
        )


@job_task(REGROUP)
def regroup_all(run: Run) -> None:
    project = Project.objects.get(jobs=run.job_id)
    regroup(run, project, project.documents.copies().primary_ids())
    with run.writing():
        run.finish("Each merged record now shows the work on all of its copies")


@job_task(undoing.UNDO_IMPORT)
def undo_import(run: Run) -> None:
    source = Undoing.objects.get(job_id=run.job_id).source
    undoing.require_none(undoing.obstacle_to_undoing(source))
    # The newest first, so that exact copies go before the document that they hang on.
    documents = list(source.documents.order_by("-id").values_list("id", flat=True))
    done = 0
    for batch in in_writes(undoing.with_rows(documents), itemgetter(1)):
        run.advance(done, len(documents))
        if batch[0][1] > rows_per_write():
            _remove_votes(run, source, batch[0][0])
        with run.writing():
            undoing.remove(source, [document for document, _ in batch])
        done += len(batch)
    run.advance(done, len(documents))
    for notes in in_writes(source.notes.filter(kind=ImportNote.Kind.REJECTED).values_list("id", flat=True)):
        with run.writing():
            removed, _ = ImportNote.objects.filter(id__in=notes).delete()
            Import.objects.filter(id=source.id).update(rejected=F("rejected") - removed)
    with run.writing():
        source.project.lock()
        source.delete()
        run.finish("The import is undone")
    source.file.delete(save=False)


def _remove_votes(run: Run, source: Import, document_id: int) -> None:
    voted_on = Question.objects.filter(sentence__document=document_id, slots_filled__gt=0)
    for batch in in_writes(voted_on.values_list("id", "slots_filled"), itemgetter(1)):
        with run.writing():
            undoing.remove_votes(source, document_id, [question for question, _ in batch])
