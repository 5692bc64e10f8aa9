"""The jobs that search a whole project for duplicates, and regroup it after an upgrade."""

from annotation.documents.duplicates.models import PairState, pairs_of
from annotation.documents.duplicates.searching import REGROUP, SEARCH, regroup, search
from annotation.projects.models import Project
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
            f"Pairs to check: {pairs_of(project, PairState.DOUBTFUL).count():,}."
        )


@job_task(REGROUP)
def regroup_all(run: Run) -> None:
    project = Project.objects.get(jobs=run.job_id)
    regroup(run, project, project.documents.copies().primary_ids())
    with run.writing():
        run.finish("Each merged record now shows the work on all of its copies")
