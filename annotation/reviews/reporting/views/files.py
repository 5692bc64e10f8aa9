from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from annotation.reviews.reporting import exports, files
from annotation.reviews.reporting.forms import DecisionFileForm, ExportForm, RowFilter
from annotation.reviews.reporting.models import DecisionFile, Outcome
from reviewapp.pages import cleaned, form_for, page_of, refusals_in


@project_view(Role.REVIEWER)
def index(request: HttpRequest, member: Membership, review_id: int) -> HttpResponse:
    if request.method == "POST" and not member.is_admin:
        raise PermissionDenied("Only an admin can import decisions.")
    review = get_object_or_404(member.project.reviews, id=review_id)
    form = form_for(request, DecisionFileForm, initial=request.GET.dict())
    if form.is_valid():
        with refusals_in(form):
            source = files.start_importing(review, member.user, **form.cleaned_data)
            return redirect("decision-file", member.project_id, review.id, source.id)
    page = page_of(request, review.decision_files.select_related("job", "created_by"))
    context = {
        "review": review,
        "form": form,
        "selections": exports.SELECTIONS,
        "page": page,
        "live": any(source.job.is_active for source in page),
    }
    return render(request, "reviews/reporting/files.html", context)


@project_view(Role.REVIEWER)
def export(request: HttpRequest, member: Membership, review_id: int, extension: str) -> HttpResponseBase:
    review = get_object_or_404(member.project.reviews, id=review_id)
    return exports.export(review, extension, **cleaned(ExportForm(request.GET)))


def _file(member: Membership, review_id: int, file_id: int) -> DecisionFile:
    review = get_object_or_404(member.project.reviews, id=review_id)
    return get_object_or_404(review.decision_files.select_related("job"), id=file_id)


@project_view(Role.ADMIN)
def report(request: HttpRequest, member: Membership, review_id: int, file_id: int) -> HttpResponse:
    source = _file(member, review_id, file_id)
    counts, outcome = source.counts, cleaned(RowFilter(request.GET))["outcome"]
    context = {
        "review": source.review,
        "source": source,
        "counts": counts,
        "read": sum(counts.values()),
        "outcomes": [(name, label, counts[name]) for name, label in Outcome.choices],
        "outcome": outcome,
        "page": page_of(request, source.rows.filter(outcome=outcome) if outcome else source.rows.all()),
        "live": source.job.is_active,
    }
    return render(request, "reviews/reporting/report.html", context)


@require_POST
@project_view(Role.ADMIN)
def undo(request: HttpRequest, member: Membership, review_id: int, file_id: int) -> HttpResponse:
    if kept := files.undo(_file(member, review_id, file_id)):
        messages.warning(
            request, f"The file's verdict stays where people have decided since: {kept:,} in all."
        )
    return redirect("decision-file", member.project_id, review_id, file_id)
