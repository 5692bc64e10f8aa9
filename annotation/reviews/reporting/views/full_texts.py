"""One report at a time, above the list that it comes from."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import urlencode

from annotation.pico.review.markup import marked_text
from annotation.pico.review.spans import documents_with_spans
from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from annotation.reviews.reporting import full_texts
from annotation.reviews.reporting.forms import FullTextFilter, FullTextForm
from annotation.reviews.reporting.full_texts import AWAITING, STATES, sought
from annotation.reviews.screening import opinions
from annotation.reviews.screening.forms import UndoForm
from annotation.reviews.screening.models import Opinion, Review, Stage
from annotation.reviews.screening.opinions import Kind
from annotation.reviews.screening.records import record_of, standing_spans
from reviewapp.errors import Refusal
from reviewapp.pages import cleaned, page_of


@project_view(Role.REVIEWER)
def decide(request: HttpRequest, member: Membership, review_id: int) -> HttpResponse:
    review = get_object_or_404(member.project.reviews, id=review_id)
    asked = cleaned(FullTextFilter(request.GET))
    asked["state"] = asked["state"] or AWAITING
    problem = ""
    if request.method == "POST":
        is_undo = "undo" in request.POST
        given = cleaned((UndoForm if is_undo else FullTextForm)(request.POST))
        document = get_object_or_404(
            member.project.documents, id=given.pop("undo" if is_undo else "document")
        )
        try:
            if is_undo:
                opinions.undo(review, document, member.user, [Kind.FULL_TEXT], given["action"])
            else:
                given["decision"] = given.pop("verdict")
                full_texts.decide(review, document, member.user, **given)
        except Refusal as refusal:
            # The report is shown as it is now, so that the next choice is an informed one.
            problem, asked["document"] = str(refusal), document.primary_id
        else:
            place = {"document" if is_undo or given["decision"] == AWAITING else "after": document.primary_id}
            return redirect(f"{request.path}?{urlencode({'state': asked['state'], **place})}")
    action = opinions.actions_of(review, member.user, [Kind.FULL_TEXT]).select_related("document").last()
    context = {
        "review": review,
        "problem": problem,
        "action": action,
        "last": action and Opinion.objects.filter(action=action).first(),
        **asked,
        **_shown(request, review, **asked),
    }
    return render(request, "reviews/reporting/full_text.html", context)


def _shown(
    request: HttpRequest, review: Review, state: str, search: str, document: int | None, after: int | None
) -> dict[str, Any]:
    """`after` is the report that was just decided."""
    listed, passed = sought(review, state, search), sought(review).select_related("document")
    current = passed.filter(document_id=document).first() if document else None
    current = current or listed.filter(document__gt=after or 0).first() or listed.first()
    counts = full_texts.count_by_state(review)
    shown = {
        "states": [(name, label, counts[name]) for name, label in STATES.items()],
        "has_passed": any(counts.values()),
        "page": page_of(request, listed.select_related("document")),
        "candidate": current,
        "document": None,
    }
    if not current:
        return shown
    report = documents_with_spans(review.project).get(id=current.document_id)
    ids = listed.values_list("document", flat=True)
    return shown | {
        "document": report,
        "opinions": record_of(review, report).counted(Stage.FULL_TEXT),
        **marked_text(report, standing_spans(report)),
        "previous": ids.filter(document__lt=report.id).last(),
        "following": ids.filter(document__gt=report.id).first(),
    }
