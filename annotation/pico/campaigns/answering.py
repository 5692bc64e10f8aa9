"""Takes a worker's answers and undos. Any may arrive twice, late or out of order."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from annotation.pico.campaigns import budget, holding, moderation, quality
from annotation.pico.campaigns.models import Reply, Stage, Worker
from annotation.pico.crowd import slots, sql
from annotation.pico.crowd.models import Answer, Question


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


class Ignored(Enum):
    REPEAT = auto()
    LOST = auto()


def record(worker: Worker, answers: Sequence[Given]) -> int:
    """Work that was handed out is stored and paid, even if the campaign or the worker is stopped by now.

    Returns how many answers it could not keep: the sentence was answered otherwise on another device, or its
    round is over, or its task has been forgotten.
    """
    with transaction.atomic():
        worker.lock_work()
        had_failed = worker.has_failed_checks
        latest = {given.task: given for given in sorted(answers, key=lambda given: given.revision)}
        # An undo would cost a barred worker the pay, with no chance to answer again.
        allowed = [given for given in latest.values() if given.reply or not worker.barred_by]
        outcomes = [_store(worker, given) for given in allowed]
        changes = [outcome for outcome in outcomes if isinstance(outcome, Change)]
        if changes and worker.stage == Stage.LABELLING:
            _apply(worker, changes)
    if worker.has_failed_checks and not had_failed:
        # Apart, since it needs the campaign to itself. If this is cut short, the next assessment does it.
        moderation.align_votes(worker.voter)
    return outcomes.count(Ignored.LOST)


def _apply(worker: Worker, changes: Sequence[Change]) -> None:
    quality.judge(worker, answered_gold=any(not change.question_id for change in changes))
    votes = [(question, earlier, given.reply) for question, earlier, given in changes if question]
    for question_id, earlier_reply, reply in sorted(votes):  # In the order of their locks.
        _vote(worker, question_id, earlier_reply, reply)
    budget.spend(worker, sum(bool(change.given.reply) - bool(change.earlier_reply) for change in changes))


def _store(worker: Worker, given: Given) -> Change | Ignored:
    """A round that is over is closed, so that a failed test cannot be mended."""
    found = sql.rows(
        """SELECT stage, revision, question_id, reply FROM campaigns_task
        WHERE id = %(task)s AND +worker_id = %(worker)s""",
        task=given.task,
        worker=worker.id,
    )
    stage, revision, question_id, earlier_reply = found[0] if found else ("", 0, None, "")
    if stage != worker.stage or given.revision <= revision:
        return Ignored.REPEAT if given.reply in ("", earlier_reply) else Ignored.LOST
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
        slots.add_vote(question, voter, answer, _has_room(worker, question), worker.has_failed_checks)


def _has_room(worker: Worker, question: Question) -> bool:
    return holding.items_with_room(worker.campaign, worker.voter).filter(question=question).exists()
