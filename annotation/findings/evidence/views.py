from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render

from annotation.findings.evidence import docbins, files, table
from annotation.findings.evidence.forms import TableFilter
from annotation.findings.evidence.training_data import count_unread
from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from reviewapp.pages import cleaned, page_of


@project_view(Role.REVIEWER)
def evidence(request: HttpRequest, member: Membership) -> HttpResponse:
    project, filters = member.project, cleaned(TableFilter(request.GET))
    page = page_of(request, table.row_keys(project, filters["search"]))
    context = {
        "page": page,
        "rows": table.load_rows(project, list(page), filters["people_only"]),
        "filters": filters,
        "max_search": table.MAX_SEARCH_CHARS,
    }
    return render(request, "findings/evidence/table.html", context)


@project_view(Role.REVIEWER)
def exports(request: HttpRequest, member: Membership) -> HttpResponse:
    project = member.project
    if request.method == "POST":
        docbins.start_building(project)
        return redirect("exports", project.id)
    job = docbins.builds(project).first()
    built, extension = docbins.stored(project) or (None, "")
    context = {
        "has_records": project.documents.exists(),
        "unread": count_unread(project),
        "job": job,
        "live": bool(job and job.is_active),
        "built": built,
        "extension": extension,
    }
    return render(request, "findings/evidence/exports.html", context)


@project_view(Role.REVIEWER)
def export(request: HttpRequest, member: Membership, content: str, extension: str) -> StreamingHttpResponse:
    return files.export(member.project, content, extension, **cleaned(TableFilter(request.GET)))
