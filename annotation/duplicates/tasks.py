from annotation.duplicates import undoing
from annotation.duplicates.listing import waiting_pairs
from annotation.duplicates.models import Undoing
from annotation.duplicates.searching import REGROUP, SEARCH, regroup, search
from annotation.projects.models import Project
from reviewapp.jobs.running import Run, job_task

DOCUMENTS_PER_WRITE = 100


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
    for start in range(0, len(documents), DOCUMENTS_PER_WRITE):
        run.advance(start, len(documents))
        with run.writing():
            undoing.remove(source, documents[start : start + DOCUMENTS_PER_WRITE])
    run.advance(len(documents), len(documents))
    with run.writing():
        source.project.lock()
        source.delete()
        run.finish("The import is undone")
    source.file.delete(save=False)
