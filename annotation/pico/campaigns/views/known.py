"""The admin's pages for gold, test, practice and example sentences."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.pico.campaigns import known_answers
from annotation.pico.campaigns.forms import KnownAnswerForm, MarkForm, SearchForm, UploadForm, UseForm
from annotation.pico.campaigns.models import KnownAnswer, Reply, Use
from annotation.pico.crowd.views import chosen_element
from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from reviewapp.pages import back, cleaned, form_for, page_of, refusals_in


@project_view(Role.ADMIN)
def index(request: HttpRequest, member: Membership) -> HttpResponse:
    context = _chosen(request, member)
    element, use = context["only"], context["use"]
    uploading = "upload" in request.POST
    upload_form = form_for(request, UploadForm) if uploading else UploadForm()
    form = KnownAnswerForm() if uploading else form_for(request, KnownAnswerForm)
    if upload_form.is_valid():
        with refusals_in(upload_form):
            stored = known_answers.upload(member.project, upload_form.cleaned_data["file"], use, element)
            messages.success(request, _summary(stored))
            return redirect(request.get_full_path())
    if form.is_valid():
        with refusals_in(form):
            given = form.cleaned_data
            known_answers.add(element, given["text"], given["answer"] == "yes", use, given["explanation"])
            return redirect(request.get_full_path())

    # Many workers missing the same sentence suggests that its answer is wrong.
    wrong = Q(is_yes=True, tasks__reply=Reply.NO) | Q(is_yes=False, tasks__reply=Reply.YES)
    listed = element.known_answers.filter(use=use).annotate(
        answers=Count("tasks", filter=Q(tasks__answered_at__isnull=False)),
        misses=Count("tasks", filter=wrong),
    )
    context |= {"form": form, "upload_form": upload_form, "page": page_of(request, listed.order_by("-id"))}
    return render(request, "pico/campaigns/known.html", context)


@project_view(Role.ADMIN)
def mark(request: HttpRequest, member: Membership) -> HttpResponse:
    context = _chosen(request, member)
    if request.method == "POST":
        given = cleaned(MarkForm(request.POST))
        question = get_object_or_404(member.project.questions, id=given["question"])
        known_answers.mark(question, given["answer"] == "yes", context["use"])
        return redirect(request.get_full_path())
    wanted = cleaned(SearchForm(request.GET))
    found = known_answers.candidates(context["only"], wanted["search"], wanted["likely"])
    return render(request, "pico/campaigns/mark.html", context | wanted | {"page": page_of(request, found)})


@require_POST
@project_view(Role.ADMIN)
def change(request: HttpRequest, member: Membership, known_id: int) -> HttpResponse:
    known = get_object_or_404(KnownAnswer, element__project=member.project, id=known_id)
    if "answer" in request.POST:
        known_answers.correct(known, request.POST["answer"] == "yes")
    else:
        known_answers.remove(known)
    return back(request)


def _chosen(request: HttpRequest, member: Membership) -> dict[str, Any]:
    element = chosen_element(request, member) or member.project.elements.all()[0]
    use = cleaned(UseForm(request.GET))["use"] or Use.GOLD
    counts = Counter(element.known_answers.values_list("use", "is_yes"))
    return {
        "only": element,
        "use": use,
        "uses": [(value, label, counts[value, True] + counts[value, False]) for value, label in Use.choices],
        "yes": counts[use, True],
        "no": counts[use, False],
    }


def _summary(stored: list[KnownAnswer]) -> str:
    kinds = Counter(f"{known.use} for {known.element.name}" for known in stored)
    found = sum(known.question_id is not None for known in stored)
    listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    return f"Saved {listed}. Found in this project's abstracts: {found:,} of {len(stored):,}."
