"""Finds the questions that a worker can be dealt. Needs the lock on the campaign's items."""

from collections.abc import Collection, Sequence
from typing import Any

from django.utils import timezone

from annotation.pico.campaigns.models import Campaign, Task, Worker
from annotation.pico.crowd import slots, sql
from inference.aggregation.stopping import MIN_VOTES

# Where a campaign stops early it asks for one more vote at a time, once the last has been judged.
WANTED = f"""CASE
    WHEN NOT %(stop_early)s OR slots_filled >= %(most)s OR %(most)s < {MIN_VOTES} THEN %(most)s
    WHEN slots_filled < {MIN_VOTES} THEN {MIN_VOTES}
    WHEN (SELECT COUNT(*) FROM campaigns_task WHERE question_id = question.id AND unsettled
        AND (SELECT campaign_id FROM campaigns_worker WHERE id = worker_id) = %(campaign)s) = 0
        THEN slots_filled + 1
END"""
# An item's free slots, or NULL if none is for this voter, who may hold its question in another campaign.
ROOM = f"""(
    SELECT {WANTED} - {slots.TAKEN} FROM crowd_question AS question
    WHERE id = item.question_id AND {slots.IS_OPEN} AND (SELECT COUNT(*) FROM crowd_lease
        WHERE question_id = question.id AND voter_id = %(voter)s AND expires_at > %(now)s) = 0
)"""
OF_QUESTIONS = "WHERE question_id IN %(ids)s AND +campaign_id = %(campaign)s"


def next_questions(worker: Worker, element_id: int, hand: Sequence[Task], count: int) -> list[int]:
    """Those that are marked as taken are looked at only if the rest are too few."""

    def first(condition: str) -> list[int]:
        found = sql.rows(
            f"""SELECT question_id FROM campaigns_item AS item
            WHERE campaign_id = %(campaign)s AND element_id = %(element)s AND NOT done
                AND {condition} AND question_id NOT IN %(in_hand)s AND {ROOM} > 0
            ORDER BY priority, vote_round, tie_break LIMIT %(count)s""",
            element=element_id,
            in_hand=[task.question_id for task in hand if task.question_id],
            count=count,
            **_terms(worker),
        )
        return [question for (question,) in found]

    untaken = first("(taken_until IS NULL OR taken_until < %(now)s)")
    return untaken if len(untaken) == count else first("true")


def lock_and_check(worker: Worker, question_ids: list[int]) -> dict[int, int]:
    """The free slots of those that have any. Checked after the lock, to see what its last holder did."""
    sql.run(
        f"SELECT id FROM crowd_question WHERE id IN %(ids)s ORDER BY id {sql.locking('FOR NO KEY UPDATE')}",
        ids=question_ids,
    )
    rooms = sql.rows(
        f"SELECT question_id, {ROOM} FROM campaigns_item AS item {OF_QUESTIONS}",
        ids=question_ids,
        **_terms(worker),
    )
    return {question: room for question, room in rooms if room and room > 0}


def mark_taken(campaign: Campaign, question_ids: Collection[int]) -> None:
    if question_ids:
        sql.run(
            f"UPDATE campaigns_item SET taken_until = %(until)s {OF_QUESTIONS}",
            ids=list(question_ids),
            campaign=campaign.id,
            until=timezone.now() + slots.LEASE_TIME,
        )


def _terms(worker: Worker) -> dict[str, Any]:
    campaign = worker.campaign
    return {
        "campaign": campaign.id,
        "stop_early": campaign.stop_early,
        "most": campaign.votes_per_sentence,
        "voter": worker.voter_id,
        "now": timezone.now(),
    }
