"""Turns a worker's answers and undos into votes. Any may arrive twice, late or out of order."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from annotation.pico.campaigns import moderation, pay, quality
from annotation.pico.campaigns.assigning import open_items
from annotation.pico.campaigns.locks import lock_worker
from annotation.pico.campaigns.models import Reply, Worker, WorkerStage
from annotation.pico.crowd import slots, sql
from annotation.pico.crowd.models import Answer, Vote

# An answer that claims to have taken longer is stored as a day.
MOST_SECONDS = 86_400


class GivenAnswer(NamedTuple):
    """An answer or an undo, as the browser sends it."""

    task: int
    # Empty for an undo.
    reply: str
    revision: int
    seconds: float


class _ChangedReply(NamedTuple):
    # None for gold.
    question_id: int | None
    before: str
    after: str


def record_answers(worker: Worker, answers: Sequence[GivenAnswer]) -> int:
    """Stores and pays for answers to assigned tasks, even if the campaign or the worker is stopped by now.

    Returns how many were lost: the sentence was answered otherwise on another device, or its stage is over,
    or its task has been forgotten.
    """
    with transaction.atomic():
        lock_worker(worker)
        had_failed = worker.has_failed_checks
        changes, lost = _store(worker, answers)
        if changes and worker.stage == WorkerStage.LABELLING:
            quality.check_worker(worker, answered_gold=any(not change.question_id for change in changes))
            # In the order of the questions' locks.
            for vote in sorted((question, before, after) for question, before, after in changes if question):
                _change_vote(worker, *vote)
            pay.spend(worker, sum(bool(change.after) - bool(change.before) for change in changes))
    if worker.has_failed_checks and not had_failed:
        # Apart, since it needs the campaign to itself. If this is cut short, the next assessment does it.
        moderation.update_withheld_votes(worker.voter)
    return lost


def _store(worker: Worker, answers: Sequence[GivenAnswer]) -> tuple[list[_ChangedReply], int]:
    """Writes each task's latest reply. Returns those that were new, and how many were lost."""
    changes, lost = [], 0
    latest = {given.task: given for given in sorted(answers, key=lambda given: given.revision)}
    for given in latest.values():
        # An undo would cost a barred worker the pay, with no chance to answer again.
        if not given.reply and worker.barred_by:
            continue
        stage, revision, question_id, before = sql.find_task(given.task, worker.id) or ("", 0, None, "")
        # A stage that is over stays closed, so that a failed test cannot be mended.
        if stage != worker.stage or given.revision <= revision:
            lost += given.reply not in ("", before)
            continue
        is_back_in_batch = not given.reply and stage == WorkerStage.LABELLING
        held_until = timezone.now() + slots.LEASE_TIME if is_back_in_batch else None
        sql.store_reply(given.task, given.reply, given.revision, min(given.seconds, MOST_SECONDS), held_until)
        changes.append(_ChangedReply(question_id, before, given.reply))
    return changes, lost


def _change_vote(worker: Worker, question_id: int, before: str, after: str) -> None:
    """Adds, changes or removes the worker's vote, to follow their reply."""
    campaign, voter = worker.campaign, worker.voter
    answer = Answer.UNSURE.value if after == Reply.FLAG else after
    is_first = after and not before
    # A lease is honoured even if the answer has become sure meanwhile, since the vote is paid for.
    if is_first and slots.add_leased_vote(question_id, voter, answer, campaign.votes_per_sentence):
        return
    slots.lock_questions([question_id])
    earlier = Vote.objects.filter(question=question_id, voter=voter)
    if before and after:
        earlier.update(answer=answer)
    elif before:
        if earlier.filter(slot__isnull=False).exists():
            slots.free_slots(earlier)
            if not worker.barred_by:  # These very answers may have paused them.
                slots.lease(voter, [question_id])
        earlier.delete()
    elif is_first and not earlier.exists():  # It does if they answered in another campaign too.
        has_slot = open_items(campaign, voter.id).filter(question=question_id).exists()
        slots.add_vote(question_id, voter, answer, has_slot, withheld=worker.has_failed_checks)
