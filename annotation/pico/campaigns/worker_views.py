"""The pages that a worker sees, and the admin's preview of them.

A worker is known by a signed cookie for one campaign, never by an account.
"""

import json
from collections.abc import Callable, Collection, Sequence
from datetime import timedelta
from functools import wraps
from typing import Any, NamedTuple

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core import signing
from django.core.exceptions import BadRequest, ValidationError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, ensure_csrf_cookie
from django.views.decorators.http import require_POST

from annotation.pico.campaigns import answering, joining, lessons
from annotation.pico.campaigns.admin_views import campaign_view
from annotation.pico.campaigns.assigning import BATCH_SIZE, TaskBatch, batch_for, undoable
from annotation.pico.campaigns.forms import AnswerForm, ProlificForm
from annotation.pico.campaigns.models import Campaign, State, Task, Use, Worker, WorkerStage, to_the_penny
from annotation.pico.campaigns.task_batches import cards_of
from annotation.pico.crowd import sql
from annotation.pico.crowd.models import Voter
from annotation.projects.models import Element
from reviewapp.pages import cleaned

COOKIE = "picolight-worker-"
COOKIE_LIFE = timedelta(days=365)
KEY = "picolight-answers"
MOST_ANSWERS_AT_ONCE = 200
PREVIEW_STEPS = ("consent", "instructions", "practice", "test", "labelling", "end")
STOPPED = (WorkerStage.SCREENED_OUT, "paused", "excluded")
MOST_EXAMPLES = 8


class _Posted(NamedTuple):
    """The JSON that a worker's browser posts."""

    answers: list[answering.GivenAnswer]
    # The tasks whose cards the browser has.
    has: set[int]
    # Whose answers they are: by code, and by signed key.
    worker: object
    key: str


