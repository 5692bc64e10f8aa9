"""Notes on a record, and who changed what in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet, prefetch_related_objects

from annotation.documents.corpus.models import Document
from annotation.pico.review.models import Decision, Prediction, Remark, SpanVerdict
from annotation.pico.review.workspace import Workspace, lock_records, visible_to, workspace_of
from annotation.projects.models import Membership
from reviewapp.errors import Refusal

MAX_NOTE_CHARS = 5_000


@dataclass(frozen=True)
class Event:
    """A line of a record's history."""

    at: datetime
    reviewer: str
    did: str
    blind: bool


def notes_of(workspace: Workspace) -> QuerySet[Remark]:
    return _remarks(workspace).filter(kind=Remark.Kind.NOTE)


def _remarks(workspace: Workspace) -> QuerySet[Remark]:
    remarks = Remark.objects.filter(visible_to(workspace.member.user), document__in=workspace.document.group)
    return remarks.select_related("reviewer")


@transaction.atomic
def add_note(member: Membership, document: Document, text: str) -> Remark:
    if not 0 < len(text := text.strip()) <= MAX_NOTE_CHARS:
        raise Refusal(f"A note needs some words, and at most {MAX_NOTE_CHARS:,} characters.")
    lock_records(Document.objects.filter(id=document.id))
    workspace = workspace_of(member, document)
    last = notes_of(workspace).filter(reviewer=member.user).last()
    # The same note again is a request that was sent twice.
    return last if last and last.text == text else workspace.remark(Remark.Kind.NOTE, text=text)


def delete_note(member: Membership, document: Document, note_id: int) -> None:
    notes = notes_of(workspace_of(member, document)).filter(id=note_id)
    if notes.exclude(reviewer=member.user).exists():
        raise Refusal("Only its writer can delete a note.")
    notes.delete()


def history_of(workspace: Workspace) -> list[Event]:
    """Every decision and remark that this reviewer may see, in words, the newest first."""
    done: list[tuple[Decision | Remark, str]] = [
        *_described(workspace),
        *((remark, _worded(remark)) for remark in _remarks(workspace)),
    ]
    events = [Event(row.created_at, row.reviewer.username, did, bool(row.assignment_id)) for row, did in done]
    return sorted(events, key=lambda event: event.at)[::-1]


def _worded(remark: Remark) -> str:
    is_for_one = remark.kind == Remark.Kind.COMPLETED and remark.text
    return remark.get_kind_display() + (f" for {remark.text}" if is_for_one else "")


def _described(workspace: Workspace) -> Iterator[tuple[Decision, str]]:
    record = workspace.document.group
    visible = Decision.objects.filter(visible_to(workspace.member.user), document__in=record)
    decisions = visible.select_related("element", "reviewer").in_bulk()
    # A join would fetch the whole text again for each.
    for decision in decisions.values():
        if decision.document_id == workspace.document.id:
            decision.document = workspace.document
    prefetch_related_objects(list(decisions.values()), "document")
    replaced = {decision.replaces_id for decision in decisions.values()}
    predictions = Prediction.objects.filter(reading__document__in=record)
    suggested = set(predictions.values_list("reading__document", "reading__element", "start", "end"))
    for decision in decisions.values():
        if decision.id in replaced:
            continue
        words, element = _quoted(decision), decision.element.name
        old = decisions.get(decision.replaces_id)
        if old and old.element != decision.element:
            yield decision, f"changed {words} from {old.element.name} to {element}"
        elif old:
            yield decision, f"resized {_quoted(old)} to {words}"
        else:
            is_models = (decision.document_id, decision.element_id, decision.start, decision.end) in suggested
            yield decision, f"{_verb(decision.verdict, is_models)} {words} as {element}"


def _quoted(decision: Decision) -> str:
    return f"“{decision.document.text[decision.start : decision.end]}”"


def _verb(verdict: str, is_models: bool) -> str:
    if verdict == SpanVerdict.SUGGESTED:
        return "took back the decision on" if is_models else "deleted"
    return "added" if verdict == SpanVerdict.ACCEPTED and not is_models else verdict
