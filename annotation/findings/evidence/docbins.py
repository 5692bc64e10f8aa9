"""Asking for a project's DocBin, and finding it. Only a worker can build one, since that takes spaCy."""

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.http import FileResponse

from annotation.pico.review.exports import file_name
from annotation.projects.models import Project
from annotation.projects.services import active_job, start_job
from reviewapp.errors import Refusal
from reviewapp.jobs.models import Job, JobKind, Queue, Status

BUILDING = JobKind("build-docbin", Queue.LIGHT)
# One DocBin, or several where one would not fit in memory.
EXTENSIONS = ("spacy", "zip")


@transaction.atomic
def start_building(project: Project) -> Job:
    """The job that is building it, started now if there is none."""
    project.lock()
    if not project.documents.exists():
        raise Refusal("This project has no records to export yet.")
    return active_job(project, BUILDING) or start_job(project, BUILDING, "Build the spaCy file")


def builds(project: Project) -> QuerySet[Job]:
    """The newest first."""
    return project.jobs.filter(task=BUILDING.task)


def storage_key(job_id: int, extension: str) -> str:
    return f"exports/{job_id}.{extension}"


def stored(project: Project) -> tuple[Job, str] | None:
    """The last build that succeeded and its file's extension, if that file is there."""
    if job := builds(project).filter(status=Status.DONE).first():
        for extension in EXTENSIONS:
            if default_storage.exists(storage_key(job.id, extension)):
                return job, extension
    return None


def download(project: Project) -> FileResponse:
    if not (found := stored(project)):
        raise Refusal("There is no spaCy file yet. Build it first.")
    job, extension = found
    file = default_storage.open(storage_key(job.id, extension))
    return FileResponse(file, as_attachment=True, filename=f"{file_name(project, 'spans')}.{extension}")


def delete_files(jobs: QuerySet[Job]) -> None:
    for job_id in jobs.values_list("id", flat=True):
        for extension in EXTENSIONS:
            default_storage.delete(storage_key(job_id, extension))
