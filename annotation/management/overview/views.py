from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotation.management.overview.progress import standing_of
from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from reviewapp.jobs.models import ACTIVE, Status


@project_view(Role.WORKER)
def overview(request: HttpRequest, member: Membership) -> HttpResponse:
    if not member.is_admin:
        return redirect("review" if member.can_review else "label", member.project_id)
    jobs = member.project.jobs
    active = list(jobs.filter(status__in=ACTIVE).order_by("id"))
    latest, standing = jobs.first(), standing_of(member.project)
    context = {
        "jobs": [latest, *active] if latest and latest.status == Status.FAILED else active,
        "working": bool(active),
        "live": bool(active) or standing.is_behind,
        "standing": standing,
    }
    return render(request, "management/overview/overview.html", context)
