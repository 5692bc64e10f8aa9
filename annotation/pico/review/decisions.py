"""What reviewers say about spans: accepting, rejecting, adding, moving, completing, and undoing any of it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence, Sized
from dataclasses import dataclass, replace
from itertools import accumulate
from operator import itemgetter
from typing import Any

from django.db import transaction
from django.db.models import Q

from annotation.documents.corpus.models import Document
from annotation.documents.undo.models import Action
from annotation.pico.review.adjudication import restate
from annotation.pico.review.completions import record_completion
from annotation.pico.review.desk import Desk, take_desk
from annotation.pico.review.highlighting import waiting_documents
from annotation.pico.review.models import Completion, Decision, Prediction, Remark, Verdict
from annotation.pico.review.span_changes import note_changes
from annotation.pico.review.spans import ReviewSpan, place_of_decision
from annotation.projects.models import Membership
from inference.text.words import word_offsets
from reviewapp.errors import Refusal

MAX_CHANGES = 5_000
# That people have decided on: in one abstract, and of one element over one word.
MAX_SPANS = 10_000
MAX_LAYERS = 20


@dataclass(frozen=True)
class Change:
    element: str
    start: int
    end: int
    verdict: str
    # The status that the person saw. If it has changed since, nothing is saved.
    was: str | None = None


# A change, and its span as it stands.
Step = tuple[Change, ReviewSpan]


def decide(
    member: Membership,
    document: Document,
    element: str,
    start: int,
    end: int,
    verdict: str,
    was: str | None = None,
) -> None:
    """Accepting words that no model has suggested adds them as a span."""
    apply(member, document, [Change(element, start, end, verdict, was)])


@transaction.atomic
def apply(member: Membership, document: Document, changes: Sequence[Change]) -> list[Change]:
    """All of them or none. Withdrawing one span and then accepting another moves it. Returns what changed."""
    require_few_enough(changes)
    desk = take_desk(member, document)
    if not (steps := _to_do(desk, changes)):
        return []
    action = desk.act()
    is_move = [change.verdict == Verdict.ACCEPTED for change in changes] == [False, True]
    applied = _write(desk, action, steps, is_move)
    if not is_move and any(change.verdict == Verdict.SUGGESTED for change in applied):
        _reopen(desk, action)
    return applied


def require_few_enough(changes: Sized) -> None:
    if len(changes) > MAX_CHANGES:
        raise Refusal(f"That is over the limit of {MAX_CHANGES:,} spans at once.")


def _to_do(desk: Desk, changes: Sequence[Change]) -> list[Step]:
    """Without those that are done already, as all are in a request that is sent again."""
    elements = {element.key: element for element in desk.member.project.elements.all()}
    shown = {(span.element.key, span.start, span.end): span for span in desk.spans}
    # Any model's suggestion will do, since the live one may have changed while the page was open.
    suggested = Prediction.objects.filter(reading__document=desk.document)
    known = set(suggested.values_list("reading__element__key", "start", "end"))
    keys = {element.id: key for key, element in elements.items()}
    latest: dict[tuple[Any, ...], Decision] = {}
    for one in desk.decisions.select_related("reviewer").prefetch_related("document"):
        if place := place_of_decision(desk.document, one):
            latest[keys[one.element_id], *place[1:]] = one
    words = word_offsets(desk.document.text)

    steps = []
    for change in changes:
        if change.element not in elements:
            raise Refusal(f"This project has no element called “{change.element}”.")
        if not 0 <= change.start < change.end <= len(desk.document.text):
            raise Refusal("That span is not inside the abstract.")
        if _place(change) not in known and _place(change) not in latest:
            change = _on_whole_words(change, words)
        unmarked = ReviewSpan(elements[change.element], change.start, change.end, "")
        steps.append((change, shown.get(_place(change), unmarked)))
    if to_do := [step for step in steps if not _is_done(desk, *step)]:
        for change, span in steps:
            _require_as_seen(desk, change, span, latest.get(_place(change)))
    if any(change.verdict != Verdict.SUGGESTED and _place(change) not in shown for change, _ in to_do):
        _require_room({place for place, span in shown.items() if span.decisions}, to_do)
    return to_do


def _require_room(decided: set[tuple[Any, ...]], steps: Sequence[Step]) -> None:
    """The page draws a span again wherever another begins or ends inside it, so layers cost their square."""
    last = {_place(change): change.verdict for change, _ in steps}
    places = [place for place in decided | last.keys() if last.get(place) != Verdict.SUGGESTED]
    if len(places) > max(MAX_SPANS, len(decided)):
        raise Refusal(f"An abstract can have {MAX_SPANS:,} spans at most.")
    if _layers(places) > max(MAX_LAYERS, _layers(decided)):
        raise Refusal(f"A word can be in {MAX_LAYERS} spans of one element at most. Delete some first.")


def _layers(places: Collection[tuple[Any, ...]]) -> int:
    edges = sorted(edge for key, start, end in places for edge in ((key, start, 1), (key, end, -1)))
    return max(accumulate(step for _, _, step in edges), default=0)


def _write(desk: Desk, action: Action, steps: Sequence[Step], is_move: bool = False) -> list[Change]:
    rows: list[Decision] = []
    for change, span in steps:
        places = {(desk.document.id, change.start, change.end)}
        if change.verdict == Verdict.SUGGESTED:
            # A decision is taken back on the document where it was made.
            places = {(one.document_id, one.start, one.end) for one in span.decisions}
        replaced = rows[-1] if is_move and rows else None
        own = [
            Decision(
                document_id=document_id,
                element=span.element,
                start=start,
                end=end,
                verdict=change.verdict,
                reviewer=desk.member.user,
                assignment=desk.assignment,
                replaces=replaced,
                action=action,
            )
            for document_id, start, end in sorted(places)
        ]
        # A move's second row points at its first, which must have its id by then.
        rows += Decision.objects.bulk_create(own) if is_move else own
    if not is_move:
        Decision.objects.bulk_create(rows, 1000)
    if not desk.assignment:
        note_changes([desk.document.primary])
    return [replace(change, was=span.status) for change, span in steps]


def _place(change: Change) -> tuple[Any, ...]:
    return change.element, change.start, change.end


def _on_whole_words(change: Change, words: Sequence[tuple[int, int]]) -> Change:
    if change.verdict != Verdict.ACCEPTED:
        raise Refusal("No model has suggested that span in this abstract.")
    first = bisect_right(words, change.start, key=itemgetter(1))
    last = bisect_left(words, change.end, key=itemgetter(0)) - 1
    if first > last:
        raise Refusal("A span needs at least one word.")
    return replace(change, start=words[first][0], end=words[last][1])


def _is_done(desk: Desk, change: Change, span: ReviewSpan) -> bool:
    is_mine = change.verdict == Verdict.SUGGESTED or desk.member.user in span.reviewers
    return span.status == change.verdict and is_mine


def _require_as_seen(desk: Desk, change: Change, span: ReviewSpan, last: Decision | None) -> None:
    if change.was in (None, span.status):
        return
    who = "Someone" if not last else "You" if last.reviewer == desk.member.user else last.reviewer.username
    did = last.verdict if last and last.verdict != Verdict.SUGGESTED else "changed"
    raise Refusal(
        f"{who} {did} “{desk.document.text[change.start : change.end][:80]}” in another window, "
        "so this change was not saved. Look again, and repeat it if it still holds."
    )


def add_words(member: Membership, document: Document, element: str, words: str) -> list[Change]:
    """A span at each place where the typed words stand."""
    if not words:
        raise Refusal("Select some words in the abstract, or type them, and then choose their element.")
    pattern = r"\s+".join(map(re.escape, words.split()))
    matches = list(re.finditer(rf"(?<!\w){pattern}(?!\w)", document.text, re.IGNORECASE))
    if not matches:
        raise Refusal(f"“{words}” is not in this abstract. Type whole words, or select them.")
    return apply(member, document, [Change(element, *match.span(), Verdict.ACCEPTED) for match in matches])


@transaction.atomic
def complete(
    member: Membership, document: Document, accepting: Collection[str] = (), leaving: Collection[str] = ()
) -> list[Change]:
    """Each undecided span's key must be in `accepting`, or in `leaving` if the reviewer chose to hide it."""
    if waiting_documents(member.project).filter(id=document.id).exists():
        raise Refusal("This abstract is still waiting for its highlights.")
    desk = take_desk(member, document)
    if desk.assignment and desk.document.is_copy:
        raise Refusal("This is a merged copy. Open the main record, and mark that complete.")
    accepting, leaving = set(accepting), set(leaving)
    undecided = [span for span in desk.spans if span.status == Verdict.SUGGESTED and span.key not in leaving]
    if any(span.key not in accepting for span in undecided):
        raise Refusal("Some of this abstract's spans are undecided. Reload it, and look at them first.")
    if desk.is_complete and not undecided:
        return []
    action = desk.act()
    accepted = [(Change(s.element.key, s.start, s.end, Verdict.ACCEPTED), s) for s in undecided]
    applied = _write(desk, action, accepted)
    if not desk.is_complete:
        desk.remark(Remark.Kind.COMPLETED, action)
    if desk.assignment:
        restate(desk.assignment.review)
    else:
        record_completion(desk.document, member.user, action)
    return applied


