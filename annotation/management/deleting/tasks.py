"""The jobs that delete an element or a project. Every step can be repeated, so both resume."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from graphlib import TopologicalSorter
from typing import Any

from django.apps import apps
from django.core.files.storage import default_storage
from django.db import models
from django.db.models import Exists, F, Model, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Concat, Greatest

from annotation.documents.undo.models import Action
from annotation.findings.evidence.exports import docbins
from annotation.management.archives.contributors import stand_ins_of
from annotation.management.deleting import services
from annotation.management.deleting.services import DELETING_ELEMENT, DELETING_PROJECT
from annotation.pico.campaigns.models import Task
from annotation.pico.crowd.attachments import IMPORTED, VOTED_ON
from annotation.pico.crowd.counting import counted_votes
from annotation.pico.review.highlighting import HIGHLIGHTING, start_highlighting
from annotation.pico.review.models import Decision, DualReview, LiveModel, Remark
from annotation.pico.training.highlighter import HELPING
from annotation.pico.training.retraining import discard_checkpoints
from annotation.projects.models import Deletion, Element, Project, Totals
from annotation.reviews.screening.queue import EMBEDDING, mark_stale
from reviewapp.accounts.models import User
from reviewapp.errors import Refusal
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import ACTIVE, SIDE_TASKS, Job, Status
from reviewapp.jobs.pacing import ROWS_PER_TEXT, in_writes
from reviewapp.jobs.running import Run, job_task

# They can run for hours, and use no element.
UNCONCERNED = (*SIDE_TASKS, EMBEDDING.task, DELETING_ELEMENT.task)
GOES_TOO = (models.CASCADE, models.RESTRICT, models.PROTECT)
LONG = (models.TextField, models.JSONField, models.BinaryField)
IDS_PER_QUERY = 100_000


class Deleter:
    """Deletes rows in batches. Before each, it cancels the jobs that it `stops` and awaits the others."""

    def __init__(self, run: Run, project: Project, stops: Q, waits_for: Q) -> None:
        self.run, self.stops, self.waits_for = run, stops, waits_for
        self.projects_tables = tables_under(project)
        self.check: Callable[[], None] = lambda: None
        self.done = self.total = 0

    @contextmanager
    def writing(self) -> Iterator[None]:
        self.wait_for_others()
        self.run.advance(min(self.done, self.total), self.total)
        with self.run.writing():
            self.check()
            yield

    def delete(self, *tables: QuerySet[Any]) -> None:
        for rows in tables:
            for batch in batches(rows):
                delete_files(batch)
                with self.writing():
                    self.done += delete_rows(batch)

    def update(self, rows: QuerySet[Any], **changes: Any) -> None:
        for batch in batches(rows):
            with self.writing():
                batch.update(**changes)

    def wait_for_others(self) -> None:
        if self.run.wait_for(self._job_in_the_way, lambda job: f"Waiting for “{job.title}” to end"):
            self.run.say("Deleting")

    def _job_in_the_way(self) -> Job | None:
        active = list(
            Job.objects.filter(status__in=ACTIVE).exclude(id=self.run.job_id).values_list("id", flat=True)
        )
        own = Job.objects.filter(id__in=jobs_of(self.projects_tables, active) if active else [])
        if (unwanted := own.filter(self.stops, cancel_requested=False)).exists():
            # Even those that an admin cannot cancel.
            unwanted.update(cancel_requested=True)
            jobs.end(own.filter(self.stops, status=Status.WAITING), Status.CANCELLED, "Cancelled")
        return own.filter(self.waits_for, status=Status.RUNNING).first()


@job_task(DELETING_PROJECT)
def delete_project(run: Run) -> None:
    project = Project.objects.get(id=Deletion.objects.get(job_id=run.job_id).project_id)
    deleter = Deleter(run, project, stops=Q(), waits_for=Q())
    deleter.wait_for_others()
    run.say("Deleting")
    # Its list of jobs goes last, and first takes in the others, so that none is forgotten after a crash.
    tables = tables_under(project, but=[Project.jobs.through, project.contributors.model])
    deleter.total = sum(rows.count() for rows in tables) + project.jobs.count()
    for batch in in_writes(jobs_of(tables, Job.objects.values("id"))):
        with deleter.writing():
            project.jobs.add(*Job.objects.filter(id__in=batch).values_list("id", flat=True))
    docbins.delete_files(docbins.builds(project))
    discard_checkpoints()
    where = Value(f", in the deleted project “{project.name}”")
    deleter.update(project.audit_entries.all(), project=None, action=Concat("action", where))
    deleter.delete(*tables, project.jobs.all())
    deleter.done = deleter.total
    with deleter.writing():
        project.lock()
        late_jobs = jobs_of(deleter.projects_tables, Job.objects.values("id"))
        stand_ins = list(stand_ins_of(project.id).values_list("id", flat=True))
        project.delete()
        User.objects.filter(id__in=stand_ins).delete()
        Job.objects.filter(id__in=late_jobs).delete()
        run.finish("The project is deleted")


@job_task(DELETING_ELEMENT)
def delete_element(run: Run) -> None:
    element = Element.objects.get(deletion=run.job_id)
    project = element.project
    # Highlighting would put back what has gone, so it starts again afterwards.
    deleter = Deleter(run, project, Q(task__in=[HIGHLIGHTING.task, HELPING.task]), ~Q(task__in=UNCONCERNED))
    deleter.check = lambda: services.require_no_obstacle(element.name, services.campaign_in_the_way(element))
    try:
        _delete_element(deleter, element)
    except Refusal:
        start_highlighting(project)
        raise


def _delete_element(deleter: Deleter, element: Element) -> None:
    project, run = element.project, deleter.run
    deleter.wait_for_others()
    run.say("Deleting")
    tables = tables_under(element, but=[Task])
    deleter.total = sum(rows.count() for rows in tables)
    # Pay follows tasks, so they stay, as those of removed gold do.
    tasks = Task.objects.filter(worker__campaign__project=project, element=element)
    deleter.update(tasks.exclude(question=None, known=None), question=None, known=None, unsettled=False)
    _take_out_of_counts(deleter, element)
    _delete_imported_votes(deleter, element)
    with deleter.writing():
        LiveModel.objects.filter(element=element).delete()
    deleter.delete(services.own_models(element), _actions_on(element), *tables)

    deleter.done = deleter.total
    with deleter.writing():
        project.lock()
        for rows in tables:  # What people have added meanwhile.
            delete_rows(rows)
        if tasks.exists():
            Element.objects.filter(id=element.id).update(is_deleted=True, deletion=None)
        else:
            element.delete()
        project.voters.exclude(user=None).update(answers=None, last_question=0)
        Totals.objects.filter(project=project).delete()
        mark_stale(*project.reviews.all())
        start_highlighting(project)
        run.finish(f"{element.name} is deleted")


def _take_out_of_counts(deleter: Deleter, element: Element) -> None:
    """Removes the element from stored counts, which go by a key that a later element may take."""
    project, key = element.project, element.key
    for snapshot in project.snapshots.select_related("job"):
        if snapshot.counts.pop(key, None) is not None:
            votes = counted_votes(project).filter(
                question__element=element, created_at__lte=snapshot.job.finished_at
            )
            snapshot.votes = max(0, snapshot.votes - votes.count())
            with deleter.writing():
                snapshot.save(update_fields=["counts", "votes"])
    compared = DualReview.objects.filter(document__project=project).exclude(tallies=None)
    holding = [
        one for one, tallies in compared.values_list("id", "tallies").iterator() if key in (tallies or {})
    ]
    for ids in in_writes(holding, lambda _: ROWS_PER_TEXT):
        with deleter.writing():
            reviews = list(DualReview.objects.filter(id__in=ids).select_for_update())
            for review in reviews:
                (review.tallies or {}).pop(key, None)
            DualReview.objects.bulk_update(reviews, ["tallies"])


def _delete_imported_votes(deleter: Deleter, element: Element) -> None:
    """Deletes the element's imported votes, and keeps each import's count true, since its undo needs it.

    A vote came with its abstract's own file, or else with the first import to end after it.
    """
    imports = element.project.imports
    for batch in batches(IMPORTED.filter(question__element=element)):
        ended = imports.filter(votes__gt=0).order_by(F("job__finished_at").asc(nulls_last=True))
        ends = dict(ended.values_list("id", "job__finished_at"))
        brought: Counter[int] = Counter()
        for own, cast_at in batch.values_list(f"{VOTED_ON}__source", "created_at"):
            possible = [source for source, end in ends.items() if not end or cast_at <= end]
            brought[own if own in possible or not possible else possible[0]] += 1
        with deleter.writing():
            for source, votes in sorted(brought.items()):
                imports.filter(id=source).update(votes=Greatest(F("votes") - votes, 0))
            deleter.done += delete_rows(batch)


def _actions_on(element: Element) -> QuerySet[Action]:
    """The actions that changed only this element's spans, so that Undo would now take back nothing."""
    its_own = Decision.ever.filter(element=element).values("action")
    others = (Decision.ever.exclude(element=element), Remark.ever.all())
    return Action.objects.filter(
        *(~Exists(rows.filter(action=OuterRef("id"))) for rows in others), id__in=its_own
    )


