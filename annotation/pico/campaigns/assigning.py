"""Assigns a worker their next tasks, a batch ahead, so that the next sentence never waits for the network."""

import random
from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import QuerySet
from django.db.models.lookups import GreaterThan
from django.utils import timezone

from annotation.pico.campaigns import lessons, locks, moderation, pay, quality
from annotation.pico.campaigns.models import Campaign, Item, Task, Worker, WorkerStage
from annotation.pico.campaigns.task_batches import renew
from annotation.pico.campaigns.vote_stopping import apply_to_answered
from annotation.pico.crowd import slots, sql
from annotation.pico.crowd.sql import HeldTask

BATCH_SIZE = 20
REFILL_AT = 10
# A worker who holds more than this does not wait for another's assignment, but tries at their next answer.
RUNNING_OUT = 3
BETWEEN_ASSIGNMENTS = timedelta(milliseconds=100)
# Changing questions takes thought, so a worker stays with one element for this many tasks.
TASKS_PER_ELEMENT = 40
MOST_UNDOS = 20
# A batch that waits offline must outlast one that another device was assigned meanwhile.
MOST_EXPIRED = 2 * BATCH_SIZE

# What a task asks, as the ids of (question, gold). One of them is None.
Content = tuple[int | None, int | None]


class TaskBatch(NamedTuple):
    """What a worker has to do next, and how far they have come in their stage."""

    answered: int
    total: int
    tasks: Sequence[Task | HeldTask] = ()
    # Why there are no tasks: a worker's status, a campaign's state, "cap" or "nothing-left".
    ending: str = ""


def batch_for(worker: Worker) -> TaskBatch:
    """The rest of a worker's practice or test, or else their batch, which is refilled if it is low."""
    campaign = worker.campaign
    lesson = [] if worker.barred_by else lessons.unanswered(worker)
    if worker.barred_by:
        return TaskBatch(sql.count_answered(worker.id), campaign.cap, ending=worker.barred_by)
    if worker.stage != WorkerStage.LABELLING:
        # Nobody should practise or sit the test for nothing.
        if not (pay.affordable(worker, 0, 1) and open_items(campaign, worker.voter_id).exists()):
            return TaskBatch(0, campaign.cap, ending="nothing-left")
        done = worker.tasks.filter(stage=worker.stage).exclude(reply="").count()
        return TaskBatch(done, done + len(lesson), lesson)

    answered, tasks = sql.count_answered(worker.id), sql.held_tasks(worker.id)
    renew(worker, tasks)
    # A last answer leads to an assignment too, so that the stopping rule sees it.
    if not tasks or (len(tasks) <= REFILL_AT and answered + len(tasks) < campaign.cap):
        is_urgent = len(tasks) <= RUNNING_OUT
        while (is_urgent or not _has_just_assigned()) and not _assign(worker, is_urgent):
            continue
        tasks = sql.held_tasks(worker.id)
    tasks = tasks[: max(0, campaign.cap - answered)]  # The cap may have been lowered.
    if not tasks and not worker.barred_by:
        moderation.check_finished(worker)
    ending = "" if tasks else worker.barred_by or ("cap" if answered >= campaign.cap else "nothing-left")
    return TaskBatch(answered, campaign.cap, tasks, ending)


def undoable(worker: Worker) -> list[Task]:
    """A worker's latest answers in their present stage, oldest first."""
    if worker.barred_by or worker.stage == WorkerStage.PRACTICE:
        return []
    answered = worker.tasks.filter(stage=worker.stage, answered_at__isnull=False)
    # A check that has since been removed has no sentence to show.
    latest = answered.exclude(question=None, known=None).order_by("-answered_at", "-id")[:MOST_UNDOS]
    return list(latest)[::-1]


def open_items(campaign: Campaign, voter_id: int) -> QuerySet[Item]:
    """The unfinished items that could take a vote from this voter."""
    terms = sql.SlotTerms(voter_id, campaign.votes_per_sentence, campaign.stop_early)
    open_slots = sql.open_slots("campaigns_item.question_id", terms)
    return campaign.items.filter(GreaterThan(open_slots, 0), done=False)


def _has_just_assigned() -> bool:
    """On SQLite an assignment holds up every answer, and a crowd that started together runs low together."""
    if connection.vendor != "sqlite":
        return False
    latest = Task.objects.order_by("-id").values_list("assigned_at", flat=True).first()
    return latest is not None and timezone.now() - latest < BETWEEN_ASSIGNMENTS


