"""Quality control: mixes hidden gold into a worker's tasks, and pauses one who misses it or is too fast."""

import math
import random
from collections.abc import Iterable
from statistics import fmean, median
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from annotation.pico.campaigns.models import PAID, KnownAnswer, Reply, Task, Use, Worker, WorkerStage
from annotation.pico.campaigns.task_batches import release
from annotation.pico.crowd import sql
from annotation.pico.crowd.models import GoldCount
from annotation.projects.models import Element

# Often at first, to find a guesser before much is paid, and then seldom.
FIRST_CHECKS = 8
FIRST_GAP = 4
LATER_GAP = 12
# Both must hold, so that an early slip or two pauses nobody.
MISSES_TO_FAIL = 4
FAILING_ACCURACY = 0.6
GUESSING_ACCURACY = 0.5
# One answer to everything is this share of at least so many.
NEARLY_ALL, LEAST_ANSWERS = 0.9, 10
ANSWERS_TO_TIME = 20
# For a query of tasks: the hidden checks.
IS_GOLD = Q(stage=WorkerStage.LABELLING, known__use=Use.GOLD)


class KnownAnswerScore(NamedTuple):
    """How someone has done on sentences whose answer is known."""

    answers: int
    missed: float
    # The mean of the rates on yes and on no, so that any way of guessing scores a half.
    accuracy: float | None


def score(replies: Iterable[tuple[bool, str]]) -> KnownAnswerScore:
    """Scores (is yes, reply) pairs. Unsure and a flag are half right, as a guess would be."""
    marks: dict[bool, list[float]] = {}
    for is_yes, reply in replies:
        mark = float((reply == Reply.YES) == is_yes) if reply in (Reply.YES, Reply.NO) else 0.5
        marks.setdefault(is_yes, []).append(mark)
    every = [mark for own in marks.values() for mark in own]
    accuracy = fmean(map(fmean, marks.values())) if marks else None
    return KnownAnswerScore(len(every), len(every) - sum(every), accuracy)


def recount_gold(element: Element) -> None:
    """Stores each voter's record on gold, so the crowd model knows a guesser before others have voted."""
    answered = Task.objects.filter(IS_GOLD, known__element=element, reply__in=[Reply.YES, Reply.NO])
    counts = answered.values_list("worker__voter", "known__is_yes", "reply").annotate(Count("id")).order_by()
    element.gold_counts.all().delete()
    GoldCount.objects.bulk_create(
        GoldCount(voter_id=voter, element=element, is_yes=is_yes, said_yes=reply == Reply.YES, count=count)
        for voter, is_yes, reply, count in counts
    )


def pairs_in(known: QuerySet[KnownAnswer]) -> dict[int, int]:
    """For each element, how many pairs of a yes and a no these make."""
    counts = known.values_list("element").annotate(
        yes=Count("id", filter=Q(is_yes=True)), no=Count("id", filter=Q(is_yes=False))
    )
    return {element: min(yes, no) for element, yes, no in counts.order_by()}


def pairs_needed(cap: int, elements: int) -> int:
    """How many pairs of gold each element needs to last a worker. The first checks can all fall on one."""
    checks = _checks_due(cap)
    return math.ceil(max(checks / max(elements, 1), min(checks, FIRST_CHECKS)) / 2)


