"""Merges pairs and keeps them apart, as a person decides or as a search finds."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from annotation.documents.corpus.attachments import declared
from annotation.documents.corpus.models import Document
from annotation.documents.duplicates.groups import Groups, store_groups
from annotation.documents.duplicates.models import Pair, PairState, Reason
from annotation.projects.models import Membership, Project
from inference.duplicates.grouping import Match
from inference.duplicates.match_rules import MatchKind
from reviewapp.errors import Refusal

REASONS = {
    MatchKind.SAME_IDENTIFIER: Reason.IDENTIFIER,
    MatchKind.SAME_PAGES: Reason.PAGES,
    MatchKind.SAME_DESCRIPTION: Reason.DESCRIPTION,
    MatchKind.DOUBTFUL: Reason.ALIKE,
}
REMOVED = "One of these records is gone, since its import was undone."


@transaction.atomic
def decide(member: Membership, pair: Pair, state: str, was: str = "") -> Pair:
    """Gives a pair the state that a person chose. Sending a decision again changes nothing.

    `was` is the state that they saw, and the decision is refused if someone has changed it.
    """
    groups = Groups(member.project, pair.ends)
    if not (current := next((one for one in groups.pairs if one.id == pair.id), None)):
        raise Refusal(REMOVED)
    if was and current.state not in (was, state):
        raise Refusal(f"This pair changed meanwhile, and is now {current.get_state_display().lower()}.")
    return _decide(member, groups, current, state)


@transaction.atomic
def merge_by_hand(member: Membership, first: Document, second: Document) -> Pair:
    """Merges two documents that a person has picked, whether or not they are a pair yet."""
    if first == second:
        raise Refusal("Choose two different records.")
    ends = min(first.id, second.id), max(first.id, second.id)
    groups = Groups(member.project, ends)
    if not groups.documents.keys() >= set(ends):
        raise Refusal(REMOVED)
    pair = next((one for one in groups.pairs if one.ends == ends), None)
    pair = pair or _new_pair(groups, ends, Reason.BY_HAND)
    return _decide(member, groups, pair, PairState.MERGED)


def store_matches(project: Project, matches: Sequence[Match]) -> None:
    """Merges a search's sure matches and queues its doubtful ones, in the caller's transaction.

    What a person has decided stands.
    """
    groups = Groups(project, {one for _, *ends in matches for one in ends})
    for kind, one, other in matches:
        ends = one, other
        if not groups.documents.keys() >= {*ends} or groups.are_merged(ends):
            continue
        known = groups.pairs_between(ends)
        if any(pair.decided_at for pair in known):
            continue
        if kind == MatchKind.DOUBTFUL or groups.needs_a_person(ends):
            if not known:
                _new_pair(groups, ends, REASONS[kind])
            continue
        pair = next((pair for pair in known if pair.ends == ends), None)
        groups.merge(pair := pair or _new_pair(groups, ends, REASONS[kind]))
        if pair.id:
            pair.reason = REASONS[kind]
            pair.save()
    store_groups(groups)


def _decide(member: Membership, groups: Groups, pair: Pair, state: str) -> Pair:
    if state == pair.state:
        return pair
    if state != PairState.DOUBTFUL and pair.state != PairState.MERGED and groups.are_merged(pair.ends):
        raise Refusal("These two are merged already, through another copy. Undo that merge first.")
    if state == PairState.MERGED:
        if any(one.state == PairState.APART and one != pair for one in groups.pairs_between(pair.ends)):
            raise Refusal("Copies of these two were kept apart. Take that back first, under Kept apart.")
        for attachments in declared():
            if objection := attachments.merge_objection(*map(groups.members, pair.ends)):
                raise Refusal(objection)
    pair.state, pair.decided_by, pair.decided_at = state, member.user, timezone.now()
    pair.save()
    groups.follow_pairs()
    store_groups(groups)
    return pair


def _new_pair(groups: Groups, ends: tuple[int, int], reason: Reason) -> Pair:
    pair = Pair(
        project=groups.project, first_id=ends[0], second_id=ends[1], state=PairState.DOUBTFUL, reason=reason
    )
    groups.add(pair)
    return pair
