"""A worker's hand: the tasks that their browser has ready. Each keeps a slot for a while."""

from collections.abc import Sequence
from datetime import timedelta
from operator import attrgetter

from django.db import transaction
from django.db.models import Exists, Expression, F, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Greatest, Least
from django.utils import timezone

from annotation.pico.campaigns.models import Campaign, Item, Task, Use, Worker
from annotation.pico.crowd import slots, sql
from annotation.pico.crowd.models import Lease, Voter
from inference.aggregation.stopping import MIN_VOTES

RENEW_AFTER = timedelta(minutes=1)
UNANSWERED = "worker_id = %(worker)s AND stage = 'labelling' AND answered_at IS NULL"


def held(tasks: QuerySet[Task]) -> QuerySet[Task]:
    # Gold that the admin has since removed, or put to another use, drops out.
    still_asked = Q(question__isnull=False) | Q(known__use=Use.GOLD)
    return tasks.filter(still_asked, held_until__gt=timezone.now())


def count_answered(worker: Worker) -> int:
    ((count,),) = sql.rows(
        "SELECT COUNT(answered_at) FROM campaigns_task WHERE worker_id = %(worker)s AND stage = 'labelling'",
        worker=worker.id,
    )
    return count


def unanswered(worker: Worker) -> list[Task]:
    """In hand, or run out."""
    return sql.instances(Task, f"WHERE {UNANSWERED}", worker=worker.id)


def in_hand(worker: Worker) -> list[Task]:
    """Their `held` tasks. The time is compared here, or the database might go through everyone's by it."""
    still_asked = sql.instances(
        Task,
        f"""WHERE {UNANSWERED} AND (question_id IS NOT NULL
            OR (SELECT use FROM campaigns_knownanswer WHERE id = known_id) = 'gold')""",
        worker=worker.id,
    )
    now = timezone.now()
    return sorted((task for task in still_asked if task.is_held_at(now)), key=attrgetter("id"))


def renew(worker: Worker, hand: Sequence[Task]) -> None:
    """What has run out stays so, since its slot may be someone else's by now."""
    until = timezone.now() + slots.LEASE_TIME
    if not any(task.held_until and task.held_until < until - RENEW_AFTER for task in hand):
        return
    with transaction.atomic():
        worker.lock_work()
        now = timezone.now()
        held(Task.objects.filter(id__in=[task.id for task in hand])).update(held_until=until)
        questions = [task.question_id for task in hand if task.question_id]
        worker.voter.leases.filter(question__in=questions, expires_at__gt=now).update(expires_at=until)


def release(workers: QuerySet[Worker]) -> None:
    hands = Task.objects.filter(worker__in=workers, held_until__gt=timezone.now())
    its_task = hands.filter(question=OuterRef("question"), worker__voter=OuterRef("voter"))
    Lease.objects.filter(Exists(its_task), voter__in=workers.values("voter")).delete()
    hands.update(held_until=None)


def items_with_room(campaign: Campaign, voter: Voter) -> QuerySet[Item]:
    unfinished = campaign.items.filter(done=False)
    return slots.with_room(unfinished, voter, _votes_wanted(campaign), via="question__")


def _votes_wanted(campaign: Campaign) -> int | Expression:
    """Where a campaign stops early it asks one more at a time, since each vote may be the last."""
    if not campaign.stop_early:
        return campaign.votes_per_sentence
    return Least(
        Greatest(F("question__slots_filled") + 1, Value(MIN_VOTES)), Value(campaign.votes_per_sentence)
    )
