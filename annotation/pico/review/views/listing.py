from typing import Any

from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_POST

from annotation.documents.corpus.models import Document, in_record
from annotation.documents.corpus.services import count_listed
from annotation.pico.review import exports, highlighting
from annotation.pico.review.assignments import unfinished
from annotation.pico.review.forms import DocumentFilter
from annotation.pico.review.listing import Status, has_notes, listed
from annotation.pico.review.models import Assignment, DualReview, SpanVerdict
from annotation.pico.review.spans import is_complete, spans_of, summarised
from annotation.projects import services
from annotation.projects.access import project_view
from annotation.projects.models import Element, Membership, Role
from annotation.projects.services import active_job
from reviewapp.pages import back, cleaned, page_of

DUAL_STATUSES = (Status.MINE, Status.DIFFERENT)


@project_view(Role.REVIEWER)
def index(request: HttpRequest, member: Membership) -> HttpResponse:
    project, filters = member.project, cleaned(DocumentFilter(request.GET))
    # The ids come first, so that a late page skips an index's entries, and not whole abstracts.
    ids = listed(member, **filters).values_list("id", flat=True)
    page = page_of(request, ids, count=None if any(filters.values()) else count_listed(project))
    shown = list(page)
    documents = listed(member).filter(id__in=shown)
    elements = list(project.elements.all())
    waiting, mine = highlighting.waiting_documents(project), unfinished(project, member.user)
    waiting_here = set(waiting.filter(id__in=shown).values_list("id", flat=True))
    unsettled = DualReview.objects.filter(settled_at=None)
    own_side = Assignment.objects.filter(
        review=OuterRef("id"), reviewer=member.user, finished_at=None, handed_over=False
    )
    states = {
        "has_notes": has_notes(member),
        "is_mine": in_record(unsettled.filter(Exists(own_side))),
        "is_dual": in_record(unsettled),
        "is_compared": in_record(unsettled.filter(tallies__isnull=False)),
    }
    # As a join, SQLite would try every document of the project.
    is_dual = DualReview.objects.filter(Exists(project.documents.filter(id=OuterRef("document")))).exists()
    job = active_job(project, highlighting.HIGHLIGHTING)
    context = {
        "page": page,
        "rows": [
            _row(document, elements) | {"waits": document.id in waiting_here}
            for document in documents.annotate(**states)
        ],
        "filters": filters,
        "statuses": [status for status in Status if is_dual or status not in DUAL_STATUSES],
        "left_for_me": mine.count(),
        "sources": project.imports.filter(added__gt=0),
        "has_model": bool(highlighting.wanted_readings(project)),
        "job": job,
        "live": bool(job),
        "paused": not job and highlighting.has_left_some(project),
    }
    return render(request, "pico/review/index.html", context)


def _row(document: Document, elements: list[Element]) -> dict[str, Any]:
    spans = summarised(spans_of(document))
    best = [
        max(kept, key=lambda span: (span.status == SpanVerdict.ACCEPTED, span.score or 0))
        for element in elements
        if (
            kept := [
                span for span in spans if span.element == element and span.status != SpanVerdict.REJECTED
            ]
        )
    ]
    return {
        "document": document,
        "best": best,
        "complete": is_complete(document),
        "decided": sum(span.status != SpanVerdict.SUGGESTED for span in spans),
        "total": len(spans),
    }


@require_POST
@project_view(Role.ADMIN)
def resume(request: HttpRequest, member: Membership) -> HttpResponse:
    highlighting.start_highlighting(member.project)
    return back(request)


@require_POST
@project_view(Role.ADMIN)
def sensitivity(request: HttpRequest, member: Membership) -> HttpResponse:
    services.set_sensitive(member.project, request.POST.get("sensitive") == "yes")
    return back(request)


@project_view(Role.REVIEWER)
def export(request: HttpRequest, member: Membership, extension: str) -> HttpResponseBase:
    return exports.export(member.project, extension)
