"""A question's slots. Its counted votes fill them 1, 2, 3… without gaps, and a lease keeps one for a voter.

Whatever fills, frees or leases a slot holds the question's lock. The rule for open slots is in `sql.py`.
"""

from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import Any

from django.db.models import F, OuterRef, QuerySet, Subquery
from django.utils import timezone

from annotation.pico.crowd import sql
from annotation.pico.crowd.models import Lease, Question, Vote, Voter

LEASE_TIME = timedelta(minutes=10)


def lock_questions(ids: Collection[int] | QuerySet[Any]) -> list[int]:
    """Locks and returns those that exist, in a fixed order, so that no two callers wait for each other."""
    locked = Question.objects.filter(id__in=ids).order_by("id").select_for_update(no_key=True)
    return list(locked.values_list("id", flat=True))


def lease(voter: Voter, question_ids: Iterable[int]) -> None:
    """Keeps a slot in each of these locked questions for the voter, or keeps it for longer."""
    until = timezone.now() + LEASE_TIME
    Lease.objects.bulk_create(
        (Lease(voter=voter, question_id=question, expires_at=until) for question in question_ids),
        update_conflicts=True,
        unique_fields=["voter", "question"],
        update_fields=["expires_at"],
    )


def add_vote(question: int, voter: Voter, answer: str, has_slot: bool, withheld: bool = False) -> int | None:
    """Stores a vote on a locked question. Returns its slot, or None if it does not count."""
    withheld = withheld or voter.excluded
    slot = sql.take_slot(question) if has_slot and not withheld else None
    _store_vote(question, voter, answer, slot, withheld)
    return slot


def add_leased_vote(question: int, voter: Voter, answer: str, most: int) -> bool:
    """Stores a first vote in the slot that is leased to a locked voter, and returns False if there is none.

    This is the usual answer, so one statement locks the question, checks the lease and takes the slot.
    """
    slot = None if voter.excluded else sql.take_slot(question, leased_to=voter.id, most=most)
    if slot:
        _store_vote(question, voter, answer, slot)
    return bool(slot)


def free_slots(votes: QuerySet[Vote]) -> None:
    """Stops counting some of one voter's votes. Each question's last vote moves into the freed slot."""
    freed = dict(votes.filter(slot__isnull=False).values_list("question_id", "slot"))
    votes.update(slot=None)
    last = list(Vote.objects.filter(question__in=freed, slot=F("question__slots_filled")))
    for vote in last:
        vote.slot = freed[vote.question_id]
    Vote.objects.bulk_update(last, ["slot"])
    Question.objects.filter(id__in=freed).update(slots_filled=F("slots_filled") - 1)


def withhold_only(voter: Voter, votes: QuerySet[Vote]) -> None:
    """Withholds these votes of a voter's, which reopens their slots, and counts all their others again.

    A vote that counts again does so beside any that was collected in its place.
    """
    lock_questions(voter.votes.values("question"))
    votes.filter(slot__isnull=False).update(withheld=True)
    free_slots(votes.filter(withheld=True))
    back = voter.votes.filter(withheld=True).exclude(id__in=votes)
    Question.objects.filter(id__in=back.values("question")).update(slots_filled=F("slots_filled") + 1)
    last_slot = Question.objects.filter(id=OuterRef("question")).values("slots_filled")
    back.update(withheld=False, slot=Subquery(last_slot))


def _store_vote(question: int, voter: Voter, answer: str, slot: int | None, withheld: bool = False) -> None:
    sql.insert_votes([(question, voter.id, answer, slot)], withheld)
    sql.end_lease(question, voter.id)