def worker_view(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Lets in only a campaign's workers, and gives the view the worker in place of the campaign's id."""

    @login_not_required
    @never_cache
    @wraps(view)
    def identified(request: HttpRequest, campaign_id: int, **path: Any) -> HttpResponse:
        if worker := _remembered(request, f"{COOKIE}{campaign_id}"):
            return view(request, worker, **path)
        return _no_entry(request, "unknown", 403)

    return identified


@login_not_required
@never_cache
def join(request: HttpRequest, campaign_id: int, secret: str) -> HttpResponse:
    """Shows the consent page, or lets a returning worker in. Nothing is stored before consent."""
    given = ProlificForm({name.lower(): value for name, value in request.GET.items()})
    if not given.is_valid():
        return _no_entry(request, "prolific-id", 400)
    prolific_id = given.cleaned_data["prolific_pid"].lower()
    remembered = _remembered(request, f"{COOKIE}{campaign_id}")
    if remembered and prolific_id in ("", remembered.prolific_id):
        return _enter(remembered)
    campaign = Campaign.objects.filter(id=campaign_id).first()
    study, session = given.cleaned_data["study_id"], given.cleaned_data["session_id"]
    returning = campaign and prolific_id and campaign.workers.filter(prolific_id=prolific_id).first()
    if returning and joining.is_session_of(returning, session):  # Even by a link that has been replaced.
        return _enter(returning)
    if not campaign or not joining.is_link_of(campaign, secret):
        return _no_entry(request, "dead-link", 404)
    if returning:
        return _no_entry(request, "other-session", 403)
    if campaign.state != State.OPEN:
        return _no_entry(request, campaign.state, 403)
    if request.method != "POST":
        if not joining.needs_workers(campaign):
            return _no_entry(request, "full", 403)
        return _render(request, "consent", campaign, from_prolific=bool(prolific_id))
    cookies = [name for name in request.COOKIES if name.startswith(COOKIE)]
    elsewhere = filter(None, (_remembered(request, name) for name in cookies))
    terms = request.POST.get("terms", campaign.terms)
    try:
        return _enter(joining.join(campaign, terms, elsewhere, prolific_id, study, session))
    except joining.TermsChanged as change:
        return _render(request, "consent", campaign, from_prolific=bool(prolific_id), change=change)


@ensure_csrf_cookie
@worker_view
def work(request: HttpRequest, worker: Worker) -> HttpResponse:
    """The worker's one page: the instructions, their batch of tasks, or their completion code."""
    if request.method == "POST":
        if "task" in request.POST:  # The last page's Undo.
            answering.record_answers(worker, [answering.GivenAnswer(**cleaned(AnswerForm(request.POST)))])
        else:
            lessons.begin(worker)
        return redirect("work", worker.campaign_id)
    batch = batch_for(worker)
    context = {"worker": worker, "key": signing.Signer(salt=KEY).sign(_identity_of(worker))}
    if batch.ending:
        answered = undoable(worker) if worker.stage == WorkerStage.LABELLING else []
        return _ending(
            request,
            worker.campaign,
            batch,
            earned=worker.pay_for(batch.answered),
            from_prolific=bool(worker.prolific_id),
            last=answered[-1] if answered and batch.answered <= worker.campaign.cap else None,
            **context,
        )
    if worker.stage == WorkerStage.INSTRUCTIONS:
        return _instructions(request, worker.campaign)
    return _labelling(request, worker.campaign, worker.stage, batch, undoable(worker), **context)


@require_POST
@worker_view
def exchange(request: HttpRequest, worker: Worker) -> HttpResponse:
    """Takes a worker's answers, and replies with their batch."""
    sent = _read(request)
    # Another tab may have joined as someone else, whose cookie must not swallow these answers.
    if sent.worker not in (None, worker.code):
        return _no_entry(request, "unknown", 403)
    lost = answering.record_answers(worker, sent.answers) if sent.answers else 0
    batch = batch_for(worker)
    return JsonResponse(_batch_as_json(worker.stage, batch, sent.has) | {"lost": lost})


@login_not_required
@csrf_exempt  # No cookie counts here, and no other site's page can send JSON.
@ensure_csrf_cookie
@require_POST
def deliver(request: HttpRequest) -> HttpResponse:
    """Takes answers by the key that is kept with them, from a browser that has lost its cookie."""
    if request.content_type != "application/json":
        raise BadRequest("That is not a list of answers.")
    sent = _read(request)
    try:
        worker = _identified_by(signing.Signer(salt=KEY).unsign(sent.key))
    except (signing.BadSignature, UnicodeError):
        worker = None
    if not worker:
        return JsonResponse({"lost": sum(bool(given.reply) for given in sent.answers)})
    response = JsonResponse({"lost": answering.record_answers(worker, sent.answers)})
    if not _remembered(request, f"{COOKIE}{worker.campaign_id}"):
        _remember(response, worker)
    return response


@worker_view
def similar(request: HttpRequest, worker: Worker, task_id: int) -> HttpResponse:
    task = get_object_or_404(worker.tasks, id=task_id, stage=WorkerStage.LABELLING)
    return _precedents(request, task.element, task.text)


@campaign_view
def preview(request: HttpRequest, campaign: Campaign, step: str) -> HttpResponse:
    """One step of a campaign as a worker will see it. Nothing is stored, leased or paid."""
    if step not in PREVIEW_STEPS:
        raise Http404
    following = (*PREVIEW_STEPS, "end")[PREVIEW_STEPS.index(step) + 1]
    next_page = reverse("preview", args=[campaign.project_id, campaign.id, following])
    context = {"preview": {"steps": PREVIEW_STEPS, "step": step, "next": next_page}}
    if request.method == "POST":
        return redirect(next_page)
    if step == "consent":
        return _render(request, "consent", campaign, **context)
    if step == WorkerStage.INSTRUCTIONS:
        return _instructions(request, campaign, **context)
    if step == "end":
        batch = TaskBatch(campaign.cap, campaign.cap, ending="cap")
        earned = to_the_penny(campaign.cap * campaign.pay_per_answer)
        return _ending(request, campaign, batch, earned=earned, **context)
    if not (tasks := _preview_tasks(campaign, step)):
        return redirect(next_page)
    return _labelling(request, campaign, step, TaskBatch(0, len(tasks), tasks), (), **context)


@campaign_view
def preview_similar(request: HttpRequest, campaign: Campaign, task_id: int) -> HttpResponse:
    question = get_object_or_404(campaign.project.questions, id=task_id)
    return _precedents(request, question.element, question.sentence.text)


def _read(request: HttpRequest) -> _Posted:
    try:
        body = json.loads(request.body)
        if len(body["answers"]) > MOST_ANSWERS_AT_ONCE:
            raise BadRequest(f"Send at most {MOST_ANSWERS_AT_ONCE} answers at once.")
        answers = [answering.GivenAnswer(**AnswerForm.clean_json(dict(one))) for one in body["answers"]]
        has = set(body.get("has", ()))
    except ValidationError as error:
        raise BadRequest("An answer needs its task, reply, revision and seconds.") from error
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise BadRequest("That is not a list of answers.") from error
    return _Posted(answers, has, body.get("worker"), str(body.get("key")))


def _remembered(request: HttpRequest, cookie: str) -> Worker | None:
    """The worker in this cookie. The signature covers its name, so it is void for another campaign."""
    return _identified_by(request.get_signed_cookie(cookie, default="") or "")


def _identity_of(worker: Worker) -> str:
    return f"{worker.campaign_id}:{worker.code}"


def _identified_by(identity: str) -> Worker | None:
    campaign, _, code = identity.partition(":")
    if not code or not (found := sql.find_worker([Worker, Campaign, Voter], int(campaign), code)):
        return None
    worker, worker.campaign, worker.voter = found
    return worker


def _enter(worker: Worker) -> HttpResponse:
    return _remember(redirect("work", worker.campaign_id), worker)


def _remember(response: HttpResponse, worker: Worker) -> HttpResponse:
    response.set_signed_cookie(
        f"{COOKIE}{worker.campaign_id}",
        _identity_of(worker),
        max_age=COOKIE_LIFE,
        path="/crowd/",
        httponly=True,
        samesite="Lax",
        secure=settings.SESSION_COOKIE_SECURE,
    )
    return response


def _preview_tasks(campaign: Campaign, stage: str) -> list[Task]:
    """Unsaved tasks, each with the id of what it asks."""
    if stage in lessons.USES:
        drawn = lessons.draw(campaign, stage)
        return [Task(id=known.id, stage=stage, element_id=known.element_id, known=known) for known in drawn]
    elements = campaign.elements.all()
    first = (campaign.items.filter(element=e, done=False).order_by(*sql.ASKING_ORDER) for e in elements)
    return [
        Task(id=item.question_id, stage=stage, element_id=item.element_id, question_id=item.question_id)
        for items in first
        for item in items[: BATCH_SIZE // len(elements)]
    ]


def _batch_as_json(stage: str, batch: TaskBatch, has: Collection[int] = ()) -> dict[str, Any]:
    """A batch for the browser, without the cards that it `has` already."""
    return {
        "stage": stage,
        "answered": batch.answered,
        "total": batch.total,
        "order": [task.id for task in batch.tasks],
        "cards": cards_of([task for task in batch.tasks if task.id not in has]),
    }


def _instructions(request: HttpRequest, campaign: Campaign, **context: Any) -> HttpResponse:
    return _render(request, "instructions", campaign, lessons=_examples(campaign), **context)


def _labelling(
    request: HttpRequest,
    campaign: Campaign,
    stage: str,
    batch: TaskBatch,
    answered: Sequence[Task] = (),
    **context: Any,
) -> HttpResponse:
    first = _batch_as_json(stage, batch) | {"behind": cards_of(answered)}
    context |= {"stage": stage, "batch": first, "lessons": _examples(campaign)}
    return _render(request, "labelling", campaign, **context)


def _ending(request: HttpRequest, campaign: Campaign, batch: TaskBatch, **context: Any) -> HttpResponse:
    # Prolific allows screening out only at the start of a study.
    is_screened_out = batch.ending in STOPPED and not batch.answered
    code = campaign.screen_out_code if is_screened_out else campaign.completion_code
    context |= {"batch": batch, "code": code, "return_link": joining.return_link(code)}
    return _render(request, "ending", campaign, **context)


def _precedents(request: HttpRequest, element: Element, sentence: str) -> HttpResponse:
    precedents = lessons.precedents_for(element, sentence)
    return render(request, "pico/campaigns/work/precedents.html", {"precedents": precedents})


def _no_entry(request: HttpRequest, cause: str, status: int) -> HttpResponse:
    return render(request, "pico/campaigns/work/no_entry.html", {"cause": cause}, status=status)


def _examples(campaign: Campaign) -> list[tuple[Element, Any]]:
    return [(e, e.known_answers.filter(use=Use.EXAMPLE)[:MOST_EXAMPLES]) for e in campaign.elements.all()]


def _render(request: HttpRequest, page: str, campaign: Campaign, **context: Any) -> HttpResponse:
    return render(request, f"pico/campaigns/work/{page}.html", {"campaign": campaign, **context})
