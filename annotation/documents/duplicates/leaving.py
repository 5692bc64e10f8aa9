"""Takes documents that are about to be deleted out of their groups."""

from collections import Counter, defaultdict
from collections.abc import Collection
from heapq import heappop, heappush

from django.db.models import QuerySet

from annotation.documents.corpus.models import Document
from annotation.documents.duplicates.groups import Groups, pairs_touching
from annotation.documents.duplicates.models import Pair, PairState, Reason
from annotation.documents.duplicates.regrouping import store
from annotation.projects.models import Project


def take_out_of_groups(project: Project, documents: QuerySet[Document]) -> None:
    """What remains of a group stays merged, and takes over the pairs of those that leave."""
    pairs = list(pairs_touching(documents))
    pair_counts = Counter(end for pair in pairs for end in pair.ends)
    # A copy with one pair just goes. Reading its group too would be quadratic in a large one.
    leaving = {
        document
        for document, primary in documents.values_list("id", "merged_into")
        if pair_counts[document] > bool(primary)
    }
    if not leaving:
        return
    groups = Groups(project, leaving)
    leaving = groups.documents.keys() & documents.values_list("id", flat=True)
    heirs = _heirs(groups.pairs, leaving)
    inherited = [pair for pair in groups.pairs if not leaving.isdisjoint(pair.ends)]
    Pair.objects.filter(id__in=[pair.id for pair in inherited]).delete()
    kept = {pair.ends: pair for pair in groups.pairs if leaving.isdisjoint(pair.ends)}
    for pair in inherited:
        one, other = sorted(heirs.get(end, end) for end in pair.ends)
        rival = kept.get((one, other))
        if (
            one != other
            and leaving.isdisjoint((one, other))
            and not (rival and _weight(rival) >= _weight(pair))
        ):
            if rival and rival.id:
                rival.delete()
            pair.pk, pair.first_id, pair.second_id = None, one, other
            kept[one, other] = pair
    groups.pairs = list(kept.values())
    groups.follow_pairs()
    store(groups, leaving)


def _weight(pair: Pair) -> tuple[bool, bool]:
    return pair.state != PairState.DOUBTFUL, pair.decided_at is not None


def _heirs(pairs: Collection[Pair], leaving: Collection[int]) -> dict[int, int]:
    """For each that leaves, the nearest copy that stays: an exact one, where there is one."""
    neighbours = defaultdict(list)
    for pair in pairs:
        if pair.state == PairState.MERGED:
            for one, other in (pair.ends, pair.ends[::-1]):
                neighbours[one].append((Reason.values.index(pair.reason), other))
    heirs: dict[int, int] = {}
    reached = [(0, one, one) for one in sorted(neighbours) if one not in leaving]
    while reached:
        _, document, heir = heappop(reached)
        if document not in heirs:
            heirs[document] = heir
            for weakness, other in neighbours[document]:
                if other in leaving:
                    heappush(reached, (weakness, other, heir))
    return heirs
