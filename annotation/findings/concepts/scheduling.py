"""When to run the job that brings mentions into step with spans."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from annotation.findings.concepts.models import Linking
from annotation.pico.review.models import SpanChange
from annotation.projects.models import Membership, Project
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import ACTIVE, JobKind, Queue, Status

LINKING = JobKind("link-concepts", Queue.LIGHT, cancellable=False)
REST_AFTER_FAILURE = timedelta(minutes=5)


def link_where_due() -> None:
    """Call it every few seconds. It asks one question of the indexes, however large the projects."""
    own = {"project": OuterRef("id")}
    linking = Linking.objects.filter(**own)
    resting = Q(job__status=Status.FAILED, job__finished_at__gt=timezone.now() - REST_AFTER_FAILURE)
    for project in Project.objects.filter(
        Exists(SpanChange.objects.filter(**own)) | ~Exists(linking.filter(after=None)),
        ~Exists(linking.filter(Q(job__status__in=ACTIVE) | resting)),
        # One that is being restored has no members until it is whole.
        Exists(Membership.objects.filter(**own)),
    ):
        start_linking(project)


@transaction.atomic
def start_linking(project: Project) -> None:
    """It runs too often for the project's list of jobs, so only its latest one is kept."""
    project.lock()
    linking, _ = Linking.objects.get_or_create(project=project)
    last = linking.job
    if last and last.is_active:
        return
    linking.job = jobs.enqueue(LINKING, "Link spans to concepts")
    linking.save(update_fields=["job"])
    if last:
        last.delete()


def outdate_all(project: Project, **_: object) -> None:
    """Call it under the project's lock, with each change to its vocabulary."""
    Linking.objects.filter(project=project).update(after=0, edition=F("edition") + 1)