@transaction.atomic
def reopen(member: Membership, document: Document) -> None:
    desk = take_desk(member, document)
    if desk.is_complete or (not desk.assignment and desk.document.completions.all()):
        _reopen(desk, desk.act())


def _reopen(desk: Desk, action: Action) -> None:
    """The record, whichever of its documents the person is looking at."""
    primary = desk.document.primary
    if desk.assignment:
        if desk.is_complete:
            desk.remark(Remark.Kind.REOPENED, action, document=primary)
            restate(desk.assignment.review)
    elif (completions := Completion.objects.filter(document__in=[desk.document, primary])).exists():
        completions.withdraw(action)
        desk.remark(Remark.Kind.REOPENED, action)
        note_changes([primary])


@transaction.atomic
def undo(member: Membership, document: Document, action_id: int | None = None) -> None:
    """The person's last action on this record, or the one named. One that is undone already stays so."""
    desk = take_desk(member, document)
    if not (action := desk.actions.to_undo(action_id, "abstract")):
        return
    _require_untouched(desk, action)
    touched = Decision.objects.filter(action=action).values("document")
    note_changes(Document.objects.filter(Q(id__in=touched) | Q(id=document.id)).with_copies().listed())
    action.undo()
    if desk.assignment:
        restate(desk.assignment.review)


def _require_untouched(desk: Desk, action: Action) -> None:
    """Undoing must not change what anyone has decided or confirmed since."""
    decisions, remarks = Decision.objects.filter(action=action), Remark.objects.filter(action=action)
    if decisions.exclude(assignment=desk.assignment).exists() or remarks.exclude(assignment=desk.assignment):
        raise Refusal("That can no longer be undone: a dual review of this abstract has begun or ended.")
    own = {place_of_decision(desk.document, one) or one.id for one in decisions.prefetch_related("document")}
    for later in desk.decisions.since(action).prefetch_related("document"):
        if place_of_decision(desk.document, later) in own:
            raise Refusal(f"That can no longer be undone: {later.reviewer} has changed the same span.")
    record = {"document__in": desk.document.group}
    steps = Remark.objects.filter(~Q(kind=Remark.Kind.NOTE), assignment=desk.assignment, **record)
    if step := steps.since(action).first():
        raise Refusal(f"That can no longer be undone: {step.reviewer} has {step.get_kind_display()}.")
    if not desk.assignment and Completion.objects.filter(**record).since(action).exists():
        raise Refusal("That can no longer be undone: the abstract has been marked complete.")
