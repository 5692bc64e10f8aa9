"""What people do to a record in a review: giving a verdict or a ruling, taking one back, and undoing."""

from collections.abc import Collection
from enum import StrEnum

from django.db import transaction
from django.db.models import Q
from django.utils.text import Truncator

from annotation.documents.corpus.models import Document
from annotation.documents.undo.models import Action
from annotation.reviews.screening.models import PASSED, UNFINISHED, Opinion, Review, Stage, Verdict
from annotation.reviews.screening.queue import mark_stale
from annotation.reviews.screening.standings import ScreenedRecord, load_records, save_records
from reviewapp.accounts.models import User
from reviewapp.errors import Refusal


class ActionKind(StrEnum):
    """What an undoable action did. Each kind has its own page, so a person has a last action of each."""

    VERDICT = "verdict"
    RULING = "ruling"
    FULL_TEXT = "full-text"

    def place(self, review: Review) -> str:
        return f"{self} {review.id}"


@transaction.atomic
def screen(review: Review, document: Document, screener: User, verdict: str, reason: str = "") -> None:
    """Gives a person's verdict on a record, in place of any earlier one of theirs."""
    record = lock_record(review, document)
    held, _ = review.holds.filter(screener=screener, document__in=document.group).delete()
    is_blind = all(one.screener_id == screener.id for one in record.visible_to(screener))
    _give(record, screener, ActionKind.VERDICT, verdict, reason, was_ranked=bool(held), was_blind=is_blind)


@transaction.atomic
def rule(
    review: Review, document: Document, judge: User, verdict: str, reason: str = "", was: str = ""
) -> None:
    """Settles a conflict, or overrules the screeners.

    `was` is the standing that the judge saw. If it has changed since, nothing is saved.
    """
    record = lock_record(review, document)
    if was and record.candidate.standing not in (was, verdict):
        now = record.candidate.get_standing_display().lower()
        raise Refusal(f"Someone changed this record to “{now}” meanwhile. Reload the page, and look again.")
    if record.candidate.standing in UNFINISHED:
        raise Refusal("A ruling comes after screening, and this record still awaits a screener.")
    _give(record, judge, ActionKind.RULING, verdict, reason)


@transaction.atomic
def take_back(review: Review, document: Document, person: User) -> None:
    """Withdraws a person's ruling, or else their verdict. One that was imported for them goes last."""
    record = lock_record(review, document)
    own = _own_opinions(record.opinions, person, True) or _own_opinions(record.opinions, person, False)
    if not own:
        return
    if not own[0].is_ruling and any(one.is_ruling for one in record.current()):
        raise Refusal("Someone has ruled on this record since, so your verdict stays in its history.")
    own = [one for one in own if not one.imported_from] or own
    action = start_action(record, person, ActionKind.RULING if own[0].is_ruling else ActionKind.VERDICT)
    Opinion.objects.filter(id__in=[one.id for one in own]).withdraw(action)
    after = _update_after_withdrawing(review, person, own)[document.id].candidate
    if record.candidate.standing in PASSED and after.standing not in PASSED and after.full_text:
        raise Refusal("Its full text has been decided on, so take that decision back first.")


@transaction.atomic
def undo(
    review: Review,
    document: Document,
    person: User,
    kinds: Collection[ActionKind] = tuple(ActionKind),
    action_id: int | None = None,
) -> None:
    """Undoes the person's last action on this record, or the one named, unless that is undone already."""
    record = lock_record(review, document)
    actions = Action.objects.of(person, [kind.place(review) for kind in kinds], document)
    if not (action := actions.to_undo(action_id, "record")):
        return
    _refuse_if_built_on(record, action)
    touched = list(Opinion.ever.filter(Q(action=action) | Q(withdrawn_by=action)))
    action.undo()
    _update_after_withdrawing(review, person, touched)


def last_action(
    review: Review, person: User, kinds: Collection[ActionKind], document: Document | None = None
) -> tuple[Action | None, Opinion | None]:
    """What a page offers to undo, and the opinion that it added, if any."""
    actions = Action.objects.of(person, [kind.place(review) for kind in kinds], document)
    action = actions.select_related("document").last()
    return action, Opinion.objects.filter(action=action).first() if action else None


def lock_record(review: Review, document: Document) -> ScreenedRecord:
    """Takes the review's lock, and loads the record under it."""
    review.lock()
    review.refresh_from_db(fields=["is_dual"])
    if not (record := load_records(review, [document.id]).get(document.id)):
        raise Refusal("This record is gone, since its import was undone.")
    return record


def start_action(record: ScreenedRecord, person: User, kind: ActionKind) -> Action:
    """Makes the action by which a change to this record can be undone."""
    place, document_id = kind.place(record.review), record.candidate.document_id
    return Action.objects.create(person=person, place=place, document_id=document_id)


def _give(
    record: ScreenedRecord, person: User, kind: ActionKind, verdict: str, reason: str, **fields: bool
) -> None:
    reason, is_ruling = reason if verdict == Verdict.EXCLUDE else "", kind == ActionKind.RULING
    # A request that is sent again finds its own work done.
    before = record.counted(Stage.SCREENING) if is_ruling else _own_opinions(record.current(), person, False)
    stored = [(one.screener_id, one.is_ruling, one.verdict, one.reason, one.imported_from) for one in before]
    if stored == [(person.id, is_ruling, verdict, reason, "")]:
        return
    action = start_action(record, person, kind)
    record.add(
        Opinion(screener=person, verdict=verdict, reason=reason, is_ruling=is_ruling, action=action, **fields)
    )
    save_records([record])
    mark_stale(record.review)


def _own_opinions(opinions: Collection[Opinion], person: User, is_ruling: bool) -> list[Opinion]:
    own = (person.id, Stage.SCREENING, is_ruling)
    return [one for one in opinions if (one.screener_id, one.stage, one.is_ruling) == own]


def _refuse_if_built_on(record: ScreenedRecord, action: Action) -> None:
    """A ruling or a full-text decision builds on what came before. Another screener's verdict does not."""
    later = Opinion.objects.filter(id__in=[one.id for one in record.opinions]).since(action)
    is_screening = action.place != ActionKind.FULL_TEXT.place(record.review)
    is_verdict = action.place == ActionKind.VERDICT.place(record.review)
    if later.filter(stage=Stage.FULL_TEXT).exists():
        cause = "its full text has been decided on since"
    elif is_screening and (ruling := later.filter(is_ruling=True).first()):
        cause = f"{ruling.name} has ruled on it since"
    elif is_verdict and later.filter(screener=action.person).exists():
        cause = "you have changed your verdict since"
    else:
        return
    # Another record may be on the page by now.
    heading = Truncator(action.document.heading).chars(80)
    raise Refusal(
        f"Your decision on “{heading}” can no longer be undone: {cause}. To change another, open its record."
    )


def _update_after_withdrawing(
    review: Review, person: User, opinions: Collection[Opinion]
) -> dict[int, ScreenedRecord]:
    """Stores the records' new standings. One that came up in the queue goes back on the person's page."""
    records = load_records(review, [one.candidate.document_id for one in opinions])
    save_records(records.values())
    for opinion in opinions:
        if opinion.was_ranked:
            document_id = records[opinion.candidate.document_id].candidate.document_id
            review.holds.update_or_create(screener=person, defaults={"document_id": document_id})
    mark_stale(review)
    return records
