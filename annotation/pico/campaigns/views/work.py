"""A worker's routes. They know the worker by a signed cookie for one campaign, never by an account."""

import json
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any, NamedTuple

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core import signing
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, ensure_csrf_cookie
from django.views.decorators.http import require_POST

from annotation.pico.campaigns import answering, joining, lessons
from annotation.pico.campaigns.dealing import hand_of, undoable
from annotation.pico.campaigns.forms import GivenForm, ProlificForm
from annotation.pico.campaigns.models import Campaign, Stage, State, Worker
from annotation.pico.campaigns.views import screens
from annotation.pico.crowd import sql
from annotation.pico.crowd.models import Voter
from reviewapp.pages import cleaned

COOKIE = "picolight-worker-"
COOKIE_LIFE = timedelta(days=365)
KEY = "picolight-answers"
MOST_ANSWERS_AT_ONCE = 200


class Sent(NamedTuple):
    answers: list[answering.Given]
    # The tasks whose cards the browser has.
    has: set[int]
    # Whose answers they are: by code, and by signed key.
    worker: object
    key: str


def worker_view(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @login_not_required
    @never_cache
    @wraps(view)
    def identified(request: HttpRequest, campaign_id: int, **path: Any) -> HttpResponse:
        if worker := _remembered(request, f"{COOKIE}{campaign_id}"):
            return view(request, worker, **path)
        return screens.no_entry(request, "unknown", 403)

    return identified


@login_not_required
@never_cache
def join(request: HttpRequest, campaign_id: int, secret: str) -> HttpResponse:
    """Nothing is stored before the visitor consents."""
    given = ProlificForm({name.lower(): value for name, value in request.GET.items()})
    if not given.is_valid():
        return screens.no_entry(request, "prolific-id", 400)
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
        return screens.no_entry(request, "dead-link", 404)
    if returning:
        return screens.no_entry(request, "other-session", 403)
    if campaign.state != State.OPEN:
        return screens.no_entry(request, campaign.state, 403)
    if request.method != "POST":
        if not joining.needs_workers(campaign):
            return screens.no_entry(request, "full", 403)
        return screens.consent(request, campaign, from_prolific=bool(prolific_id))
    elsewhere = filter(
        None, (_remembered(request, name) for name in request.COOKIES if name.startswith(COOKIE))
    )
    terms = request.POST.get("terms", campaign.terms)
    try:
        return _enter(joining.join(campaign, terms, elsewhere, prolific_id, study, session))
    except joining.TermsChanged as change:
        return screens.consent(request, campaign, from_prolific=bool(prolific_id), change=change)


@ensure_csrf_cookie
@worker_view
def work(request: HttpRequest, worker: Worker) -> HttpResponse:
    if request.method == "POST":
        if "task" in request.POST:  # The last page's Undo.
            answering.record(worker, [answering.Given(**cleaned(GivenForm(request.POST)))])
        else:
            lessons.begin(worker)
        return redirect("work", worker.campaign_id)
    hand = hand_of(worker)
    context = {"worker": worker, "key": signing.Signer(salt=KEY).sign(_name_of(worker))}
    if hand.ending:
        behind = undoable(worker) if worker.stage == Stage.LABELLING else []
        return screens.ending(
            request,
            worker.campaign,
            hand,
            earned=worker.pay_for(hand.answered),
            from_prolific=bool(worker.prolific_id),
            last=behind[-1] if behind and hand.answered <= worker.campaign.cap else None,
            **context,
        )
    if worker.stage == Stage.INSTRUCTIONS:
        return screens.instructions(request, worker.campaign)
    return screens.labelling(request, worker.campaign, worker.stage, hand, undoable(worker), **context)


@require_POST
@worker_view
def exchange(request: HttpRequest, worker: Worker) -> HttpResponse:
    """Answers in, the worker's hand out."""
    sent = _read(request)
    # Another tab may have joined as someone else, whose cookie must not swallow these answers.
    if sent.worker not in (None, worker.code):
        return screens.no_entry(request, "unknown", 403)
    lost = answering.record(worker, sent.answers) if sent.answers else 0
    hand = hand_of(worker)
    return JsonResponse(screens.hand_as_json(worker.stage, hand, sent.has) | {"lost": lost})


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
        worker = _named(signing.Signer(salt=KEY).unsign(sent.key))
    except (signing.BadSignature, UnicodeError):
        worker = None
    if not worker:
        return JsonResponse({"lost": sum(bool(given.reply) for given in sent.answers)})
    response = JsonResponse({"lost": answering.record(worker, sent.answers)})
    if not _remembered(request, f"{COOKIE}{worker.campaign_id}"):
        _remember(response, worker)
    return response


@worker_view
def similar(request: HttpRequest, worker: Worker, task_id: int) -> HttpResponse:
    task = get_object_or_404(worker.tasks, id=task_id, stage=Stage.LABELLING)
    return screens.similar(request, task.element, task.text)


def _read(request: HttpRequest) -> Sent:
    try:
        body = json.loads(request.body)
        if len(body["answers"]) > MOST_ANSWERS_AT_ONCE:
            raise BadRequest(f"Send at most {MOST_ANSWERS_AT_ONCE} answers at once.")
        forms, has = [GivenForm(dict(answer)) for answer in body["answers"]], set(body.get("has", ()))
        is_whole = all(form.is_valid() for form in forms)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise BadRequest("That is not a list of answers.") from error
    if not is_whole:
        raise BadRequest("An answer needs its task, reply, revision and seconds.")
    answers = [answering.Given(**form.cleaned_data) for form in forms]
    return Sent(answers, has, body.get("worker"), str(body.get("key")))


def _remembered(request: HttpRequest, cookie: str) -> Worker | None:
    """The signature covers the cookie's name, so one campaign's cookie is void for another."""
    return _named(request.get_signed_cookie(cookie, default="") or "")


def _name_of(worker: Worker) -> str:
    return f"{worker.campaign_id}:{worker.code}"


def _named(name: str) -> Worker | None:
    """Nobody in a project that is being deleted, where an answer could no longer be paid."""
    campaign, _, code = name.partition(":")
    if not code:
        return None
    found = sql.joined(
        [Worker, Campaign, Voter],
        """FROM campaigns_worker, campaigns_campaign, crowd_voter
        WHERE campaign_id = %(campaign)s AND code = %(code)s
            AND campaigns_campaign.id = campaign_id AND crowd_voter.id = voter_id
            AND campaigns_campaign.project_id NOT IN (SELECT project_id FROM projects_deletion)""",
        campaign=int(campaign),
        code=code,
    )
    if not found:
        return None
    ((worker, worker.campaign, worker.voter),) = found
    return worker


def _enter(worker: Worker) -> HttpResponse:
    return _remember(redirect("work", worker.campaign_id), worker)


def _remember(response: HttpResponse, worker: Worker) -> HttpResponse:
    response.set_signed_cookie(
        f"{COOKIE}{worker.campaign_id}",
        _name_of(worker),
        max_age=COOKIE_LIFE,
        path="/crowd/",
        httponly=True,
        samesite="Lax",
        secure=settings.SESSION_COOKIE_SECURE,
    )
    return response
