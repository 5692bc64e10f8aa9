"""Snapshots of a project's targets: starting one, listing its targets, and exporting them."""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import StreamingHttpResponse

from annotation.documents.corpus.models import sentence_text
from annotation.formats.records import element_key
from annotation.formats.writers.lines import csv_file
from annotation.pico.crowd.counting import count_votes, counted_votes
from annotation.pico.crowd.models import RULED_ANSWERS, Snapshot, Target
from annotation.projects.models import Project
from annotation.projects.services import active_job, start_job
from inference.aggregation.targets import SCHEMES
from reviewapp.errors import Refusal
from reviewapp.jobs.models import JobKind, Queue, Status
from reviewapp.pages import download

AGGREGATION = JobKind("aggregate", Queue.LIGHT)
COLUMNS = ("sentence", "element", *SCHEMES, "yes", "no", "probability", "ruled", "document", "text")


@transaction.atomic
def start_snapshot(project: Project) -> Snapshot:
    """Starts the job that turns the votes into a new snapshot, unless one is under way."""
    project.lock()
    if job := active_job(project, AGGREGATION):
        return project.snapshots.get(job=job)
    if not (counted_votes(project).exists() or project.questions.filter(ruling__in=RULED_ANSWERS).exists()):
        raise Refusal(
            "There are no votes to aggregate yet. Label some sentences, or import a file with votes."
        )
    number = project.snapshots.count() + 1
    job = start_job(project, AGGREGATION, f"Make snapshot {number}")
    return project.snapshots.create(number=number, job=job)


def votes_since(snapshot: Snapshot) -> int:
    """How many more votes count now than did in this snapshot."""
    return max(0, count_votes(snapshot.project) - snapshot.votes)


def mark_outdated(project: Project) -> None:
    """Notes that a ruling or an exclusion has changed since the project's snapshots were made."""
    project.snapshots.filter(outdated=False).update(outdated=True)


def finished_snapshots(project: Project) -> QuerySet[Snapshot]:
    return project.snapshots.filter(job__status=Status.DONE)


def targets_of(snapshot: Snapshot, element: str = "", disputed: bool = False) -> QuerySet[Target]:
    """A snapshot's targets: all, or those of one element, or those on which the schemes disagree."""
    targets = snapshot.targets.select_related("question__element", "question__sentence__document")
    if element:
        targets = targets.filter(question__element__key=element_key(element))
    if disputed:
        # A yes by agg or major needs a yes vote, and so is a yes by minor too.
        targets = targets.filter(Q(agg=False) | Q(major=False), minor=True)
    return targets.order_by("question_id")


def export_targets(snapshot: Snapshot) -> StreamingHttpResponse:
    if snapshot.job.status != Status.DONE:
        raise Refusal(f"Snapshot {snapshot.number} is not finished.")
    name = f"{snapshot.project.name} targets {snapshot.number}"
    return download(name, "csv", csv_file(COLUMNS, _rows(snapshot)))


def _rows(snapshot: Snapshot) -> Iterator[list[object]]:
    """The export's rows, read as plain values, since an object for each would bring its whole abstract."""
    rows = targets_of(snapshot).values_list(
        *("question__sentence", "question__element__key", *SCHEMES, "yes", "no", "probability", "ruled"),
        *("question__sentence__document__external_id", sentence_text("question__sentence__")),
    )
    for sentence, element, *targets, yes, no, chance, ruled, document, text in rows.iterator():
        yield [sentence, element, *map(int, targets), yes, no, round(chance, 4), int(ruled), document, text]
