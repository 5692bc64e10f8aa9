"""A question's counted votes fill its slots 1, 2, 3… without gaps, and a lease keeps a slot for a voter.

Whatever fills, frees or leases a slot holds the question's lock.
"""

from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import Any

from django.db.models import Count, Exists, Expression, F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotation.documents.corpus.models import IS_LISTED_SQL, Sentence, is_listed
from annotation.pico.crowd import sql
from annotation.pico.crowd.models import Lease, Question, Vote, Voter

LEASE_TIME = timedelta(minutes=10)
OWN = "question_id = %(question)s AND voter_id = %(voter)s"
# `with_room` in plain SQL, for a row called `question`. Each part is a look-up by key, whatever the planner
# believes about the tables' sizes.
IS_OPEN = f"""ruling = ''
    AND (SELECT id FROM crowd_vote WHERE question_id = question.id AND voter_id = %(voter)s) IS NULL
    AND {IS_LISTED_SQL.format("(SELECT document_id FROM corpus_sentence WHERE id = question.sentence_id)")}"""
TAKEN = """(slots_filled + (SELECT COUNT(*) FROM crowd_lease
    WHERE question_id = question.id AND voter_id <> %(voter)s AND expires_at > %(now)s))"""


def lock_questions(ids: Collection[int] | QuerySet[Any]) -> dict[int, Question]:
    """Always in the same order, so that two callers cannot wait for each other."""
    locked = Question.objects.filter(id__in=ids).order_by("id").select_for_update(no_key=True)
    return {question.id: question for question in locked}


def with_room(rows: QuerySet[Any], voter: Voter, wanted: int | Expression, via: str = "") -> QuerySet[Any]:
    """Those whose question has a slot for this voter. `via` is the lookup from a row to its question."""
    its_question = OuterRef(f"{via}id")
    kept_for_others = (
        Lease.objects.filter(question=its_question, expires_at__gt=timezone.now())
        .exclude(voter=voter)
        .values("question")
        .annotate(count=Count("id"))
        .values("count")
    )
    in_a_copy = Sentence.objects.filter(~is_listed("document"), id=OuterRef(f"{via}sentence"))
    return (
        rows.filter(**{f"{via}slots_filled__lt": wanted, f"{via}ruling": ""})
        .filter(~Exists(Vote.objects.filter(question=its_question, voter=voter)), ~Exists(in_a_copy))
        .alias(taken=F(f"{via}slots_filled") + Coalesce(Subquery(kept_for_others), 0))
        .filter(taken__lt=wanted)
    )


def ids_with_room(ids: list[int], voter: Voter, wanted: int) -> list[int]:
    """Those of a few questions that have a slot for this voter, in the order given."""
    found = sql.rows(
        f"""SELECT id FROM crowd_question AS question
        WHERE id IN %(ids)s AND {IS_OPEN} AND {TAKEN} < %(wanted)s""",
        ids=ids,
        voter=voter.id,
        wanted=wanted,
        now=timezone.now(),
    )
    return sorted((question for (question,) in found), key=ids.index)


def lease(voter: Voter, question_ids: Iterable[int]) -> None:
    until = timezone.now() + LEASE_TIME
    Lease.objects.bulk_create(
        (Lease(voter=voter, question_id=question, expires_at=until) for question in question_ids),
        update_conflicts=True,
        unique_fields=["voter", "question"],
        update_fields=["expires_at"],
    )


def add_vote(question: Question, voter: Voter, answer: str, has_slot: bool, withheld: bool = False) -> Vote:
    vote = Vote(question=question, voter=voter, answer=answer, withheld=withheld or voter.excluded)
    if has_slot and not vote.withheld:
        vote.slot = question.slots_filled = question.slots_filled + 1
        question.save(update_fields=["slots_filled"])
    vote.save()
    Lease.objects.filter(voter=voter, question=question).delete()
    return vote


def fill_leased(question_id: int, voter: Voter, answer: str, wanted: int) -> bool:
    """`add_vote` for a first answer in time. It locks the question, and needs the voter locked."""
    both = {"question": question_id, "voter": voter.id, "now": timezone.now()}
    taken = not voter.excluded and sql.rows(
        f"""UPDATE crowd_question SET slots_filled = slots_filled + 1
        WHERE id = %(question)s AND slots_filled < %(wanted)s
            AND (SELECT expires_at FROM crowd_lease WHERE {OWN}) > %(now)s
            AND NOT EXISTS (SELECT 1 FROM crowd_vote WHERE {OWN})
        RETURNING slots_filled""",
        wanted=wanted,
        **both,
    )
    if not taken:
        return False
    sql.run(
        """INSERT INTO crowd_vote (question_id, voter_id, answer, slot, withheld, created_at)
        VALUES (%(question)s, %(voter)s, %(answer)s, %(slot)s, false, %(now)s)""",
        answer=answer,
        slot=taken[0][0],
        **both,
    )
    sql.run(f"DELETE FROM crowd_lease WHERE {OWN}", **both)
    return True


def free_slots(votes: QuerySet[Vote]) -> None:
    """Takes one voter's votes. Each question's last vote moves into the slot that is freed."""
    freed = dict(votes.filter(slot__isnull=False).values_list("question_id", "slot"))
    votes.update(slot=None)
    last = list(Vote.objects.filter(question__in=freed, slot=F("question__slots_filled")))
    for vote in last:
        vote.slot = freed[vote.question_id]
    Vote.objects.bulk_update(last, ["slot"])
    Question.objects.filter(id__in=freed).update(slots_filled=F("slots_filled") - 1)


def withhold_only(voter: Voter, votes: QuerySet[Vote]) -> None:
    """These votes are kept but do not count, so their questions have room again.

    The voter's others count again, beside any that were collected in their place.
    """
    lock_questions(voter.votes.values("question"))
    votes.filter(slot__isnull=False).update(withheld=True)
    free_slots(votes.filter(withheld=True))
    back = voter.votes.filter(withheld=True).exclude(id__in=votes)
    Question.objects.filter(id__in=back.values("question")).update(slots_filled=F("slots_filled") + 1)
    last_slot = Question.objects.filter(id=OuterRef("question")).values("slots_filled")
    back.update(withheld=False, slot=Subquery(last_slot))
