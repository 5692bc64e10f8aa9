from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Max, Min
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation.findings.concepts import corrections, vocabularies
from annotation.findings.concepts.choices import choices
from annotation.findings.concepts.forms import CorrectionForm, RenamingForm, VocabularyForm
from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from reviewapp.pages import back, cleaned, form_for, page_of, refusals_in


@project_view(Role.REVIEWER)
def vocabulary(request: HttpRequest, member: Membership) -> HttpResponse:
    project, form = member.project, form_for(request, VocabularyForm)
    if request.method == "POST" and not member.is_admin:
        raise PermissionDenied("Only an admin can load a vocabulary.")
    if form.is_valid():
        with refusals_in(form):
            vocabularies.load_file(project, **form.cleaned_data)
            return redirect("vocabulary", project.id)
    standing = vocabularies.standing(project)
    context = {
        "form": form,
        "standing": standing,
        "can_fetch": bool(settings.MESH_URL),
        "page": page_of(request, corrections.corrections_in(project)),
        "live": standing.is_behind or bool(standing.job and standing.job.is_active),
    }
    return render(request, "findings/concepts/vocabulary.html", context)


@require_POST
@project_view(Role.ADMIN)
def load_mesh(request: HttpRequest, member: Membership) -> HttpResponse:
    vocabularies.load_mesh(member.project)
    return redirect("vocabulary", member.project_id)


@require_POST
@project_view(Role.ADMIN)
def remove_vocabulary(request: HttpRequest, member: Membership) -> HttpResponse:
    vocabularies.remove(member.project)
    return redirect("vocabulary", member.project_id)


@project_view(Role.REVIEWER)
def correct_link(
    request: HttpRequest, member: Membership, document_id: int, element_id: int, start: int, end: int
) -> HttpResponse:
    """The address keeps the reading page's filters, to go back with."""
    project = member.project
    document = get_object_or_404(project.documents, id=document_id)
    element = get_object_or_404(project.elements, id=element_id)
    link = corrections.correctable_link(member, document, element.key, start, end)
    reading = reverse(
        "read", args=[project.id, document.id], query=request.GET, fragment=f"span-{link.span.key}"
    )
    form = CorrectionForm(request.POST)
    sent = cleaned(form)
    if "take_back" in request.POST:
        if link.correction:
            corrections.take_back(link.correction)
        return redirect(reading)
    if "save" in request.POST:
        with refusals_in(form):
            corrections.correct(
                member, document, element.key, start, end, sent["concepts"], sent["everywhere"]
            )
            return redirect(reading)
    if request.method != "POST":
        sent["concepts"] = (
            [] if link.is_own_words else [{"id": one.code, "term": one.term} for one in link.senses]
        )
        sent["everywhere"] = bool(link.correction and not link.correction.document_id)
    sentences = document.sentences.filter(start__lt=end, end__gt=start)
    around = sentences.aggregate(first=Min("start", default=start), last=Max("end", default=end))
    context = {
        "link": link,
        "form": form,
        "sent": sent,
        "choices": choices(project, sent["concepts"], sent["find"]),
        "reading": reading,
        "before": document.text[around["first"] : start],
        "after": document.text[end : around["last"]],
    }
    return render(request, "findings/concepts/correct.html", context)


@project_view(Role.REVIEWER)
def rename_group(request: HttpRequest, member: Membership, element_id: int) -> HttpResponse:
    element = get_object_or_404(member.project.elements, id=element_id)
    group = corrections.group_named(element, request.GET.get("group", ""))
    form = form_for(request, RenamingForm, initial={"term": group.term})
    if form.is_valid():
        with refusals_in(form):
            corrections.rename_group(member, element, group.term, **form.cleaned_data)
            messages.success(request, f"“{group.term}” is now “{form.cleaned_data['term']}”.")
            return redirect("vocabulary", member.project_id)
    return render(
        request, "findings/concepts/rename.html", {"element": element, "group": group, "form": form}
    )


@require_POST
@project_view(Role.REVIEWER)
def take_back(request: HttpRequest, member: Membership, correction_id: int) -> HttpResponse:
    correction = get_object_or_404(corrections.corrections_in(member.project), id=correction_id)
    corrections.take_back(correction)
    messages.success(request, f"The correction of “{correction.wording}” is taken back.")
    return back(request)
