from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation.documents.duplicates import listing, merging, searching
from annotation.documents.duplicates.differences import side_by_side
from annotation.documents.duplicates.forms import ByHandForm, ChoiceOfPairs, DecisionForm
from annotation.documents.duplicates.models import PairState
from annotation.documents.duplicates.undoing import start_undoing
from annotation.projects.access import project_view
from annotation.projects.models import Membership, Project, Role
from reviewapp.pages import back, cleaned, page_of

OUTCOMES = {
    PairState.MERGED: "The two records are merged.",
    PairState.APART: "The two records are kept apart.",
    PairState.DOUBTFUL: "The two records are back among those to check.",
}


@project_view(Role.REVIEWER)
def index(request: HttpRequest, member: Membership) -> HttpResponse:
    project, asked = member.project, cleaned(ChoiceOfPairs(request.GET))
    if asked["document"]:
        return _sources(request, project, asked["document"])
    show, search = asked["show"] or PairState.DOUBTFUL, searching.last_search(project)
    context = {
        "show": show,
        "counts": {state: listing.pairs_of(project, state).count() for state in PairState.values},
        "search": search,
        "live": search and search.is_active,
    }
    if show != PairState.DOUBTFUL:
        page = page_of(request, listing.pairs_of(project, show))
        return render(request, "documents/duplicates/decided.html", context | {"page": page})
    waiting = listing.waiting_pairs(project)
    if pair := waiting.filter(id__gte=asked["start"] or 0).first() or waiting.first():
        place = waiting.filter(id__lte=pair.id).count()
        context |= {"pair": pair, "place": place, "rows": side_by_side(*pair.documents)}
    last = project.pairs.filter(id=asked["last"] or 0).exclude(state=PairState.DOUBTFUL).first()
    return render(request, "documents/duplicates/queue.html", context | {"last": last})


def _sources(request: HttpRequest, project: Project, document_id: int) -> HttpResponse:
    document = get_object_or_404(project.documents, id=document_id)
    sources, pairs = listing.sources_of(document), listing.pairs_of(project, document=document)
    records, page = page_of(request, sources), page_of(request, pairs)
    context = {
        "primary": document.primary,
        "records": records,
        "pairs": page,
        "page": max(records, page, key=lambda one: one.paginator.count),
    }
    return render(request, "documents/duplicates/sources.html", context)


@project_view(Role.REVIEWER)
def pair(request: HttpRequest, member: Membership, pair_id: int) -> HttpResponse:
    shown = get_object_or_404(member.project.pairs, id=pair_id)
    if request.method != "POST":
        return render(
            request, "documents/duplicates/pair.html", {"pair": shown, "rows": side_by_side(*shown.documents)}
        )
    given = cleaned(DecisionForm(request.POST))
    merging.decide(member, shown, given["state"], given["was"])
    if given["in_queue"]:
        return redirect(f"{reverse('duplicates', args=[member.project_id])}?start={pair_id}&last={pair_id}")
    messages.success(request, OUTCOMES[given["state"]])
    return back(request)


@project_view(Role.REVIEWER)
def by_hand(request: HttpRequest, member: Membership) -> HttpResponse:
    project, asked = member.project, cleaned(ByHandForm(request.GET))
    chosen = [
        get_object_or_404(project.documents, id=asked[name]) for name in ("first", "second") if asked[name]
    ]
    if len(chosen) == 2:
        if request.method == "POST":
            merging.merge_by_hand(member, *chosen)
            messages.success(request, OUTCOMES[PairState.MERGED])
            return redirect(f"{reverse('duplicates', args=[project.id])}?document={chosen[0].id}")
        return render(
            request, "documents/duplicates/by_hand.html", {"chosen": chosen, "rows": side_by_side(*chosen)}
        )
    records = listing.records_matching(project, asked["q"]).exclude(id__in=[one.id for one in chosen])
    context = {"first": chosen[0] if chosen else None, "q": asked["q"], "page": page_of(request, records)}
    return render(request, "documents/duplicates/choose.html", context)


@require_POST
@project_view(Role.REVIEWER)
def search(request: HttpRequest, member: Membership) -> HttpResponse:
    searching.start_search(member.project)
    return redirect("duplicates", member.project_id)


@require_POST
@project_view(Role.ADMIN)
def undo_import(request: HttpRequest, member: Membership, import_id: int) -> HttpResponse:
    start_undoing(get_object_or_404(member.project.imports, id=import_id))
    return redirect("jobs", member.project_id)
