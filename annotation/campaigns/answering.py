"""Takes a worker's answers and undos. Any may arrive twice, late or out of order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from annotation.campaigns import budget, holding, quality
from annotation.campaigns.models import Reply, Stage, Worker
from annotation.crowd import slots, sql
from annotation.crowd.models import Answer, Question


@dataclass(frozen=True)
class Given:
    task: int
    # Empty for an undo.
    reply: str
    revision: int
    seconds: float


class Change(NamedTuple):
    """A task as it is stored, and what has now been given for it."""

    question_id: int | None
    earlier_reply: str
    given: Given


@transaction.atomic
def record(worker: Worker, answers: Sequence[Given]) -> None:
    """Work that was handed out is stored and paid, even if the campaign or the worker is paused by now."""
    worker.lock_work()
    if (final_at := worker.campaign.final_at) and timezone.now() > final_at:
        return
    latest = {given.task: given for given in sorted(answers, key=lambda given: given.revision)}
    # An undo would cost a barred worker the pay, with no chance to answer again.
    allowed = [given for given in latest.values() if given.reply or not worker.barred_by]
    changes = [change for given in allowed if (change := _store(worker, given))]
    if not changes or worker.stage != Stage.LABELLING:
        return
    quality.judge(worker, answered_gold=any(not change.question_id for change in changes))
    votes = [(question, earlier, given.reply) for question, earlier, given in changes if question]
    for question_id, earlier_reply, reply in sorted(votes):  # In the order of their locks.
        _vote(worker, question_id, earlier_reply, reply)
    more_answers = sum(bool(change.given.reply) - bool(change.earlier_reply) for change in changes)
    budget.spend(worker, more_answers, undos=sum(not change.given.reply for change in changes))


def _store(worker: Worker, given: Given) -> Change | None:
    """None unless it is news. A round that is over is closed, so that a failed test cannot be mended."""
    found = sql.rows(
        "SELECT worker_id, stage, revision, question_id, reply FROM campaigns_task WHERE id = %(task)s",
        task=given.task,
    )
    if not found:
        return None
    ((owner, stage, revision, question_id, earlier_reply),) = found
    if (owner, stage) != (worker.id, worker.stage) or given.revision <= revision:
        return None
    now = timezone.now()
    back_in_hand = not given.reply and stage == Stage.LABELLING
    sql.run(
        """UPDATE campaigns_task SET reply = %(reply)s, revision = %(revision)s, seconds = %(seconds)s,
            answered_at = %(answered_at)s, held_until = %(held_until)s, unsettled = question_id IS NOT NULL
        WHERE id = %(task)s""",
        task=given.task,
        reply=given.reply,
        revision=given.revision,
        seconds=given.seconds if given.reply else None,
        answered_at=now if given.reply else None,
        held_until=now + slots.LEASE_TIME if back_in_hand else None,
    )
    return Change(question_id, earlier_reply, given)


def _vote(worker: Worker, question_id: int, earlier_reply: str, reply: str) -> None:
    voter, answer = worker.voter, Answer.UNSURE.value if reply == Reply.FLAG else reply
    wanted = worker.campaign.votes_per_sentence
    # A lease is honoured even if the answer has become sure meanwhile, since the vote is paid for.
    if reply and not earlier_reply and slots.fill_leased(question_id, voter, answer, wanted):
        return
    question = slots.lock_questions([question_id])[question_id]
    earlier = question.votes.filter(voter=voter)
    if earlier_reply and reply:
        earlier.update(answer=answer)
    elif earlier_reply:
        if earlier.filter(slot__isnull=False).exists():
            slots.free_slots(earlier)
            if not worker.barred_by:  # These very answers may have paused them.
                slots.lease(voter, [question_id])
        earlier.delete()
    elif reply and not earlier.exists():  # It does if they answered in another campaign too.
        slots.add_vote(question, voter, answer, _has_room(worker, question))


def _has_room(worker: Worker, question: Question) -> bool:
    return holding.items_with_room(worker).filter(question=question).exists()
