"""A record in a review: what people have said of any of its copies, and where that leaves it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from django.db.models import F, FilteredRelation, Q, QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotation.documents.corpus.models import Document, primary_of
from annotation.pico.review.listing import listed
from annotation.pico.review.models import SpanVerdict
from annotation.pico.review.spans import ReviewSpan, spans_of
from annotation.projects.models import Membership
from annotation.reviews.screening.models import Candidate, Opinion, Review, Stage, Standing, Verdict
from reviewapp.accounts.models import User

DERIVED = [
    *("standing", "reason", "full_text", "full_text_reason"),
    *("first_screened_at", "was_ranked", "arrived_at"),
]
RECORDS_PER_WRITE = 500


class ScreenedRecord:
    """Its `candidate` is its primary's, and follows from the opinions in force on all of its copies."""

    def __init__(self, review: Review, primary_id: int, candidates: Sequence[Candidate]) -> None:
        own = (one for one in candidates if one.document_id == primary_id)
        self.review, self.candidates = review, candidates
        self.candidate = next(own, Candidate(review=review, document_id=primary_id))
        self.opinions: list[Opinion] = []
        # For each opinion, the documents that it speaks for.
        self._scopes: list[set[int]] = []

    def add(self, opinion: Opinion) -> None:
        """In memory, until `save`. It takes account of what has been said of the other copies."""
        opinion.candidate, opinion.created_at = self.candidate, timezone.now()
        self._take(opinion, {one.candidate.document_id for one in self.opinions})
        self._restate()

    def current(self, stage: str = Stage.SCREENING) -> list[Opinion]:
        """Without those that their givers have changed."""
        return [self.opinions[at] for at in self._current(stage)]

    def visible_to(self, person: User) -> list[Opinion]:
        """Until a record has both of its verdicts, each is its owner's secret."""
        is_blind = self.candidate.standing == Standing.HALF
        return [one for one in self.current() if one.screener_id == person.id or not is_blind]

    def counted(self, stage: str) -> list[Opinion]:
        """A ruling outweighs the verdicts and the earlier rulings."""
        rulings = [at for at, one in enumerate(self.opinions) if one.is_ruling and one.stage == stage]
        return [
            self.opinions[at]
            for at in self._current(stage)
            if not any(self._met(at, ruling) for ruling in rulings if ruling > at or at not in rulings)
        ]

    def _current(self, stage: str) -> list[int]:
        by_giver = defaultdict(list)
        for at, one in enumerate(self.opinions):
            if one.stage == stage:
                by_giver[one.giver, one.is_ruling].append(at)
        return sorted(
            at
            for own in by_giver.values()
            for count, at in enumerate(own, 1)
            if not any(self._met(at, later) for later in own[count:])
        )

    def _met(self, one: int, other: int) -> bool:
        """Whether the later was given on a record that had the earlier. If not, they may clash."""
        earlier, later = sorted((one, other))
        return self.opinions[earlier].candidate.document_id in self._scopes[later]

    def _take(self, opinion: Opinion, copies: Iterable[int]) -> None:
        self.opinions.append(opinion)
        self._scopes.append({opinion.candidate.document_id, *copies})

    def _restate(self) -> None:
        candidate = self.candidate
        candidate.standing, candidate.reason = standing_of(self.counted(Stage.SCREENING), self.review.is_dual)
        # Where the decisions on its full text clash, it awaits one.
        decided = self.counted(Stage.FULL_TEXT)
        agreed = decided[-1] if len({one.verdict for one in decided}) == 1 else Opinion()
        candidate.full_text, candidate.full_text_reason = agreed.verdict, agreed.reason
        first = next((one for one in self.opinions if one.stage == Stage.SCREENING), Opinion())
        candidate.first_screened_at, candidate.was_ranked = first.created_at, first.was_ranked
        candidate.arrived_at = min(filter(None, (one.arrived_at for one in self.candidates)), default=None)


