"""Loading, replacing and removing a project's vocabulary. Each starts a job."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.core.files.base import File
from django.db import transaction

from annotation.findings.concepts.models import Linking, Vocabulary
from annotation.formats.limits import MAX_FILE_BYTES
from annotation.pico.review.models import SpanChange
from annotation.projects.models import Project
from annotation.projects.services import active_job, start_job
from reviewapp.errors import Refusal
from reviewapp.jobs.models import ACTIVE, Job, JobKind, Queue

LOADING = JobKind("load-vocabulary", Queue.LIGHT)


@dataclass(frozen=True)
class Standing:
    vocabulary: Vocabulary | None
    # The latest to load or remove one.
    job: Job | None
    linking_job: Job | None
    is_behind: bool


def standing(project: Project) -> Standing:
    loaded = project.vocabularies.exclude(loaded_at=None).first()
    latest = project.vocabularies.select_related("job").first()
    linking = Linking.objects.filter(project=project).select_related("job").first()
    return Standing(
        loaded if loaded and loaded.name else None,
        latest.job if latest else None,
        linking.job if linking else None,
        not linking or linking.after is not None or SpanChange.objects.filter(project=project).exists(),
    )


def load_file(project: Project, file: File) -> Job:
    name = str(file.name)
    if file.size > MAX_FILE_BYTES:
        raise Refusal(f"{name} is over the limit of {MAX_FILE_BYTES // 2**20} MB. Compress it with gzip.")
    upload = Vocabulary().file
    upload.save(name, file, save=False)
    try:
        return _start(project, f"Load the vocabulary {name}", name=name, file=upload.name)
    except Refusal:
        upload.delete(save=False)
        raise


def load_mesh(project: Project) -> Job:
    if not settings.MESH_URL:
        raise Refusal("Fetching MeSH is switched off here. Download its descriptor XML, and upload that.")
    return _start(project, "Load MeSH from the NLM", name="MeSH", from_nlm=True)


def remove(project: Project) -> Job:
    if not project.concepts.filter(code__gt="").exists():
        raise Refusal("This project has no vocabulary.")
    return _start(project, "Remove the vocabulary")


@transaction.atomic
def _start(project: Project, title: str, **fields: Any) -> Job:
    project.lock()
    if job := active_job(project, LOADING):
        raise Refusal(f"“{job.title}” has not finished. Wait for it, or cancel it.")
    # What jobs that were cancelled or killed have left.
    for earlier in project.vocabularies.exclude(file="").exclude(job__status__in=ACTIVE):
        earlier.file.delete()
    return project.vocabularies.create(job=start_job(project, LOADING, title), **fields).job
