"""Changes pairs: as a person decides, as a search finds, and as exact copies arrive."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from annotation.documents.corpus.attachments import declared
from annotation.documents.corpus.models import Document, Import
from annotation.documents.corpus.storing import Stored
from annotation.documents.duplicates.groups import Groups
from annotation.documents.duplicates.models import Pair, PairState, Reason
from annotation.documents.duplicates.regrouping import store
from annotation.projects.models import Membership, Project
from inference.duplicates.grouping import Match
from inference.duplicates.verdicts import Verdict
from reviewapp.errors import Refusal

REASONS = {
    Verdict.SAME_IDENTIFIER: Reason.IDENTIFIER,
    Verdict.SAME_PAGES: Reason.PAGES,
    Verdict.SAME_DESCRIPTION: Reason.DESCRIPTION,
    Verdict.DOUBTFUL: Reason.ALIKE,
}
REMOVED = "One of these records is gone, since its import was undone."


@transaction.atomic
def decide(member: Membership, pair: Pair, state: str, was: str = "") -> Pair:
    """`was` is the state that the person saw. Sending a decision again changes nothing."""
    groups = Groups(member.project, pair.ends)
    if not (current := next((one for one in groups.pairs if one.id == pair.id), None)):
        raise Refusal(REMOVED)
    if was and current.state not in (was, state):
        raise Refusal(f"This pair changed meanwhile, and is now {current.get_state_display().lower()}.")
    return _decide(member, groups, current, state)


@transaction.atomic
def merge_by_hand(member: Membership, first: Document, second: Document) -> Pair:
    if first == second:
        raise Refusal("Choose two different records.")
    ends = min(first.id, second.id), max(first.id, second.id)
    groups = Groups(member.project, ends)
    if not groups.documents.keys() >= set(ends):
        raise Refusal(REMOVED)
    pair = next((one for one in groups.pairs if one.ends == ends), None)
    pair = pair or _new_pair(groups, ends, Reason.BY_HAND)
    return _decide(member, groups, pair, PairState.MERGED)


def _decide(member: Membership, groups: Groups, pair: Pair, state: str) -> Pair:
    if state == pair.state:
        return pair
    if state != PairState.DOUBTFUL and pair.state != PairState.MERGED and groups.are_merged(pair.ends):
        raise Refusal("These two are merged already, through another copy. Undo that merge first.")
    if state == PairState.MERGED:
        if any(one.state == PairState.APART and one != pair for one in groups.pairs_between(pair.ends)):
            raise Refusal("Copies of these two were kept apart. Take that back first, under Kept apart.")
        for attachments in declared():
            if objection := attachments.objection(*map(groups.members, pair.ends)):
                raise Refusal(objection)
    pair.state, pair.decided_by, pair.decided_at = state, member.user, timezone.now()
    pair.save()
    groups.follow_pairs()
    store(groups)
    return pair


def store_matches(project: Project, matches: Sequence[Match]) -> None:
    """Call it in a transaction. What a person has decided stands."""
    groups = Groups(project, {one for _, *ends in matches for one in ends})
    for verdict, one, other in matches:
        ends = one, other
        if not groups.documents.keys() >= {*ends} or groups.are_merged(ends):
            continue
        known = groups.pairs_between(ends)
        if any(pair.decided_at for pair in known):
            continue
        if verdict == Verdict.DOUBTFUL or groups.needs_a_person(ends):
            if not known:
                _new_pair(groups, ends, REASONS[verdict])
            continue
        pair = next((pair for pair in known if pair.ends == ends), None)
        groups.merge(pair := pair or _new_pair(groups, ends, REASONS[verdict]))
        if pair.id:
            pair.reason = REASONS[verdict]
            pair.save()
    store(groups)


def _new_pair(groups: Groups, ends: tuple[int, int], reason: Reason) -> Pair:
    pair = Pair(
        project=groups.project, first_id=ends[0], second_id=ends[1], state=PairState.DOUBTFUL, reason=reason
    )
    groups.add(pair)
    return pair


def pair_exact_copies(source: Import, stored: Sequence[Stored]) -> None:
    """They are stored as merged, so nothing else follows."""
    Pair.objects.bulk_create(
        Pair(
            project=source.project,
            first=item.first_copy,
            second=item.document,
            state=PairState.MERGED,
            reason=Reason.EXACT,
        )
        for item in stored
        if item.note
    )
