"""Which record a screener sees next."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from annotation.documents.corpus.models import Document, in_record, is_listed
from annotation.reviews.screening.models import Candidate, Opinion, Ranking, Review, Stage, Standing
from annotation.reviews.screening.relearning import mark_stale
from reviewapp.accounts.models import User

HOLD = timedelta(minutes=5)
# More than all screeners can hold at once.
LOOK_AHEAD = 200


def candidates_of(review: Review) -> QuerySet[Candidate]:
    """One for each record that the review knows."""
    return review.candidates.filter(is_listed("document"))


def verdicts_in(review: Review) -> QuerySet[Opinion]:
    """The screeners' own, on any copy, with those that they have since changed."""
    return Opinion.objects.filter(candidate__review=review, stage=Stage.SCREENING, is_ruling=False)


def unscreened(review: Review) -> QuerySet[Document]:
    begun = review.candidates.filter(document=OuterRef("id")).exclude(standing=Standing.OPEN)
    return review.project.documents.listed().filter(~Exists(begun))


def awaiting(review: Review, screener: User) -> QuerySet[Candidate]:
    """Those that are known to the review, and that this person could give a verdict on."""
    has_own = in_record(verdicts_in(review).filter(screener=screener), "candidate__document", "document")
    return candidates_of(review).filter(~has_own, standing__in=[Standing.OPEN, Standing.HALF])


def inbox_of(review: Review, screener: User) -> QuerySet[Candidate]:
    arrived = awaiting(review, screener).exclude(arrived_at=None)
    return arrived.order_by(F("score").desc(nulls_last=True), "id")


def conflicts_of(review: Review) -> QuerySet[Candidate]:
    return candidates_of(review).filter(standing=Standing.CONFLICT)


def ranking_of(review: Review) -> Ranking:
    if not Ranking.objects.filter(review=review).exists():
        mark_stale(review)
    return Ranking.objects.select_related("job").get(review=review)


@transaction.atomic
def next_document(review: Review, screener: User) -> Document | None:
    """The same one until they decide on it. Two people get one record only if it needs both."""
    review.lock()
    if ranking_of(review).is_awaited:
        return None
    holds = list(review.holds.all())
    since = timezone.now() - HOLD
    others = Counter(h.document_id for h in holds if h.screener_id != screener.id and h.taken_at > since)
    own = [hold.document_id for hold in holds if hold.screener_id == screener.id]
    crowded = None
    for document, wanted in _in_order(review, screener, own):
        if document in own or others[document] < wanted:
            break
        crowded = crowded or document
    else:
        # Someone may have walked away from the last ones.
        if crowded is None:
            return None
        document = crowded
    review.holds.update_or_create(screener=screener, defaults={"document_id": document})
    return review.project.documents.get(id=document)


def _in_order(review: Review, screener: User, held: list[int]) -> Iterator[tuple[int, int]]:
    """Each with how many verdicts it lacks. A record's place must not betray its first verdict."""
    halves = awaiting(review, screener).filter(standing=Standing.HALF).order_by("first_screened_at")
    fresh, screeners = unscreened(review).values_list("id", flat=True), 1 + review.is_dual
    yield from ((one, screeners) for one in fresh.filter(id__in=held))
    for some in (halves.filter(document__in=held), halves[:LOOK_AHEAD]):
        yield from ((one, 1) for one in some.values_list("document", flat=True))
    ranked = ranking_of(review).documents or []
    still_open = set(fresh.filter(id__in=ranked))
    yield from ((one, screeners) for one in ranked if one in still_open)
    yield from ((one, screeners) for one in fresh[:LOOK_AHEAD])