def tables_under(root: Model, but: Collection[type[Model]] = ()) -> list[QuerySet[Any]]:
    """The root's rows in each table, in an order that they can be deleted in.

    It follows the models' foreign keys, so a new table needs no mention here. A row goes with any row that it
    points at, unless that link is `SET_NULL`.
    """
    lookups, found = {type(root): ""}, [type(root)]
    # By the shortest way, and by a link that may be empty only where there is no other.
    for may_be_empty in (False, True):
        for parent in found:
            for link in _links_to(parent):
                if link.model not in (*lookups, *but) and (may_be_empty or not link.null):
                    lookups[link.model] = f"{link.name}__{lookups[parent]}".removesuffix("__")
                    found.append(link.model)
    children = {one: [link.model for link in _links_to(one) if link.model is not one] for one in found}
    return [
        model._base_manager.filter(**{lookups[model]: root.pk}).order_by()
        for model in TopologicalSorter(children).static_order()
        if lookups.get(model)
    ]


def jobs_of(tables: Collection[QuerySet[Any]], among: Collection[int] | QuerySet[Any]) -> set[int]:
    """The jobs that any of these rows points at. Not every job is in its project's list."""
    return {
        job
        for rows in tables
        for link in rows.model._meta.concrete_fields
        if link.related_model is Job
        for job in rows.filter(**{f"{link.name}__in": among}).values_list(link.name, flat=True).distinct()
    }


