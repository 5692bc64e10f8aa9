"""Hands members one question at a time, so that each gets its set number of votes from different people."""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce

from annotation.crowd import slots
from annotation.crowd.models import Question, Vote, Voter
from annotation.projects.models import Element, Membership

# Questions that are nearly done go first, so that few are left half answered.
ORDER = ("-slots_filled", "id")
WINDOW = 100


def next_question(member: Membership, element: Element | None = None) -> Question | None:
    """Keeps one of the question's slots for this member. Asking again gives the same question."""
    voter = _voter(member)
    leased = list(voter.leases.values_list("question", flat=True))
    for questions in _where_to_look(voter, element, leased):
        available = _available_to(voter, questions).order_by(*ORDER)
        while question_id := available.values_list("id", flat=True).first():
            with transaction.atomic():
                if question := _lock_and_check(question_id, voter):
                    if others := set(leased) - {question_id}:
                        voter.leases.filter(question__in=others).delete()
                    slots.lease(voter, [question_id])
                    return question
    return None


@transaction.atomic
def cast_vote(member: Membership, question: Question, answer: str) -> Vote:
    """Sending a vote again changes nothing: the first answer stands."""
    voter = _voter(member)
    question.slots_filled = slots.lock_questions([question.id])[question.id].slots_filled
    if earlier := question.votes.filter(voter=voter).first():
        return earlier
    has_slot = _available_to(voter, Question.objects.filter(id=question.id)).exists()
    vote = slots.add_vote(question, voter, answer, has_slot)
    answers = Coalesce(F("answers") + 1, voter.votes.count() if voter.answers is None else 0)
    Voter.objects.filter(id=voter.id).update(answers=answers, last_question=question.id)
    return vote


def answers_given(member: Membership) -> int:
    voter = member.project.voters.filter(user=member.user).first()
    return 0 if voter is None else voter.votes.count() if voter.answers is None else voter.answers


def _voter(member: Membership) -> Voter:
    return member.project.voters.get_or_create(user=member.user)[0]


def _where_to_look(voter: Voter, element: Element | None, leased: list[int]) -> Iterator[QuerySet[Question]]:
    """The front of the order fills up with what this voter has answered, and with merged copies' questions.

    So for each count of votes it offers a window at the front, and one where they left off. Only when those
    hold nothing for them is the whole project searched.
    """
    questions = (element or voter.project).questions.all()
    if leased:
        yield Question.objects.filter(id__in=leased, **({"element": element} if element else {}))
    in_order = questions.order_by(*ORDER).values_list("id", "slots_filled")
    votes = voter.project.votes_per_sentence
    while votes and (front := dict(in_order.filter(slots_filled__lt=votes)[:WINDOW])):
        yield Question.objects.filter(id__in=front)
        if len(front) < WINDOW:
            break
        votes = min(front.values())
        onward = {"slots_filled": votes, "id__gt": voter.last_question}
        if not votes:  # None of these is theirs, so the search ends soon.
            yield questions.filter(**onward)
        elif window := dict(in_order.filter(**onward)[:WINDOW]):
            yield Question.objects.filter(id__in=window)
    yield questions


def _available_to(voter: Voter, questions: QuerySet[Question]) -> QuerySet[Question]:
    return slots.with_room(questions, voter, voter.project.votes_per_sentence)


def _lock_and_check(question_id: int, voter: Voter) -> Question | None:
    """The question, if the voter may fill a slot. Checked after the lock, to see what its last holder did."""
    slots.lock_questions([question_id])
    its_own = Question.objects.filter(id=question_id).select_related("element", "sentence__document")
    return _available_to(voter, its_own).first()
