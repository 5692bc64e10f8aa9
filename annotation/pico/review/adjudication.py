"""How the two sides of a dual review differ, and turning them into the project's own spans."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from django.db import models, transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.documents.corpus.models import Document
from annotation.pico.review.models import Decision, DualReview, Remark, SpanVerdict
from annotation.pico.review.spans import (
    Coverage,
    ReviewSpan,
    blind_spans,
    current_decisions,
    document_with_spans,
    note_changes,
    place_of_decision,
    record_completion,
)
from annotation.pico.review.workspace import lock_records, workspace_of
from annotation.projects.models import Element, Membership, Project
from inference.text.words import word_offsets
from reviewapp.accounts.models import User
from reviewapp.errors import Refusal


class Choice(models.TextChoices):
    """Whose spans the adjudicator keeps for one difference."""

    FIRST = "first"
    SECOND = "second"
    NEITHER = "neither"


@dataclass
class Difference:
    """A stretch of text that the two marked differently for one element."""

    element: Element
    start: int
    end: int
    first: list[ReviewSpan] = field(default_factory=list)
    second: list[ReviewSpan] = field(default_factory=list)

    def chosen(self, choice: str) -> list[ReviewSpan]:
        return {Choice.FIRST.value: self.first, Choice.SECOND.value: self.second}.get(choice, [])


class Sides:
    """The spans that each of a review's two people accepted, and those that either rejected."""

    def __init__(self, review: DualReview) -> None:
        self.review = review
        self.document = document_with_spans(review.document)
        self.assignments = list(review.assignments.filter(handed_over=False).select_related("reviewer"))
        sides = [blind_spans(self.document, assignment) for assignment in self.assignments]
        self.first, self.second = (
            {span.key: span for span in side if span.status == SpanVerdict.ACCEPTED} for side in sides
        )
        self.decided = [span for side in sides for span in side if span.decisions]
        self.agreed = [span for key, span in self.first.items() if key in self.second]

    @property
    def differences(self) -> list[Difference]:
        """Where the two disagree, in reading order."""
        both = self.first | self.second
        disputed = [both[key] for key in self.first.keys() ^ self.second.keys()]
        found: list[Difference] = []
        for span in sorted(disputed, key=lambda span: (span.element.id, span.start, span.end)):
            if not found or found[-1].element != span.element or found[-1].end <= span.start:
                found.append(Difference(span.element, span.start, span.end))
            found[-1].end = max(found[-1].end, span.end)
            (found[-1].first if span.key in self.first else found[-1].second).append(span)
        return sorted(found, key=lambda difference: difference.start)

    def tally(self, element: Element) -> dict[str, int]:
        """Counts words by who marked them, and spans by whether both did."""
        first, second = Coverage(self.first.values()), Coverage(self.second.values())
        words = Counter(
            (bool(first.within(element, at, at + 1)), bool(second.within(element, at, at + 1)))
            for at, _ in word_offsets(self.document.text)
        )
        return {
            "both": words[True, True],
            "first": words[True, False],
            "second": words[False, True],
            "neither": words[False, False],
            "same_spans": sum(span.element == element for span in self.agreed),
            "spans": sum(span.element == element for span in (self.first | self.second).values()),
        }


def to_adjudicate(project: Project) -> QuerySet[DualReview]:
    waiting = DualReview.objects.filter(document__project=project, settled_at=None, tallies__isnull=False)
    return waiting.order_by("document_id")


def update_progress(review: DualReview) -> None:
    """Works out who has finished, and compares the sides once both have. Call it while the review is blind.

    Finishing holds for the text that was read. Someone who finished a bare title goes on when a copy
    brings the abstract.
    """
    primary = Document.objects.get(id=review.document_id).primary
    steps = primary.remarks.filter(kind__in=[Remark.Kind.COMPLETED, Remark.Kind.REOPENED])
    sides = list(review.assignments.filter(handed_over=False))
    for side in sides:
        last = steps.filter(assignment=side).last()
        side.finished_at = last.created_at if last and last.kind == Remark.Kind.COMPLETED else None
        side.save(update_fields=["finished_at"])
    if sides and all(side.finished_at for side in sides):
        review.document = primary
        _compare(review, max(sides, key=attrgetter("finished_at")).reviewer)


def _compare(review: DualReview, last: User) -> None:
    """Stores how well the sides agree, and settles the review if they agree on everything."""
    sides = Sides(review)
    review.tallies = {element.key: sides.tally(element) for element in review.document.project.elements.all()}
    review.save()
    if not sides.differences:
        _settle(sides, [], last)


def sides_of(member: Membership, document: Document) -> Sides:
    workspace = workspace_of(member, document)
    if not workspace.dual_review:
        raise Refusal("This abstract has no differences to settle. Someone may just have settled them.")
    if not workspace.awaits_adjudication:
        raise Refusal("Nobody sees the two sides until both reviewers have finished.")
    return Sides(workspace.dual_review)


@transaction.atomic
def adjudicate(member: Membership, document: Document, choices: Sequence[str]) -> None:
    """Settles a dual review. `choices` has one for each difference, in their order."""
    lock_records(Document.objects.filter(id=document.id))
    sides = sides_of(member, document)
    differences = sides.differences
    if len(choices) != len(differences) or not set(choices) <= set(Choice.values):
        raise Refusal(f"Make a choice for each of the {len(differences)} differences.")
    chosen = [span for one, choice in zip(differences, choices, strict=True) for span in one.chosen(choice)]
    sides.document.remarks.create(reviewer=member.user, kind=Remark.Kind.ADJUDICATED)
    _settle(sides, chosen, member.user)


def share(decisions: Iterable[Decision]) -> None:
    """Repeats blind decisions as the project's own."""
    columns = ("document_id", "element_id", "start", "end", "verdict", "reviewer_id")
    shared = [Decision(**{column: getattr(one, column) for column in columns}) for one in decisions]
    Decision.objects.bulk_create(shared, 1000)
    marked = Document.objects.filter(id__in={one.document_id for one in shared})
    note_changes(marked.with_copies().listed().only("project"))


def _settle(sides: Sides, chosen: Sequence[ReviewSpan], judge: User) -> None:
    """Writes the project's decisions, each credited to the reviewers who gave it, or else to the judge."""
    kept = {span.key for span in (*sides.agreed, *chosen)}
    by_key = defaultdict(list)
    for span in sides.decided:
        by_key[span.key].append(span)
    decisions = []
    for key, spans in by_key.items():
        verdict, span = SpanVerdict.ACCEPTED if key in kept else SpanVerdict.REJECTED, spans[0]
        people = [person for one in spans if one.status == verdict for person in one.reviewers]
        # Turning down a person's own span leaves nothing to reject.
        if not people and span.score is not None:
            people.append(judge)
        place = {"document": sides.document, "element": span.element, "start": span.start, "end": span.end}
        decisions += [Decision(verdict=verdict, reviewer=one, **place) for one in dict.fromkeys(people)]
    Decision.objects.bulk_create(decisions)
    # These could not be compared, since their words are only in a copy. They stand as one person's.
    theirs = current_decisions().filter(assignment__in=sides.assignments).prefetch_related("document")
    share(one for one in theirs if not place_of_decision(sides.document, one))
    record_completion(sides.document, judge)
    sides.review.settled_at = timezone.now()
    sides.review.save()