def batches(rows: QuerySet[Any]) -> Iterator[QuerySet[Any]]:
    """Batches of the rows until none is left, so the caller must delete or change each."""
    model = rows.model
    size = ROWS_PER_TEXT if any(isinstance(field, LONG) for field in model._meta.concrete_fields) else 1
    while ids := list(rows.order_by().values_list("pk", flat=True)[:IDS_PER_QUERY]):
        for batch in in_writes(sorted(ids), lambda _: size):
            yield model._base_manager.filter(pk__in=batch).order_by()


def delete_files(rows: QuerySet[Any]) -> None:
    """Deletes the files that no other row names. Call it before the rows go, so a crash leaves no orphan."""
    keys = {key for field in _file_fields(rows.model) for key in rows.values_list(field, flat=True) if key}
    # Two projects that trained the very same model share its file.
    for model in apps.get_models() if keys else ():
        others = model._base_manager.exclude(pk__in=rows.values("pk") if model is rows.model else [])
        for field in _file_fields(model):
            keys -= set(others.filter(**{f"{field}__in": keys}).values_list(field, flat=True))
    for key in keys:
        default_storage.delete(key)


def delete_rows(rows: QuerySet[Any]) -> int:
    """Deletes rows, in the caller's transaction. Returns how many went, with any just attached to them."""
    if _links_to(rows.model):
        list(rows.select_for_update(of=["self"]).values_list("pk"))
    return rows.only("pk").delete()[0]


def _links_to(model: type[Model]) -> list[Any]:
    return [
        relation.field
        for relation in model._meta.get_fields(include_hidden=True)
        if isinstance(relation, models.ManyToOneRel) and relation.on_delete in GOES_TOO
    ]


def _file_fields(model: type[Model]) -> list[str]:
    return [field.name for field in model._meta.concrete_fields if isinstance(field, models.FileField)]
