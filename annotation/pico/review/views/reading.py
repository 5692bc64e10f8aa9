from dataclasses import asdict
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render

from annotation.documents.corpus.models import Document
from annotation.pico.review import decisions, highlighting, history
from annotation.pico.review.decisions import Change
from annotation.pico.review.exports import spans_by_text
from annotation.pico.review.forms import (
    ChangesForm,
    DecisionForm,
    DocumentFilter,
    NoteForm,
    UndoForm,
    WordsForm,
)
from annotation.pico.review.listing import listed
from annotation.pico.review.models import Remark, SpanVerdict
from annotation.pico.review.passages import marked_text
from annotation.pico.review.reasons import votes_behind
from annotation.pico.review.spans import summarised
from annotation.pico.review.workspace import Workspace, workspace_of
from annotation.projects.access import project_view
from annotation.projects.models import Membership, Role
from annotation.projects.services import active_job
from inference.text.words import word_offsets
from reviewapp.pages import cleaned, wants_fragment


@project_view(Role.REVIEWER)
def read(request: HttpRequest, member: Membership, document_id: int) -> HttpResponse:
    document = get_object_or_404(member.project.documents, id=document_id)
    neighbours = listed(member, **cleaned(DocumentFilter(request.GET))).values_list("id", flat=True)
    applied = _act(member, document, request.POST) if request.method == "POST" else []
    if request.method == "POST" and not wants_fragment(request):
        return redirect(request.get_full_path())

    # Asked before the spans are fetched, or highlights that land in between would never be shown.
    waits = highlighting.open_document(document)
    working = waits and bool(active_job(member.project, highlighting.HIGHLIGHTING))
    if working and "X-Awaiting-Highlights" in request.headers:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)

    context = _reading(workspace := workspace_of(member, document))
    action = workspace.actions.last() if request.method == "POST" else None
    context["state"] |= {
        "working": working,
        "applied": [asdict(change) for change in applied],
        "action": action and action.id,
    }
    context |= {
        "was_reopened": applied and Remark.objects.filter(action=action, kind=Remark.Kind.REOPENED).exists(),
        "waits": waits,
        "working": working,
        "previous": neighbours.filter(id__lt=document_id).last(),
        "next": neighbours.filter(id__gt=document_id).first(),
    }
    return render(request, "pico/review/read.html", context)


def _act(member: Membership, document: Document, sent: QueryDict) -> list[Change]:
    """Returns the changes to spans that it made, for the page's undo."""
    if "complete" in sent:
        keys = (sent.get(name, "").split() for name in ("complete", "leaving"))
        return decisions.complete(member, document, *keys)
    if "words" in sent:
        added = cleaned(WordsForm(sent))
        if not added["end"]:
            return decisions.add_words(member, document, added["element"], added["words"])
        change = Change(added["element"], added["start"] or 0, added["end"], SpanVerdict.ACCEPTED)
        return decisions.apply(member, document, [change])
    if "changes" in sent:
        return decisions.apply(
            member, document, [Change(**one) for one in cleaned(ChangesForm(sent))["changes"]]
        )
    if "reopen" in sent:
        decisions.reopen(member, document)
    elif "undo" in sent:
        decisions.undo(member, document, cleaned(UndoForm(sent))["undo"])
    elif "note" in sent:
        history.add_note(member, document, cleaned(NoteForm(sent))["note"])
    elif "delete_note" in sent:
        history.delete_note(member, document, cleaned(NoteForm(sent))["delete_note"] or 0)
    else:
        decisions.decide(member, document, **cleaned(DecisionForm(sent)))
    return []


def _reading(workspace: Workspace) -> dict[str, Any]:
    document, spans, project = workspace.document, workspace.spans, workspace.member.project
    elements, shown = list(project.elements.all()), summarised(spans)
    votes = votes_behind(document, shown)
    return {
        "workspace": workspace,
        "document": document,
        "copies": document.copies.select_related("source"),
        "on_copies": [] if workspace.assignment or document.is_copy else list(spans_by_text(document))[1:],
        **marked_text(document, [span for span in spans if span.status != SpanVerdict.REJECTED]),
        "undecided": " ".join(span.key for span in spans if span.status == SpanVerdict.SUGGESTED),
        "complete": workspace.is_complete,
        "modelled": highlighting.live_versions(project),
        "summary": [
            (element, [(span, votes.get(span.key)) for span in shown if span.element == element])
            for element in elements
        ],
        "decided": sum(span.status != SpanVerdict.SUGGESTED for span in shown),
        "total": len(shown),
        "notes": history.notes_of(workspace),
        "max_note": history.MAX_NOTE_CHARS,
        "history": history.history_of(workspace),
        "state": {
            "locked": workspace.is_locked,
            "words": word_offsets(document.text),
            "elements": {element.id: element.key for element in elements},
            "spans": {span.key: {"status": span.status, "score": span.score} for span in spans},
        },
    }
