"""The full-text stage: a decision on each report that passed screening."""

from django.db import transaction
from django.db.models import Count, QuerySet

from annotation.documents.corpus.models import Document
from annotation.formats.cleaning import clean
from annotation.pico.review.spans import documents_with_spans
from annotation.reviews.screening.models import PASSED, Candidate, FullText, Opinion, Review, Stage
from annotation.reviews.screening.opinions import ActionKind, lock_record, start_action
from annotation.reviews.screening.queue import candidates_of
from annotation.reviews.screening.standings import save_records
from reviewapp.accounts.models import User
from reviewapp.errors import Refusal

MAX_REASON_CHARS = 200
AWAITING = "awaiting"
STATE_CHOICES = [(AWAITING, "Awaiting"), *FullText.choices]
STATES = dict(STATE_CHOICES)


def sought(review: Review, state: str = "", search: str = "") -> QuerySet[Candidate]:
    """The reports sought for retrieval, as PRISMA calls those that passed screening."""
    passed = candidates_of(review).filter(standing__in=PASSED).order_by("document_id")
    if search:
        passed = passed.filter(document__in=documents_with_spans(review.project, search).primary_ids())
    return passed.filter(full_text="" if state == AWAITING else state) if state else passed


def count_by_state(review: Review) -> dict[str, int]:
    found = dict(sought(review).order_by().values_list("full_text").annotate(Count("id")))
    return {state: found.get("" if state == AWAITING else state, 0) for state in STATES}


def spelt_as_listed(review: Review, reason: str) -> str:
    """A reason to exclude in the review's own spelling, so that one reason is one line of the diagram."""
    reason = clean(reason)
    listed = (one for one in map(clean, review.reason_list) if one.casefold() == reason.casefold())
    return next(listed, reason)[:MAX_REASON_CHARS].rstrip()


def in_words(decision: str, reason: str) -> str:
    """A full-text decision as a message gives it, such as “excluded (Wrong outcome)”."""
    words = STATES[decision or AWAITING].lower()
    return f"{words} ({reason})" if reason else words


@transaction.atomic
def decide(
    review: Review,
    document: Document,
    person: User,
    decision: str,
    reason: str = "",
    was: str = AWAITING,
    was_reason: str = "",
) -> Candidate:
    """Stores a person's decision on a full text. Deciding on `AWAITING` takes the earlier ones back.

    `was` and `was_reason` are what the person saw. If the report has changed since, nothing is saved.
    """
    reason = spelt_as_listed(review, reason) if decision == FullText.EXCLUDED else ""
    if decision == FullText.EXCLUDED and not reason:
        raise Refusal("Give a reason to exclude this report, since the PRISMA diagram lists them.")
    record = lock_record(review, document)
    candidate = record.candidate
    if candidate.standing not in PASSED:
        raise Refusal("Only a record that has passed screening gets a full-text decision.")
    now = candidate.full_text or AWAITING, candidate.full_text_reason
    if now not in ((was, was_reason), (decision, reason)):
        raise Refusal(f"Nothing was saved: this report changed meanwhile, and is now {in_words(*now)}.")
    decided = [one for one in record.opinions if one.stage == Stage.FULL_TEXT]
    if decision == AWAITING and decided:
        action = start_action(record, person, ActionKind.FULL_TEXT)
        Opinion.objects.filter(id__in=[one.id for one in decided]).withdraw(action)
        record.drop(decided)
    elif decision != AWAITING and now != (decision, reason):
        action = start_action(record, person, ActionKind.FULL_TEXT)
        fields = {"stage": Stage.FULL_TEXT, "verdict": decision, "reason": reason, "is_ruling": True}
        record.add(Opinion(screener=person, action=action, **fields))
    save_records([record])
    return candidate
