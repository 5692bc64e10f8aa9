"""Votes become a snapshot of targets."""

from django.db import transaction
from django.db.models import Q, QuerySet

from annotation.formats.records import element_key
from annotation.pico.crowd.counting import count_votes, counted_votes
from annotation.pico.crowd.models import RULED_ANSWERS, Snapshot, Target
from annotation.projects.models import Project
from annotation.projects.services import active_job, start_job
from reviewapp.errors import Refusal
from reviewapp.jobs.models import JobKind, Queue, Status

AGGREGATION = JobKind("aggregate", Queue.LIGHT)


@transaction.atomic
def start_snapshot(project: Project) -> Snapshot:
    project.lock()
    if job := active_job(project, AGGREGATION):
        return project.snapshots.get(job=job)
    if not (counted_votes(project).exists() or project.questions.filter(ruling__in=RULED_ANSWERS).exists()):
        raise Refusal(
            "There are no votes to aggregate yet. Label some sentences, or import a file with votes."
        )
    number = project.snapshots.count() + 1
    return project.snapshots.create(
        number=number, job=start_job(project, AGGREGATION, f"Make snapshot {number}")
    )


def votes_since(snapshot: Snapshot) -> int:
    """Less those that have been excluded since."""
    return max(0, count_votes(snapshot.project) - snapshot.votes)


def mark_outdated(project: Project) -> None:
    project.snapshots.filter(outdated=False).update(outdated=True)


def finished_snapshots(project: Project) -> QuerySet[Snapshot]:
    return project.snapshots.filter(job__status=Status.DONE)


def targets_of(snapshot: Snapshot, element: str = "", disputed: bool = False) -> QuerySet[Target]:
    targets = snapshot.targets.select_related("question__element", "question__sentence__document")
    if element:
        targets = targets.filter(question__element__key=element_key(element))
    if disputed:
        # A yes by agg or major needs a yes vote, and so is a yes by minor too.
        targets = targets.filter(Q(agg=False) | Q(major=False), minor=True)
    return targets.order_by("question_id")
