"""Starting the background work that keeps each review's queue in step with its decisions."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from annotation.documents.corpus.models import Document
from annotation.projects.models import Project
from annotation.projects.services import start_job
from annotation.reviews.screening.models import Embedding, Ranking, Review
from inference.spans.settings import embedder_name
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import Job, JobKind, Queue, Status

RANKING = JobKind("rank-review", Queue.LIGHT, cancellable=False)
EMBEDDING = JobKind("embed", Queue.EXTRACTION)
REST_AFTER_FAILURE = timedelta(hours=1)


@transaction.atomic
def mark_stale(*reviews: Review) -> None:
    """Ranking runs too often for the project's list of jobs, so a review keeps its latest one alone."""
    for review in reviews:
        # The job ends under this lock, and only if nothing has changed since it began.
        ranking, _ = Ranking.objects.select_for_update().defer("documents").get_or_create(review=review)
        last = ranking.job
        if not (last and last.is_active):
            ranking.job = jobs.enqueue(RANKING, "Rank the records")
        ranking.is_stale = True
        ranking.save(update_fields=["job", "is_stale"])
        if last and last != ranking.job:
            last.delete()


def lacking_embeddings(project: Project) -> QuerySet[Document]:
    own = Embedding.objects.filter(document=OuterRef("id"), encoder=embedder_name())
    return project.documents.listed().filter(~Exists(own))


def latest_embedding_job(project: Project) -> Job | None:
    return project.jobs.filter(task=EMBEDDING.task).first()


@transaction.atomic
def start_embedding(project: Project) -> None:
    """One that failed or was cancelled is left for a while, and the ranking does without."""
    project.lock()
    last = latest_embedding_job(project)
    rests = last and last.status != Status.DONE and timezone.now() - last.created_at < REST_AFTER_FAILURE
    if embedder_name() and not (rests or (last and last.is_active)):
        start_job(project, EMBEDDING, "Read the records for screening")
