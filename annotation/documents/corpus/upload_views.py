"""The preview of the files that wait to be imported."""

from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from annotation.documents.corpus import staging
from annotation.documents.corpus.forms import ColumnsForm, DetailsForm
from annotation.documents.corpus.models import Import, Upload
from annotation.formats.citations.databases import COMMON
from annotation.formats.citations.readers import FORMAT_NAMES
from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from reviewapp.errors import Refusal
from reviewapp.pages import cleaned, wants_fragment


@require_POST
@project_view(Role.ADMIN)
def add(request: HttpRequest, member: Membership) -> HttpResponse:
    files = request.FILES.getlist("files")
    staging.require_room(member, len(files))
    for file in files:
        try:
            staging.stage(member, file)
        except Refusal as refusal:
            messages.error(request, str(refusal))
    return _to_previews(request, member)


@project_view(Role.ADMIN)
def previews(request: HttpRequest, member: Membership) -> HttpResponse:
    """Every POST keeps what was typed. It then imports the files, unless `then` says otherwise."""
    details = _kept_details(request, member)
    match request.POST.get("then"):
        case "stay":
            return HttpResponse(status=HTTPStatus.NO_CONTENT)
        case "add":
            return HttpResponseClientRedirect(reverse("imports", args=[member.project_id]))
    started = _confirm(request, details)
    if not details:
        if len(started) == 1:
            return redirect("import", member.project_id, started[0].id)
        return redirect("imports", member.project_id)
    if started:
        messages.success(request, f"Importing {', '.join(source.filename for source in started)}.")
    context = {
        "cards": [{**_card(upload), "details": form} for upload, form in details.items()],
        "databases": COMMON,
        "hours_kept": staging.HOURS_KEPT,
    }
    return render(request, "documents/corpus/uploads.html", context)


@require_POST
@project_view(Role.ADMIN)
def columns(request: HttpRequest, member: Membership, upload_id: int) -> HttpResponse:
    upload = get_object_or_404(staging.waiting_for(member), id=upload_id)
    form = ColumnsForm(upload, data=request.POST)
    cleaned(form)
    staging.map_columns(upload, form.changed_meanings())
    if wants_fragment(request):
        return render(request, "documents/corpus/preview.html", {"card": _card(upload)})
    return _to_previews(request, member)


@require_POST
@project_view(Role.ADMIN)
def discard(request: HttpRequest, member: Membership, upload_id: int) -> HttpResponse:
    staging.discard(get_object_or_404(staging.waiting_for(member), id=upload_id))
    if wants_fragment(request) and staging.waiting_for(member).exists():
        return HttpResponse()
    return _to_previews(request, member)


def _kept_details(request: HttpRequest, member: Membership) -> dict[Upload, DetailsForm]:
    # A file that was added since the page was drawn has not been seen, and so is not confirmed.
    shown, details = request.POST.getlist("upload"), {}
    for upload in staging.waiting_for(member):
        details[upload] = form = DetailsForm(upload, data=request.POST if str(upload.id) in shown else None)
        if form.is_bound:
            staging.keep_details(upload, form.typed())
    return details


def _confirm(request: HttpRequest, details: dict[Upload, DetailsForm]) -> list[Import]:
    """Leaves in `details` the files that still wait."""
    started = []
    for upload, form in list(details.items()):
        if form.is_valid():
            try:
                started.append(staging.confirm(upload, **form.cleaned_data))
                del details[upload]
            except Refusal as refusal:
                messages.error(request, str(refusal))
    return [source for source in started if source]


def _card(upload: Upload) -> dict[str, Any]:
    return {
        "upload": upload,
        "preview": upload.preview,
        "format": FORMAT_NAMES[upload.preview["format"]],
        "columns": ColumnsForm(upload),
        "unknown": sum(not column["recognised"] for column in upload.preview["columns"]),
    }


def _to_previews(request: HttpRequest, member: Membership) -> HttpResponse:
    address = reverse("uploads", args=[member.project_id])
    return HttpResponseClientRedirect(address) if wants_fragment(request) else redirect(address)