def gold_to_mix_in(worker: Worker, element_id: int, assigned: int, more: int) -> list[int]:
    """The ids of the gold that is due to a worker who has been `assigned` some tasks, and gets `more`.

    Their counts of yes and no never differ by more than one.
    """
    answered_or_held = ~Q(reply="") | Q(held_until__gt=timezone.now())
    tasks = Task.objects.filter(IS_GOLD, answered_or_held, worker=worker).order_by()
    had = tasks.values_list("known", "known__element", "known__is_yes")
    # Rounded by chance, so that counting does not tell a worker which is the check.
    due = min(int(_checks_due(assigned + more) + random.random()) - len(had), more)
    if due <= 0:
        return []
    pools: dict[bool, list[int]] = {True: [], False: []}
    for known, is_yes in sql.unseen_gold(worker.id, element_id, [known for known, _, _ in had]):
        pools[is_yes].append(known)
    yes_ahead = sum(1 if is_yes else -1 for _, element, is_yes in had if element == element_id)
    chosen: list[int] = []
    while len(chosen) < due and (all(pools.values()) if yes_ahead == 0 else pools[yes_ahead < 0]):
        is_yes = yes_ahead <= 0  # A yes first, since the lazy answer is no.
        chosen.append(pools[is_yes].pop())
        yes_ahead += 1 if is_yes else -1
    return chosen


def check_worker(worker: Worker, answered_gold: bool) -> None:
    """Pauses a worker whose latest answers show that they are guessing, or too fast to have read."""
    if worker.paused_because:
        return
    on_gold = fails_gold(worker) if answered_gold else ""
    if reason := on_gold or _too_fast(worker):
        pause(worker, reason)


def pause(worker: Worker, reason: str) -> None:
    """Stops a worker's work, and empties their batch. The caller holds their lock or the campaign's."""
    worker.paused_because = reason
    worker.save(update_fields=["paused_because"])
    release(Worker.objects.filter(id=worker.id))


def fails_gold(worker: Worker, has_finished: bool = False) -> str:
    """Why the worker's answers to gold are too poor to go on, or nothing if they are not."""
    judged = Task.objects.filter(IS_GOLD, worker=worker, answered_at__gte=worker.judged_since)
    on_gold = score(judged.order_by().values_list("known__is_yes", "reply"))
    if on_gold.accuracy is None or on_gold.accuracy > FAILING_ACCURACY:
        return ""
    misses: float = MISSES_TO_FAIL
    if on_gold.accuracy <= GUESSING_ACCURACY:
        # Someone who gives few answers meets little gold, so less must do once no more will come.
        misses /= (2 if has_finished else 1) * (2 if _gives_one_answer(worker) else 1)
    # Always saying no must fail, even where there is too little gold to miss the usual number.
    if on_gold.missed < min(misses, max(1, _pairs_for(worker))):
        return ""
    return f"Scored {on_gold.accuracy:.0%} on {on_gold.answers} gold sentences, where guessing scores 50%."


def _checks_due(tasks: int) -> float:
    early = min(tasks, FIRST_CHECKS * FIRST_GAP)
    return early / FIRST_GAP + (tasks - early) / LATER_GAP


def _gives_one_answer(worker: Worker) -> bool:
    judged = worker.tasks.filter(PAID, answered_at__gte=worker.judged_since)
    counts = [count for _, count in judged.values_list("reply").annotate(Count("id")).order_by()]
    return sum(counts) >= LEAST_ANSWERS and max(counts) >= NEARLY_ALL * sum(counts)


def _pairs_for(worker: Worker) -> int:
    """How many pairs of gold the worker can meet, less those that their test used."""
    tested = worker.tasks.filter(stage=WorkerStage.TEST, known__isnull=False).values("known")
    left = KnownAnswer.objects.filter(element__in=worker.campaign.elements.all(), use=Use.GOLD)
    return sum(pairs_in(left.exclude(id__in=tested)).values())


def _too_fast(worker: Worker) -> str:
    if not (least := worker.campaign.min_seconds):
        return ""
    latest = sql.latest_timings(worker.id, worker.judged_since, ANSWERS_TO_TIME)
    if len(latest) < ANSWERS_TO_TIME:
        return ""
    # The browser's times could be made up, but the time since the tasks left the server cannot.
    elapsed = (timezone.now() - min(assigned_at for _, assigned_at in latest)).total_seconds()
    seconds = min(median(seconds for seconds, _ in latest), elapsed / len(latest))
    if seconds >= least:
        return ""
    return f"Took {seconds:.2f} seconds an answer, where the least allowed is {least:g}."