def standing_of(counted: Sequence[Opinion], is_dual: bool) -> tuple[str, str]:
    """With its reason. Include and maybe are no conflict, since both lead to the full text."""
    verdicts = {opinion.verdict for opinion in counted}
    if not counted:
        return Standing.OPEN, ""
    if is_dual and not any(one.is_ruling for one in counted) and len({one.giver for one in counted}) < 2:
        return Standing.HALF, ""
    if Verdict.EXCLUDE not in verdicts:
        return Standing.MAYBE if Verdict.MAYBE in verdicts else Standing.INCLUDE, ""
    if len(verdicts) > 1:
        return Standing.CONFLICT, ""
    return Standing.EXCLUDE, next((opinion.reason for opinion in counted if opinion.reason), "")


def load(review: Review, document_ids: Collection[int]) -> dict[int, ScreenedRecord]:
    """The records of these documents, under the id of each one's every copy."""
    documents = Document.objects.filter(id__in=document_ids).with_copies()
    primaries = dict(documents.values_list("id", primary_of()))
    candidates = review.candidates.filter(document__in=documents).in_bulk()
    by_record = defaultdict(list)
    for candidate in candidates.values():
        by_record[primaries.get(candidate.document_id)].append(candidate)
    records = {one: ScreenedRecord(review, one, by_record[one]) for one in set(primaries.values())}

    opinions = Opinion.objects.filter(candidate__in=candidates)
    copies = defaultdict(list)
    also_on = Opinion.also_on.through.objects.filter(opinion__candidate__in=candidates)
    for opinion_id, document_id in also_on.values_list("opinion", "document"):
        copies[opinion_id].append(document_id)
    for opinion in opinions.select_related("screener"):
        opinion.candidate = candidates[opinion.candidate_id]
        if primary := primaries.get(opinion.candidate.document_id):
            records[primary]._take(opinion, copies[opinion.id])
    for record in records.values():
        record._restate()
    return {document: records[primary] for document, primary in primaries.items()}


def record_of(review: Review, document: Document) -> ScreenedRecord:
    return load(review, [document.id])[document.id]


def save(records: Iterable[ScreenedRecord]) -> None:
    """Call it under the review's lock, which must have been held since `load`."""
    known = [record for record in dict.fromkeys(records) if record.candidates or record.opinions]
    Candidate.objects.bulk_create(
        (record.candidate for record in known),
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=DERIVED,
    )
    new = [pair for one in known for pair in zip(one.opinions, one._scopes, strict=True) if not pair[0].id]
    Opinion.objects.bulk_create(opinion for opinion, _ in new)
    Opinion.also_on.through.objects.bulk_create(
        Opinion.also_on.through(opinion=opinion, document_id=copy)
        for opinion, scope in new
        for copy in sorted(scope - {opinion.candidate.document_id})
    )


def restate(review: Review, document_ids: Iterable[int]) -> None:
    """Call it under the review's lock, once opinions were withdrawn or records regrouped."""
    ids = list(document_ids)
    for start in range(0, len(ids), RECORDS_PER_WRITE):
        save(load(review, ids[start : start + RECORDS_PER_WRITE]).values())


def records_of(
    member: Membership, review: Review, search: str = "", standing: str = ""
) -> QuerySet[Document]:
    """Each has its `standing` and `reason`."""
    documents = (
        listed(member, search)
        .prefetch_related(None)
        .annotate(candidate=FilteredRelation("candidacies", condition=Q(candidacies__review=review)))
        .annotate(
            standing=Coalesce(F("candidate__standing"), Value(Standing.OPEN.value)),
            reason=Coalesce(F("candidate__reason"), Value("")),
        )
    )
    return documents.filter(standing=standing) if standing else documents


def standing_spans(document: Document) -> list[ReviewSpan]:
    return [span for span in spans_of(document) if span.status != SpanVerdict.REJECTED]
