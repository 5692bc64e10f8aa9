from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from annotation.reviews.screening import progress, reviews
from annotation.reviews.screening.forms import RecordFilter, ReviewForm
from annotation.reviews.screening.models import SETTLED, Standing
from annotation.reviews.screening.queue import inbox_of, ranking_of
from annotation.reviews.screening.recall_plot import recall_line
from annotation.reviews.screening.records import records_of
from inference.spans.settings import RECALL_TARGET_PERCENT, STOP_BELOW
from reviewapp.pages import cleaned, form_for, page_of, refusals_in


@project_view(Role.REVIEWER)
def index(request: HttpRequest, member: Membership) -> HttpResponse:
    page = page_of(request, member.project.reviews.all())
    rows = [
        {
            "review": review,
            "counts": counts,
            "settled": sum(counts[standing] for standing in SETTLED),
            "records": sum(counts.values()),
            "inbox": inbox_of(review, member.user).count(),
        }
        for review in page
        for counts in [progress.counts_of(review)]
    ]
    return render(request, "reviews/screening/index.html", {"page": page, "rows": rows})


@project_view(Role.ADMIN)
def settings(request: HttpRequest, member: Membership, review_id: int | None = None) -> HttpResponse:
    own = member.project.reviews
    review = None if review_id is None else get_object_or_404(own, id=review_id)
    # A copy, since validation writes to the form's instance.
    form = form_for(request, ReviewForm, instance=review and own.get(id=review.id))
    if form.is_valid():
        with refusals_in(form):
            if review:
                reviews.change_review(review, **form.cleaned_data)
                messages.success(request, f"Saved {review}.")
            else:
                review = reviews.create_review(member.project, **form.cleaned_data)
            return redirect("screen", member.project_id, review.id)
    return render(request, "reviews/screening/settings.html", {"form": form, "review": review})


@require_POST
@project_view(Role.ADMIN)
def delete(request: HttpRequest, member: Membership, review_id: int) -> HttpResponse:
    reviews.delete_review(get_object_or_404(member.project.reviews, id=review_id))
    return redirect("reviews", member.project_id)


@project_view(Role.REVIEWER)
def records(request: HttpRequest, member: Membership, review_id: int) -> HttpResponse:
    review = get_object_or_404(member.project.reviews, id=review_id)
    filters, counts = cleaned(RecordFilter(request.GET)), progress.counts_of(review)
    context = {
        "review": review,
        "filters": filters,
        "standings": [(one, counts[one]) for one in Standing if counts[one] or one == filters["standing"]],
        "page": page_of(request, records_of(member, review, **filters)),
    }
    return render(request, "reviews/screening/records.html", context)


@project_view(Role.REVIEWER)
def standing(request: HttpRequest, member: Membership, review_id: int) -> HttpResponse:
    review = get_object_or_404(member.project.reviews, id=review_id)
    counts, relevant = progress.counts_of(review), progress.relevance_in_order(review)
    ranking, records = ranking_of(review), sum(counts.values())
    context = {
        "review": review,
        "counts": [(one.label, counts[one], one.value) for one in Standing if counts[one] or one in SETTLED],
        "records": records,
        "left": counts[Standing.OPEN] + counts[Standing.HALF],
        "screened": len(relevant),
        "found": sum(relevant),
        "line": relevant and recall_line(relevant, records),
        "ranking": ranking,
        "target": RECALL_TARGET_PERCENT,
        "stop_below": STOP_BELOW,
        "shares": progress.shares_of(review, counts),
        "agreements": progress.agreements_of(review),
        "live": ranking.is_relearning,
    }
    return render(request, "reviews/screening/progress.html", context)