@transaction.atomic
def _assign(worker: Worker, is_urgent: bool) -> bool:
    """Refills a worker's batch. Returns False if it must be tried again, since others took its questions."""
    locks.lock_worker(worker)
    campaign = worker.campaign
    if not locks.lock_items(campaign, wait=is_urgent):
        return True
    apply_to_answered(campaign)
    if worker.barred_by:
        return True
    batch, answered = sql.held_tasks(worker.id), sql.count_answered(worker.id)
    assigned = answered + len(batch)
    if (wanted := min(BATCH_SIZE - len(batch), campaign.cap - assigned)) <= 0:
        return True
    unanswered = Task.objects.filter(worker=worker, stage=WorkerStage.LABELLING, answered_at=None)
    expired = list(unanswered.exclude(id__in=[task.id for task in batch]))
    promised = assigned + len(expired)
    if not (count := pay.affordable(worker, promised, wanted)):
        _reassign(worker, expired[-wanted:])
        return True
    if not (picked := _pick(worker, batch, count, assigned)):
        return True
    element, questions = picked
    if not (open_slots := _lock_and_check(worker, questions)):
        return False
    gold = quality.gold_to_mix_in(worker, element, assigned, min(count, len(open_slots)))[: count - 1]
    questions = [question for question in questions if question in open_slots][: count - len(gold)]
    slots.lease(worker.voter, questions)
    if taken := [question for question in questions if open_slots[question] == 1]:
        items = Item.objects.filter(sql.without_index("campaign_id", campaign.id), question__in=taken)
        items.update(taken_until=timezone.now() + slots.LEASE_TIME)
    contents: list[Content] = [(question, None) for question in questions]
    contents += [(None, known) for known in gold]
    added = _add_tasks(worker, element, random.sample(contents, len(contents)), batch, expired)
    pay.promise(worker, promised, promised + added)
    return True


def _pick(worker: Worker, batch: list[HeldTask], count: int, assigned: int) -> tuple[int, list[int]] | None:
    """The next element that has work for this worker, and up to `count` of its questions."""
    in_campaign = Campaign.elements.through.objects.filter(campaign=worker.campaign_id)
    elements = sorted(in_campaign.values_list("element", flat=True))
    first = (worker.id + assigned // TASKS_PER_ELEMENT) % len(elements)
    in_batch = [task.question_id for task in batch if task.question_id]
    for element in elements[first:] + elements[:first]:
        if questions := sql.next_questions(element, _terms(worker), in_batch, count):
            return element, questions
    return None


def _lock_and_check(worker: Worker, question_ids: Collection[int]) -> dict[int, int]:
    """The open slots of those that have any. Counted after the lock, to see what its last holder did."""
    slots.lock_questions(question_ids)
    return sql.count_open_slots(question_ids, _terms(worker))


def _terms(worker: Worker) -> sql.SlotTerms:
    campaign = worker.campaign
    return sql.SlotTerms(worker.voter_id, campaign.votes_per_sentence, campaign.stop_early, campaign.id)


def _add_tasks(
    worker: Worker, element_id: int, contents: Sequence[Content], batch: list[HeldTask], expired: list[Task]
) -> int:
    """Gives the worker a task for each content, and returns by how many their tasks have grown.

    An expired task that is assigned again keeps its id, since its answer may be on the way.
    """
    now = timezone.now()
    until = now + slots.LEASE_TIME
    unanswered: list[Task | HeldTask] = [*batch, *expired]
    earlier = {(task.question_id, task.known_id): task.id for task in unanswered}
    if again := [earlier[one] for one in contents if one in earlier]:
        Task.objects.filter(id__in=again).update(held_until=until)
    common = {"worker": worker, "stage": WorkerStage.LABELLING, "element_id": element_id, "held_until": until}
    new = Task.objects.bulk_create(
        Task(question_id=question, known_id=known, **common)
        for question, known in contents
        if (question, known) not in earlier
    )
    # Late answers are paid past the cap, so expired batches must not pile up.
    # Removed gold leaves a batch before its time, and must not push out a task that may have an answer.
    past = [task.id for task in expired if not (task.held_until and task.held_until > now)]
    if forgotten := [task for task in past if task not in again][:-MOST_EXPIRED]:
        Task.objects.filter(id__in=forgotten).delete()
    return len(new) - len(forgotten)


def _reassign(worker: Worker, expired: Sequence[Task]) -> None:
    """Puts expired tasks back in a batch when the budget is used up, since their pay is promised already.

    Those that need no more votes stay out.
    """
    if not expired:
        return
    open_slots = _lock_and_check(worker, [task.question_id for task in expired if task.question_id])
    slots.lease(worker.voter, open_slots)
    again = [task.id for task in expired if task.known_id or task.question_id in open_slots]
    Task.objects.filter(id__in=again).update(held_until=timezone.now() + slots.LEASE_TIME)
