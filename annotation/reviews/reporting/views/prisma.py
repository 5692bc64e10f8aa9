from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render

from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from annotation.reviews.reporting.boxes import steps_of
from annotation.reviews.reporting.drawing import NARROW, WIDE, draw, svg_file
from annotation.reviews.reporting.flow import flow_of
from reviewapp.jobs.models import ACTIVE


@project_view(Role.REVIEWER)
def page(request: HttpRequest, member: Membership, review_id: int) -> HttpResponse:
    review = get_object_or_404(member.project.reviews, id=review_id)
    flow = flow_of(review)
    steps = steps_of(flow)
    context = {
        "review": review,
        "flow": flow,
        "steps": steps,
        "wide": draw(review, steps, WIDE),
        "narrow": draw(review, steps, NARROW),
        "is_importing": member.project.imports.filter(job__status__in=ACTIVE).exists(),
    }
    return render(request, "reviews/reporting/prisma.html", context)


@project_view(Role.REVIEWER)
def svg(request: HttpRequest, member: Membership, review_id: int) -> HttpResponseBase:
    return svg_file(get_object_or_404(member.project.reviews, id=review_id))
