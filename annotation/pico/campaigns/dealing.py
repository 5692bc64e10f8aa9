"""What a worker does next. Tasks are dealt ahead, so that the next sentence never waits for the network."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import connection, transaction
from django.utils import timezone

from annotation.pico.campaigns import budget, gold, holding, lessons, locks, moderation, picking
from annotation.pico.campaigns.models import Stage, Task, Worker
from annotation.pico.campaigns.settling import settle_answered
from annotation.pico.crowd import slots, sql

HAND_SIZE = 20
REFILL_AT = 10
# With more in hand than this, a worker does not queue behind another's deal, but tries at their next answer.
RUNNING_OUT = 3
BETWEEN_DEALS = timedelta(milliseconds=100)
# Changing questions takes thought, so a worker stays with one element for this many.
STINT = 40
MOST_UNDOS = 20
# A hand that waits offline must outlast one that another device was dealt meanwhile.
MOST_RUN_OUT = 2 * HAND_SIZE


@dataclass(frozen=True)
class Hand:
    answered: int
    total: int
    tasks: list[Task] = field(default_factory=list)
    # Why there are no tasks: a worker's status, a campaign's state, "cap" or "nothing-left".
    ending: str = ""


def hand_of(worker: Worker) -> Hand:
    campaign = worker.campaign
    lesson = [] if worker.barred_by else lessons.unanswered(worker)
    if worker.barred_by:
        return Hand(holding.count_answered(worker), campaign.cap, ending=worker.barred_by)
    if worker.stage != Stage.LABELLING:
        if not _has_work(worker):  # Nobody should practise or sit the test for nothing.
            return Hand(0, campaign.cap, ending="nothing-left")
        done = worker.tasks.filter(stage=worker.stage).exclude(reply="").count()
        return Hand(done, done + len(lesson), lesson)

    answered, tasks = holding.count_answered(worker), holding.in_hand(worker)
    holding.renew(worker, tasks)
    # A last answer gets a deal too, for the sake of its settling.
    if not tasks or (len(tasks) <= REFILL_AT and answered + len(tasks) < campaign.cap):
        is_urgent = len(tasks) <= RUNNING_OUT
        while (is_urgent or not _has_just_dealt()) and not _deal(worker, is_urgent):
            continue
        tasks = holding.in_hand(worker)
    tasks = tasks[: max(0, campaign.cap - answered)]  # The cap may have been lowered.
    if not tasks and not worker.barred_by:
        moderation.judge_finished(worker)
    ending = "" if tasks else worker.barred_by or ("cap" if answered >= campaign.cap else "nothing-left")
    return Hand(answered, campaign.cap, tasks, ending)


def undoable(worker: Worker) -> list[Task]:
    """Their latest answers in the present round, oldest first."""
    if worker.barred_by or worker.stage == Stage.PRACTICE:
        return []
    answered = worker.tasks.filter(stage=worker.stage, answered_at__isnull=False)
    # A check that has since been removed has no sentence to show.
    latest = answered.exclude(question=None, known=None).order_by("-answered_at", "-id")[:MOST_UNDOS]
    return list(latest)[::-1]


def _has_just_dealt() -> bool:
    """On SQLite a deal holds up every answer, and a crowd that started together runs low together."""
    if connection.vendor != "sqlite":
        return False
    latest = Task.objects.order_by("-id").values_list("dealt_at", flat=True).first()
    return latest is not None and timezone.now() - latest < BETWEEN_DEALS


def _has_work(worker: Worker) -> bool:
    return (
        bool(budget.affordable(worker, 0, 1))
        and holding.items_with_room(worker.campaign, worker.voter).exists()
    )


@transaction.atomic
def _deal(worker: Worker, is_urgent: bool) -> bool:
    """False if it must be tried again, since others were quicker to the questions that it chose."""
    worker.lock_work()
    campaign = worker.campaign
    if is_urgent:
        locks.own_items(campaign.id)
    elif not locks.own_items_if_free(campaign.id):
        return True
    settle_answered(campaign)
    if worker.barred_by:
        return True
    hand, unanswered = holding.in_hand(worker), holding.unanswered(worker)
    answered = holding.count_answered(worker)
    dealt, had = answered + len(hand), answered + len(unanswered)
    if (wanted := min(HAND_SIZE - len(hand), campaign.cap - dealt)) <= 0:
        return True
    if not (room := budget.affordable(worker, had, wanted)):
        _hand_back(worker, [task for task in unanswered if task not in hand][-wanted:])
        return True
    if not (chosen := _choose(worker, hand, room, dealt)):
        return True
    element, questions = chosen
    if not (rooms := picking.lock_and_check(worker, questions)):
        return False
    checks = gold.to_mix_in(worker, element, dealt, min(room, len(rooms)))[: room - 1]
    questions = [question for question in questions if question in rooms][: room - len(checks)]
    slots.lease(worker.voter, questions)
    picking.mark_taken(campaign, [question for question in questions if rooms[question] == 1])
    contents = [*((question, None) for question in questions), *((None, check.id) for check in checks)]
    more = _hand_over(worker, element, random.sample(contents, len(contents)), unanswered)
    budget.promise(worker, had, had + more)
    return True


def _choose(worker: Worker, hand: Sequence[Task], count: int, dealt: int) -> tuple[int, list[int]] | None:
    """An element, and its next questions."""
    elements = sql.rows(
        "SELECT element_id FROM campaigns_campaign_elements WHERE campaign_id = %(campaign)s ORDER BY 1",
        campaign=worker.campaign_id,
    )
    first = (worker.id + dealt // STINT) % len(elements)
    for (element,) in elements[first:] + elements[:first]:
        if questions := picking.next_questions(worker, element, hand, count):
            return element, questions
    return None


def _hand_over(
    worker: Worker, element_id: int, contents: Sequence[tuple[int | None, int | None]], unanswered: list[Task]
) -> int:
    """Takes (question, gold) ids, and returns by how many the worker's tasks have grown.

    A task that ran out keeps its id, since its answer may be on the way.
    """
    now = timezone.now()
    earlier = {(task.question_id, task.known_id): task.id for task in unanswered}
    if again := [earlier[one] for one in contents if one in earlier]:
        Task.objects.filter(id__in=again).update(held_until=now + slots.LEASE_TIME)
    common = {"worker": worker, "stage": Stage.LABELLING, "element_id": element_id}
    new = Task.objects.bulk_create(
        Task(question_id=question, known_id=known, held_until=now + slots.LEASE_TIME, **common)
        for question, known in contents
        if (question, known) not in earlier
    )
    # Late answers are paid past the cap, so hands that ran out must not pile up.
    run_out = {task.id for task in unanswered if not task.is_held_at(now)}.difference(again)
    if forgotten := sorted(run_out)[:-MOST_RUN_OUT]:
        Task.objects.filter(id__in=forgotten).delete()
    return len(new) - len(forgotten)


def _hand_back(worker: Worker, run_out: Sequence[Task]) -> None:
    """When the budget is used up, these are still paid for. Those that need no more votes stay out."""
    if not run_out:
        return
    rooms = picking.lock_and_check(worker, [task.question_id for task in run_out if task.question_id])
    slots.lease(worker.voter, rooms)
    again = [task.id for task in run_out if task.known_id or task.question_id in rooms]
    Task.objects.filter(id__in=again).update(held_until=timezone.now() + slots.LEASE_TIME)
