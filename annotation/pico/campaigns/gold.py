"""Hidden checks: how many a worker gets, which ones, and how they have done."""

import math
import random
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from annotation.pico.campaigns.models import KnownAnswer, Reply, Stage, Task, Use, Worker
from annotation.pico.crowd import sql
from annotation.pico.crowd.models import GoldCount
from annotation.projects.models import Element

# Often at first, to find a guesser before much is paid, and then seldom.
FIRST_CHECKS = 8
FIRST_GAP = 4
LATER_GAP = 12


@dataclass(frozen=True)
class Score:
    """Of answers to sentences whose answer is known."""

    answers: int
    missed: float
    # The mean of the rates on yes and on no, so that any way of guessing scores a half.
    accuracy: float | None


def score(replies: Iterable[tuple[bool, str]]) -> Score:
    """Takes (is yes, reply). Unsure and a flag are half right, as a guess would be."""
    marks: dict[bool, list[float]] = {}
    for is_yes, reply in replies:
        mark = float((reply == Reply.YES) == is_yes) if reply in (Reply.YES, Reply.NO) else 0.5
        marks.setdefault(is_yes, []).append(mark)
    every = [mark for own in marks.values() for mark in own]
    return Score(len(every), len(every) - sum(every), fmean(map(fmean, marks.values())) if marks else None)


def answered_gold(tasks: QuerySet[Task]) -> QuerySet[Task]:
    return tasks.filter(stage=Stage.LABELLING, known__use=Use.GOLD).exclude(reply="")


def recount(element: Element) -> None:
    """For the crowd model, which then knows a guesser before their votes have met anyone else's."""
    answered = answered_gold(Task.objects.filter(known__element=element, reply__in=[Reply.YES, Reply.NO]))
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
    """For each element's gold to last a worker to the cap. All of the first checks can fall on one."""
    checks = _checks_due(cap)
    return math.ceil(max(checks / max(elements, 1), min(checks, FIRST_CHECKS)) / 2)


def to_mix_in(worker: Worker, element_id: int, dealt: int, more: int) -> list[KnownAnswer]:
    """For a worker who has had `dealt` tasks and gets `more`. Yes and no never differ by more than one."""
    had = sql.rows(
        """SELECT known.id, known.element_id, is_yes
        FROM campaigns_task JOIN campaigns_knownanswer AS known ON known.id = known_id
        WHERE worker_id = %(worker)s AND stage = 'labelling' AND use = 'gold'
            AND (reply <> '' OR held_until > %(now)s)""",
        worker=worker.id,
        now=timezone.now(),
    )
    # Rounded by chance, so that counting does not tell a worker which is the check.
    due = min(int(_checks_due(dealt + more) + random.random()) - len(had), more)
    if due <= 0:
        return []
    seen = [known for known, _, _ in had]
    pools = {is_yes: _unseen(worker, element_id, is_yes, seen, due) for is_yes in (True, False)}
    yes_ahead = sum(1 if is_yes else -1 for _, element, is_yes in had if element == element_id)
    chosen: list[KnownAnswer] = []
    while len(chosen) < due and (all(pools.values()) if yes_ahead == 0 else pools[yes_ahead < 0]):
        is_yes = yes_ahead <= 0  # A yes first, since the lazy answer is no.
        chosen.append(pools[is_yes].pop())
        yes_ahead += 1 if is_yes else -1
    return chosen


def _unseen(worker: Worker, element_id: int, is_yes: bool, seen: list[int], count: int) -> list[KnownAnswer]:
    """At random, from those that they have had neither as gold, in their test nor as real work."""
    return sql.instances(
        KnownAnswer,
        """WHERE element_id = %(element)s AND use = 'gold' AND is_yes = %(is_yes)s AND id NOT IN %(seen)s
            AND NOT EXISTS (SELECT 1 FROM campaigns_task AS task
                WHERE worker_id = %(worker)s AND task.question_id = campaigns_knownanswer.question_id)
            AND NOT EXISTS (SELECT 1 FROM campaigns_task
                WHERE worker_id = %(worker)s AND known_id = campaigns_knownanswer.id AND stage = 'test')
        ORDER BY RANDOM() LIMIT %(count)s""",
        worker=worker.id,
        element=element_id,
        is_yes=is_yes,
        seen=seen,
        count=count,
    )


def _checks_due(tasks: int) -> float:
    early = min(tasks, FIRST_CHECKS * FIRST_GAP)
    return early / FIRST_GAP + (tasks - early) / LATER_GAP
