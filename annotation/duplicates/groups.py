"""The documents that merged pairs join, and the one that stands for each group."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Length

from annotation.campaigns.models import Campaign, State
from annotation.corpus.models import Document
from annotation.crowd.models import Question, Vote
from annotation.duplicates.models import Pair, PairState
from annotation.projects.models import Project
from annotation.review.models import Completion, Decision, DualReview, Remark
from inference.duplicates.grouping import chains

# A group goes by its primary's id, and two groups by both, in order.
Between = tuple[int, int]
# Screening's verdicts that lead to the full text. It is a higher app, so its tables are reached by name.
KEPT = ("include", "maybe")


def screened(documents: QuerySet[Document]) -> QuerySet[Document]:
    return documents.filter(candidacies__opinions__isnull=False)


def with_copies(document_ids: Collection[int]) -> QuerySet[Document]:
    """These documents, and all that are merged with them."""
    given = Document.objects.filter(id__in=document_ids).order_by()
    # As a subquery, they would make PostgreSQL read every document.
    primaries = set(given.values_list(Coalesce("merged_into", "id"), flat=True))
    return Document.objects.filter(Q(id__in=primaries) | Q(merged_into__in=primaries))


def pairs_touching(documents: QuerySet[Document]) -> QuerySet[Pair]:
    ids = documents.order_by().values("id")
    return Pair.objects.filter(Q(first__in=ids) | Q(second__in=ids))


class Groups:
    """Those of some documents, locked until the transaction ends. `regrouping.store` writes the changes."""

    def __init__(self, project: Project, document_ids: Collection[int]) -> None:
        project.lock()
        self.project = project
        documents = with_copies(document_ids)
        # Before their work is counted, so that none arrives in between.
        list(documents.select_for_update(no_key=True).values_list("id"))
        self.documents = {row["id"]: row for row in documents.values(*COLUMNS, **_claims())}
        self.pairs: list[Pair] = []
        # Also of documents outside these groups, which stay as they are.
        self._primaries: dict[int, int] = {}
        for pair in pairs_touching(documents).annotate(
            first_group=Coalesce("first__merged_into", "first"),
            second_group=Coalesce("second__merged_into", "second"),
        ):
            self.pairs.append(pair)
            self._primaries |= zip(pair.ends, (pair.first_group, pair.second_group), strict=True)
        self.follow_pairs()

    def follow_pairs(self) -> None:
        """Call it after a merged pair is changed or removed."""
        self._primaries |= {one: one for one in self.documents}
        self._members = {one: [one] for one in self.documents}
        for group in chains(pair.ends for pair in self.pairs if pair.state == PairState.MERGED):
            primary = max(group, key=self._claim)
            self._primaries |= dict.fromkeys(group, primary)
            self._members[primary] = group
        self._unmerged: dict[int, list[Pair]] = defaultdict(list)
        for pair in self.pairs:
            if pair.state != PairState.MERGED:
                self._file(pair)

    def primary_of(self, document_id: int) -> int:
        return self._primaries[document_id]

    def between(self, ends: Iterable[int]) -> Between:
        one, other = sorted(map(self.primary_of, ends))
        return one, other

    def pairs_between(self, ends: tuple[int, int]) -> list[Pair]:
        """From the group of one document to the group of the other."""
        between = self.between(ends)
        fewest = min((self._unmerged[primary] for primary in between), key=len)
        return [pair for pair in fewest if self.between(pair.ends) == between]

    def are_merged(self, ends: tuple[int, int]) -> bool:
        return len(set(self.between(ends))) == 1

    def both_have(self, ends: tuple[int, int], claim: str) -> bool:
        return all(self.documents[primary][claim] for primary in self.between(ends))

    def add(self, pair: Pair) -> None:
        self.pairs.append(pair)
        self._file(pair)

    def merge(self, pair: Pair) -> None:
        pair.state = PairState.MERGED
        copy, primary = sorted(self.between(pair.ends), key=self._claim)
        self._primaries |= dict.fromkeys(self._members[copy], primary)
        self._members[primary] += self._members.pop(copy)
        self._unmerged[primary] += self._unmerged.pop(copy, [])

    def _file(self, pair: Pair) -> None:
        for primary in set(self.between(pair.ends)):
            self._unmerged[primary].append(pair)

    def _claim(self, document_id: int) -> tuple[int, ...]:
        return (*(self.documents[document_id][name] for name in CLAIMS), -document_id)


def _claims() -> dict[str, Any]:
    """What makes a document its group's primary, from the most to the least. Then the oldest wins."""
    own = {"document": OuterRef("id")}
    itself, passed = Document.objects.filter(id=OuterRef("id")), {"candidacies__standing__in": KEPT}
    asked_about = Campaign.documents.through.objects.filter(**own).exclude(campaign__state=State.CLOSED)
    return {
        "in_dual_review": Exists(DualReview.objects.filter(**own, settled_at=None)),
        # A hidden copy's verdicts are older than any change of mind that was made on its primary.
        "shows_a_verdict": Exists(screened(itself.filter(merged_into=None))),
        "is_included": Exists(itself.filter(**passed, candidacies__full_text="included")),
        "has_full_text_decision": Exists(itself.filter(**passed, candidacies__full_text__gt="")),
        "has_passed": Exists(itself.filter(**passed)),
        "is_kept": Exists(itself.filter(candidacies__opinions__verdict__in=KEPT)),
        "is_screened": Exists(screened(itself)),
        "is_complete": Exists(Completion.objects.filter(**own)),
        "decision_count": _count(Decision.objects.all(), "document"),
        "vote_count": _count(Vote.objects.all(), "question__sentence__document"),
        "has_ruling": Exists(Question.objects.filter(sentence__document=OuterRef("id")).exclude(ruling="")),
        "has_notes": Exists(Remark.objects.filter(**own)),
        "in_study": Q(study__isnull=False),
        "in_campaign": Exists(asked_about),
        "abstract_length": Length("abstract"),
    }


def _count(rows: QuerySet[Any], document: str) -> Coalesce:
    own = rows.filter(**{document: OuterRef("id")}).order_by().values(document)
    return Coalesce(Subquery(own.annotate(count=Count("id")).values("count")), 0)


COLUMNS = ("id", "merged_into", "source", "study", "line")
CLAIMS = tuple(_claims())
