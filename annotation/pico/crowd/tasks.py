"""The jobs that make a snapshot of targets, and a new element's questions."""

from django.db.models import Count

from annotation.pico.crowd.counting import count_votes, counted_votes, tallies_of
from annotation.pico.crowd.models import Snapshot, Target
from annotation.pico.crowd.questions import OPENING_QUESTIONS, open_questions
from annotation.pico.crowd.snapshots import AGGREGATION
from annotation.projects.models import Element, Project
from inference.aggregation.targets import SCHEMES, Tally
from reviewapp.jobs.pacing import rows_per_write
from reviewapp.jobs.running import Run, job_task


@job_task(AGGREGATION)
def make_snapshot(run: Run) -> None:
    snapshot = Snapshot.objects.get(job_id=run.job_id)
    with run.writing():
        snapshot.targets.all().delete()  # Those of an attempt that was cut short.

    total, written = count_votes(snapshot.project), 0
    for element in snapshot.project.elements.all():
        written += _aggregate(run, snapshot, element, total)
    with run.writing():
        run.advance(snapshot.votes, snapshot.votes)
        snapshot.save(update_fields=["votes", "counts"])
        run.finish(f"{snapshot.votes:,} votes became {written:,} targets")


def _aggregate(run: Run, snapshot: Snapshot, element: Element, total: int) -> int:
    """Stores one element's targets, and returns how many. Only its votes are in memory at a time."""
    votes = counted_votes(snapshot.project).filter(question__element=element).count()
    run.say(f"Weighing {votes:,} votes on {element.key}")
    tallies = list(tallies_of(element).items())
    for start in range(0, len(tallies), step := rows_per_write()):
        run.advance(min(snapshot.votes + votes * start // len(tallies), total), total)
        targets = [_target(snapshot, *pair) for pair in tallies[start : start + step]]
        with run.writing():
            Target.objects.bulk_create(targets)
    snapshot.votes += votes
    snapshot.counts[element.key] = _counts([tally for _, tally in tallies])
    return len(tallies)


def _counts(tallies: list[Tally]) -> dict[str, int]:
    return {
        "sentences": len(tallies),
        **{scheme: sum(tally.targets[scheme] for tally in tallies) for scheme in SCHEMES},
        "disputed": sum(len(set(tally.targets.values())) > 1 for tally in tallies),
    }


def _target(snapshot: Snapshot, question_id: int, tally: Tally) -> Target:
    return Target(
        snapshot=snapshot,
        question_id=question_id,
        yes=tally.yes,
        no=tally.no,
        probability=tally.probability,
        ruled=tally.ruling is not None,
        **tally.targets,
    )


@job_task(OPENING_QUESTIONS)
def open_new_questions(run: Run) -> None:
    project = Project.objects.get(jobs=run.job_id)
    documents = dict(project.documents.listed().values_list("id").annotate(Count("sentences")).order_by("id"))
    for batch in run.batches(documents, rows=documents.__getitem__):
        with run.writing():
            open_questions(project, batch)
    with run.writing():
        run.finish("The questions are ready for workers")
