from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotation.management.audit.models import entries
from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from reviewapp.accounts.views import site_view
from reviewapp.pages import page_of


@project_view(Role.ADMIN)
def of_project(request: HttpRequest, member: Membership) -> HttpResponse:
    page = page_of(request, entries().filter(project=member.project))
    return render(request, "management/audit/project.html", {"page": page})


@site_view
def of_site(request: HttpRequest) -> HttpResponse:
    return render(request, "management/audit/site.html", {"page": page_of(request, entries())})
