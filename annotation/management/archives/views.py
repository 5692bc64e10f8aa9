from django import forms
from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from annotation.management.archives import contributors, element_files, services
from annotation.management.archives.archive_zip import MAX_UPLOAD_BYTES
from annotation.management.archives.models import Restoration
from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from annotation.projects.services import require_site_admin
from reviewapp.accounts.views import signed_in
from reviewapp.errors import Refusal
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import Status
from reviewapp.pages import cleaned, form_for, page_of, refusals_in


class RestoreForm(forms.ModelForm):
    file = forms.FileField(
        label="Archive", help_text="The zip from a project's Archive page, on any installation."
    )
    field_order = ["file"]

    class Meta:
        model = Restoration
        fields = ["name", "keep_members"]


class HeirForm(forms.Form):
    username = forms.CharField(max_length=150)


@project_view(Role.ADMIN)
def index(request: HttpRequest, member: Membership) -> HttpResponse:
    """Makes and offers the project's archive, and lists the people that a restored one named."""
    if request.method == "POST":
        services.start_archive(member.project)
        return redirect("archive", member.project_id)
    archives = member.project.archives.select_related("job")
    latest, ready = archives.first(), archives.filter(job__status=Status.DONE).first()
    absent = list(contributors.absent_from(member.project))
    heirs = list(contributors.possible_heirs(member).values_list("username", flat=True)) if absent else []
    stand_ins = set(contributors.stand_ins_of(member.project_id))
    context = {
        "latest": latest,
        "ready": ready,
        "would_unblind": ready and services.would_unblind(ready, member.user),
        "max_upload_bytes": MAX_UPLOAD_BYTES,
        "live": latest and latest.job.is_active,
        "absent": [(one, one.user in stand_ins, contributors.own_name(one.user.username)) for one in absent],
        "heirs": heirs,
        "keeps_members": absent and contributors.keeps_members(member.project),
    }
    return render(request, "management/archives/index.html", context)


@project_view(Role.ADMIN)
def download(request: HttpRequest, member: Membership, archive_id: int) -> FileResponse:
    archive = get_object_or_404(member.project.archives, id=archive_id)
    return services.download(archive, member.user, unblind=request.GET.get("unblind") == "true")


@require_POST
@project_view(Role.ADMIN)
def delete(request: HttpRequest, member: Membership, archive_id: int) -> HttpResponse:
    services.drop(get_object_or_404(member.project.archives, id=archive_id))
    messages.success(request, "The archive is deleted.")
    return redirect("archive", member.project_id)


@require_POST
@project_view(Role.ADMIN)
def hand_over(request: HttpRequest, member: Membership, contributor_id: int) -> HttpResponse:
    contributor = get_object_or_404(member.project.contributors, id=contributor_id)
    username = cleaned(HeirForm(request.POST))["username"]
    contributors.hand_over(member, contributor, username)
    messages.success(request, f"The work of {contributor.user} now belongs to {username}.")
    return redirect("archive", member.project_id)


def restore(request: HttpRequest) -> HttpResponse:
    """Takes an uploaded archive, and lists the site admin's restorations."""
    require_site_admin(user := signed_in(request))
    form = form_for(request, RestoreForm)
    if form.is_valid():
        with refusals_in(form):
            services.restore_upload(user, **form.cleaned_data)
            return redirect("restore-project")
    page = page_of(request, user.restorations.select_related("job"))
    rows = [(one, one.project_id and contributors.stand_ins_of(one.project_id).count()) for one in page]
    context = {"form": form, "page": page, "rows": rows, "live": any(one.job.is_active for one in page)}
    return render(request, "management/archives/restore.html", context)


@require_POST
def cancel_restoring(request: HttpRequest, restoration_id: int) -> HttpResponse:
    jobs.cancel(get_object_or_404(signed_in(request).restorations, id=restoration_id).job)
    return redirect("restore-project")


@require_safe
@project_view(Role.ADMIN)
def export_element(request: HttpRequest, member: Membership, element_id: int) -> FileResponse:
    return element_files.export_element(get_object_or_404(member.project.elements, id=element_id))


@require_POST
@project_view(Role.ADMIN)
def import_elements(request: HttpRequest, member: Membership) -> HttpResponse:
    if not (file := request.FILES.get("file")):
        raise Refusal("Choose a file to import.")
    elements = element_files.import_elements(member.project, file)
    messages.success(request, f"Imported {', '.join(element.name for element in elements)}.")
    return redirect("teach", member.project_id)
