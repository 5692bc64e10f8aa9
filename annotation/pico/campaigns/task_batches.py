"""A worker's batch: the tasks that their browser holds ready, each of which leases a slot for a while.

`sql.held_tasks` says which they are. The browser is told of each by its card: the sentence, its context and,
in practice, its answer.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from annotation.pico.campaigns.locks import lock_worker
from annotation.pico.campaigns.models import KnownAnswer, Task, Use, Worker, WorkerStage
from annotation.pico.crowd import slots, sql
from annotation.pico.crowd.models import Lease, Question

RENEW_AFTER = timedelta(minutes=1)
CONTEXT_CHARS = 3000


def renew(worker: Worker, batch: Sequence[sql.HeldTask]) -> None:
    """Extends a batch's leases. A task that has expired stays so, since its slot may be someone else's."""
    until = timezone.now() + slots.LEASE_TIME
    if all(task.held_until >= until - RENEW_AFTER for task in batch):
        return
    with transaction.atomic():
        lock_worker(worker)
        batch = sql.held_tasks(worker.id)
        Task.objects.filter(id__in=[task.id for task in batch]).update(held_until=until)
        leases = worker.voter.leases.filter(question__in=[task.question_id for task in batch])
        leases.filter(expires_at__gt=timezone.now()).update(expires_at=until)


def release(workers: QuerySet[Worker]) -> None:
    """Empties these workers' batches, so that others can have the slots."""
    held = Task.objects.filter(worker__in=workers, held_until__gt=timezone.now())
    its_task = held.filter(question=OuterRef("question"), worker__voter=OuterRef("voter"))
    Lease.objects.filter(Exists(its_task), voter__in=workers.values("voter")).delete()
    held.update(held_until=None)


def cards_of(tasks: Sequence[Task | sql.HeldTask]) -> list[dict[str, Any]]:
    """All that a worker's browser is told about these tasks. A gold sentence's card is like any other."""
    if not tasks:
        return []
    known = KnownAnswer.objects.order_by().in_bulk([task.known_id for task in tasks if task.known_id])
    questions = [task.question_id for task in tasks] + [one.question_id for one in known.values()]
    found = Question.objects.filter(id__in=list(filter(None, questions))).values_list(
        "id", "sentence__document__text", "sentence__start", "sentence__end"
    )
    places = {question: (text, start, end) for question, text, start, end in found}
    # Where some gold has no abstract, no sentence shows one, or the gold would stand out.
    bare_gold = KnownAnswer.objects.filter(
        element__in={task.element_id for task in tasks}, use=Use.GOLD, question=None
    )
    without_context = set(bare_gold.order_by().values_list("element", flat=True).distinct())

    cards = []
    for task in tasks:
        card: dict[str, Any] = {"id": task.id, "element": task.element_id, "revision": task.revision}
        if its_known := known.get(task.known_id):
            card["text"] = its_known.text
            if task.stage == WorkerStage.PRACTICE:
                answer = "yes" if its_known.is_yes else "no"
                card["lesson"] = {"answer": answer, "explanation": its_known.explanation}
        if place := places.get((its_known or task).question_id or 0):
            text, start, end = place
            card["text"] = text[start:end]
            if task.element_id not in without_context:
                card |= {"before": text[:start][-CONTEXT_CHARS:], "after": text[end:][:CONTEXT_CHARS]}
        cards.append(card)
    return cards
