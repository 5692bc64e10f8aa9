"""Shares a project's waiting documents among workers, a chunk at a time.

The highlighting job recruits helper jobs for as long as workers are free to take them. A chunk is always the
first waiting documents that nobody holds, so batches, and with them results, do not depend on who reads them.
A hold counts only while its job runs, so a dead worker's chunk goes to the others.
"""

from django.db import transaction
from django.db.models import Q, QuerySet

from annotation.documents.corpus.models import Document
from annotation.pico.review.highlighting import waiting_documents
from annotation.pico.training.models import Chunk
from annotation.projects.models import Project
from reviewapp.jobs import presence
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import ACTIVE, Job, JobKind, Queue, Status

HELPING = JobKind("help-highlight", Queue.EXTRACTION)


def take(project: Project, job_id: int, after_id: int, count: int) -> list[Document]:
    """Lets go of the job's last chunk. `after_id` spares a scan of the documents that are done."""
    own = Chunk.objects.filter(job=job_id)
    while True:
        # The scan can be long, so it comes before the lock.
        free = _free(project, job_id).values_list("id", flat=True)
        if (first_id := free.filter(id__gt=after_id).first() or free.first()) is None:
            own.update(first_id=0, last_id=0)
            return []
        with transaction.atomic():
            project.lock()
            if ids := list(
                _free(project, job_id).filter(id__gte=first_id).values_list("id", flat=True)[:count]
            ):
                own.update(first_id=ids[0], last_id=ids[-1])
                break
    return list(Document.objects.filter(id__in=ids).prefetch_related("sentences"))


def _free(project: Project, job_id: int) -> QuerySet[Document]:
    others = Chunk.objects.filter(project=project, job__status=Status.RUNNING).exclude(job=job_id)
    held = Q(*(Q(id__range=ends) for ends in others.values_list("first_id", "last_id")), _connector=Q.OR)
    return waiting_documents(project).exclude(held)


def are_held(project: Project) -> bool:
    return Chunk.objects.filter(project=project, job__status=Status.RUNNING, last_id__gt=0).exists()


def lead(project: Project, job_id: int) -> None:
    Chunk.objects.update_or_create(job_id=job_id, defaults={"project": project, "first_id": 0, "last_id": 0})


def recruit(project: Project) -> None:
    """One helper waits at a time. Whichever worker takes it recruits the next."""
    if not _can_use_another(project):
        return
    with transaction.atomic():
        project.lock()
        if _can_use_another(project):
            Chunk.objects.create(project=project, job=jobs.enqueue(HELPING, "Help to highlight abstracts"))


def _can_use_another(project: Project) -> bool:
    at_work = Chunk.objects.filter(project=project, job__status__in=ACTIVE)
    is_one_waiting = at_work.filter(job__task=HELPING.task, job__status=Status.WAITING).exists()
    return not is_one_waiting and at_work.count() < presence.workers(Queue.EXTRACTION).count()


def dismiss_ended(project: Project) -> list[str]:
    """Helpers are too many to keep on record. Returns why any failed."""
    ended = Chunk.objects.filter(project=project).exclude(job__status__in=ACTIVE)
    helpers = list(Job.objects.filter(task=HELPING.task, id__in=ended.values("job")))
    ended.delete()
    Job.objects.filter(id__in=[job.id for job in helpers]).delete()
    return [f"{job.worker.partition('@')[2]}: {job.error}" for job in helpers if job.error]
