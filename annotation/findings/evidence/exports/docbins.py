"""Exports spans as a spaCy DocBin. The web process can't import spaCy, so a job builds the file."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.http import FileResponse

from annotation.findings.evidence.exports.registry import Export, FileType
from annotation.pico.review.exports import file_name
from annotation.projects.models import Project
from annotation.projects.services import active_job, start_job
from reviewapp.errors import Refusal
from reviewapp.jobs.models import Job, JobKind, Queue, Status

BUILDING = JobKind("build-docbin", Queue.LIGHT)
# One DocBin, or several where one would not fit in memory.
EXTENSIONS = ("spacy", "zip")


class DocBinExport(Export):
    name = "spans"
    title = "Spans for spaCy"
    description = "A DocBin, which is built in the background and then kept here."
    file_types = [FileType("spacy", "DocBin")]
    template = "findings/evidence/export_docbin.html"

    @cached_property
    def job(self) -> Job | None:
        return builds(self.project).first()

    @cached_property
    def built(self) -> Job | None:
        """The latest build that succeeded."""
        return builds(self.project).filter(status=Status.DONE).first()

    @cached_property
    def stored_key(self) -> str | None:
        """Where that build's file is, if it is still there."""
        keys = [storage_key(self.built.id, extension) for extension in EXTENSIONS] if self.built else []
        return next(filter(default_storage.exists, keys), None)

    @property
    def stored_extension(self) -> str:
        return (self.stored_key or "").rpartition(".")[2]

    def respond(self, file_type: FileType, filters: Mapping[str, Any]) -> FileResponse:
        if not self.stored_key:
            raise Refusal("There is no spaCy file yet. Build it first.")
        name = f"{file_name(self.project, self.name)}.{self.stored_extension}"
        return FileResponse(default_storage.open(self.stored_key), as_attachment=True, filename=name)


@transaction.atomic
def start_building(project: Project) -> Job:
    """Starts the job that builds the project's DocBin, or returns the one that is active."""
    project.lock()
    if not project.documents.exists():
        raise Refusal("This project has no records to export yet.")
    return active_job(project, BUILDING) or start_job(project, BUILDING, "Build the spaCy file")


def builds(project: Project) -> QuerySet[Job]:
    """The jobs that built the project's DocBin, the newest first."""
    return project.jobs.filter(task=BUILDING.task)


def storage_key(job_id: int, extension: str) -> str:
    return f"exports/{job_id}.{extension}"


def delete_files(jobs: QuerySet[Job]) -> None:
    for job_id in jobs.values_list("id", flat=True):
        for extension in EXTENSIONS:
            default_storage.delete(storage_key(job_id, extension))
