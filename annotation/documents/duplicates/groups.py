"""The documents that merged pairs join, and the one that stands for each group."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Length

from annotation.documents.corpus.attachments import Claim, Work, kinds_of_work
from annotation.documents.corpus.models import Document, has_abstract, primary_of
from annotation.documents.duplicates.models import Pair, PairState
from annotation.projects.models import Project
from inference.duplicates.grouping import chains

# A group goes by its primary's id, and two groups by both, in order.
Between = tuple[int, int]
COLUMNS = ("id", "merged_into", "source", "line")


def pairs_touching(documents: QuerySet[Document]) -> QuerySet[Pair]:
    ids = documents.order_by().values("id")
    return Pair.objects.filter(Q(first__in=ids) | Q(second__in=ids))


class Groups:
    """Those of some documents, locked until the transaction ends. `regrouping.store` writes the changes."""

    def __init__(self, project: Project, document_ids: Collection[int]) -> None:
        project.lock()
        self.project = project
        documents = Document.objects.filter(id__in=document_ids).with_copies()
        # Before their work is counted, so that none arrives in between.
        list(documents.select_for_update(no_key=True).values_list("id"))
        self._work = {f"work_{number}": work for number, work in enumerate(kinds_of_work()) if work.claim}
        counts = {name: _count(work) for name, work in self._work.items()}
        rows = documents.values(*COLUMNS, has_abstract=has_abstract(), length=Length("abstract"), **counts)
        self.documents = {row["id"]: row for row in rows}
        self.pairs: list[Pair] = []
        # Also of documents outside these groups, which stay as they are.
        self._primaries: dict[int, int] = {}
        for pair in pairs_touching(documents).annotate(
            first_group=primary_of("first"), second_group=primary_of("second")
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

    def members(self, document_id: int) -> list[int]:
        return self._members[self.primary_of(document_id)]

    def needs_a_person(self, ends: tuple[int, int]) -> bool:
        """People have treated the two as different records, so no search overrules them."""
        sides = sorted(map(self.members, ends), key=len)
        return any(
            all(any(self.documents[one][name] for one in side) for side in sides)
            for name, work in self._work.items()
            if work.needs_a_person
        )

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
        """An abstract comes first, then the text that people have worked on, the fuller and the older."""
        row = self.documents[document_id]
        work = (sum(row[name] for name, one in self._work.items() if one.claim == claim) for claim in Claim)
        return row["has_abstract"], *work, row["length"], -document_id


def _count(work: Work) -> Coalesce:
    own = work.rows.filter(**{work.via: OuterRef("id")}).order_by().values(work.via)
    return Coalesce(Subquery(own.annotate(count=Count("id")).values("count")), 0)
