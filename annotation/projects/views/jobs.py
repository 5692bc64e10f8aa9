from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from reviewapp.jobs import presence, services
from reviewapp.pages import back, page_of


@project_view(Role.ADMIN)
def index(request: HttpRequest, member: Membership) -> HttpResponse:
    page = page_of(request, member.project.jobs.all())
    context = {
        "page": page,
        "live": any(job.is_active for job in page),
        "workers": presence.workers(),
        "unserved": presence.unserved_queues(),
    }
    return render(request, "projects/jobs.html", context)


@require_POST
@project_view(Role.ADMIN)
def cancel(request: HttpRequest, member: Membership, job_id: int) -> HttpResponse:
    services.cancel(get_object_or_404(member.project.jobs, id=job_id))
    return back(request)
