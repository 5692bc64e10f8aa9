"""One record at a time: from the queue, the inbox, the conflicts or the list."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.documents.corpus.models import Document
from annotation.pico.review import highlighting
from annotation.pico.review.markup import marked_text
from annotation.pico.review.spans import documents_with_spans
from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from annotation.reviews.screening import opinions, queue
from annotation.reviews.screening.forms import TakeBackForm, UndoForm, VerdictForm
from annotation.reviews.screening.matching import matches_of
from annotation.reviews.screening.models import Opinion, Review, Stage, Standing
from annotation.reviews.screening.opinions import Kind
from annotation.reviews.screening.progress import counts_of
from annotation.reviews.screening.records import record_of, standing_spans
from annotation.reviews.screening.relearning import latest_embedding_job
from reviewapp.pages import cleaned, wants_fragment

UNDONE_IN = {
    "queue": [Kind.VERDICT],
    "inbox": [Kind.VERDICT],
    "conflicts": [Kind.RULING],
    "list": [Kind.VERDICT, Kind.RULING],
}


@project_view(Role.REVIEWER)
def decide(
    request: HttpRequest, member: Membership, review_id: int, source: str, document_id: int | None = None
) -> HttpResponse:
    review = get_object_or_404(member.project.reviews, id=review_id)
    if request.method == "POST":
        document_id = _act(request, member, review, source) or document_id
        if not wants_fragment(request):
            return redirect(request.path)
    ranking, counts = queue.ranking_of(review), counts_of(review)
    if document_id is None:
        document_id = _next_id(review, member, source)
    document = (
        get_object_or_404(documents_with_spans(member.project), id=document_id) if document_id else None
    )
    if document and document.is_copy:
        return redirect("screen-record", member.project_id, review.id, document.primary_id)
    halves = queue.awaiting(review, member.user).filter(standing=Standing.HALF)
    actions = opinions.actions_of(
        review, member.user, UNDONE_IN[source], document if source == "list" else None
    )
    last = actions.select_related("document").last()
    context = {
        "review": review,
        "source": source,
        "ranking": ranking,
        "is_unranked": source == "queue" and ranking.is_awaited,
        "embedding": None if ranking.uses_embeddings else latest_embedding_job(member.project),
        "counts": counts,
        "left": counts[Standing.OPEN] + halves.count(),
        "action": last,
        "last": last and Opinion.objects.filter(action=last).first(),
        **(_record(review, member, document) if document else {}),
    }
    return render(request, "reviews/screening/decide.html", context)


def _act(request: HttpRequest, member: Membership, review: Review, source: str) -> int | None:
    """Returns the document that an undo brings back."""
    documents = member.project.documents
    if "undo" in request.POST:
        asked = cleaned(UndoForm(request.POST))
        document = get_object_or_404(documents, id=asked["undo"])
        opinions.undo(review, document, member.user, UNDONE_IN[source], asked["action"])
        return document.primary_id
    if "take_back" in request.POST:
        document = get_object_or_404(documents, id=cleaned(TakeBackForm(request.POST))["take_back"])
        opinions.take_back(review, document, member.user)
        return document.primary_id
    given = cleaned(VerdictForm(request.POST))
    document, was = get_object_or_404(documents, id=given.pop("document")), given.pop("was")
    if was:
        opinions.rule(review, document, member.user, was=was, **given)
    else:
        opinions.screen(review, document, member.user, **given)
    return None


def _next_id(review: Review, member: Membership, source: str) -> int | None:
    if source == "queue":
        document = queue.next_document(review, member.user)
        return document.id if document else None
    waiting = queue.inbox_of(review, member.user) if source == "inbox" else queue.conflicts_of(review)
    return waiting.values_list("document", flat=True).first()


def _record(review: Review, member: Membership, document: Document) -> dict[str, Any]:
    spans = standing_spans(document)
    record = record_of(review, document)
    said = record.visible_to(member.user)
    own = [one for one in said if one.screener_id == member.user_id]
    is_conflict = record.candidate.standing == Standing.CONFLICT
    return {
        "document": document,
        **marked_text(document, spans),
        "waits": highlighting.request_highlights(document),
        "matches": matches_of(review, document, spans),
        "candidate": record.candidate,
        "opinions": said,
        "may_rule": any(one.is_ruling or one not in own for one in said),
        "counted": record.counted(Stage.SCREENING),
        # Someone who comes back to their own verdict means to change that.
        "is_ruling": any(one.is_ruling for one in own) or (is_conflict and not own),
        "may_take_back": own
        and (any(one.is_ruling for one in own) or not any(one.is_ruling for one in said)),
    }
