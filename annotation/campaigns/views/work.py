"""A worker's routes. They know the worker by a signed cookie for one campaign, never by an account."""

import json
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST

from annotation.campaigns import answering, joining, lessons
from annotation.campaigns.dealing import hand_of
from annotation.campaigns.forms import GivenForm, ProlificForm
from annotation.campaigns.models import Campaign, Stage, State, Worker
from annotation.campaigns.views import screens
from annotation.crowd import sql
from annotation.crowd.models import Voter

COOKIE = "picolight-worker-"
COOKIE_LIFE = timedelta(days=365)
MOST_ANSWERS_AT_ONCE = 200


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
    if not campaign or not joining.is_link_of(campaign, secret):
        return screens.no_entry(request, "dead-link", 404)
    if prolific_id and (returning := campaign.workers.filter(prolific_id=prolific_id).first()):
        return _enter(returning)
    if campaign.state != State.OPEN:
        return screens.no_entry(request, campaign.state, 403)
    if request.method != "POST":
        return screens.consent(request, campaign, from_prolific=bool(prolific_id))
    elsewhere = filter(
        None, (_remembered(request, name) for name in request.COOKIES if name.startswith(COOKIE))
    )
    study, session = given.cleaned_data["study_id"], given.cleaned_data["session_id"]
    return _enter(joining.join(campaign, elsewhere, prolific_id, study, session))


@ensure_csrf_cookie
@worker_view
def work(request: HttpRequest, worker: Worker) -> HttpResponse:
    if request.method == "POST":
        lessons.begin(worker)
        return redirect("work", worker.campaign_id)
    hand = hand_of(worker)
    if hand.ending:
        return screens.ending(
            request,
            worker.campaign,
            hand,
            worker=worker,
            earned=worker.pay_for(hand.answered),
            from_prolific=bool(worker.prolific_id),
        )
    if worker.stage == Stage.INSTRUCTIONS:
        return screens.instructions(request, worker.campaign)
    return screens.labelling(request, worker.campaign, worker.stage, hand, worker=worker)


@require_POST
@worker_view
def exchange(request: HttpRequest, worker: Worker) -> HttpResponse:
    """Answers in, the worker's hand out."""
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
    # Another tab may have joined as someone else, whose cookie must not swallow these answers.
    if body.get("worker", worker.code) != worker.code:
        return screens.no_entry(request, "unknown", 403)
    if forms:
        answering.record(worker, [answering.Given(**form.cleaned_data) for form in forms])
    hand = hand_of(worker)
    return JsonResponse(screens.hand_as_json(worker.stage, hand, has))


@worker_view
def similar(request: HttpRequest, worker: Worker, task_id: int) -> HttpResponse:
    task = get_object_or_404(worker.tasks, id=task_id, stage=Stage.LABELLING)
    return screens.similar(request, task.element, task.text)


def _remembered(request: HttpRequest, cookie: str) -> Worker | None:
    """The signature covers the cookie's name, so one campaign's cookie is void for another."""
    campaign, _, code = (request.get_signed_cookie(cookie, default=None) or "").partition(":")
    if not code:
        return None
    found = sql.joined(
        [Worker, Campaign, Voter],
        """FROM campaigns_worker, campaigns_campaign, crowd_voter
        WHERE campaign_id = %(campaign)s AND code = %(code)s
            AND campaigns_campaign.id = campaign_id AND crowd_voter.id = voter_id""",
        campaign=int(campaign),
        code=code,
    )
    if not found:
        return None
    ((worker, worker.campaign, worker.voter),) = found
    return worker


def _enter(worker: Worker) -> HttpResponse:
    response = redirect("work", worker.campaign_id)
    response.set_signed_cookie(
        f"{COOKIE}{worker.campaign_id}",
        f"{worker.campaign_id}:{worker.code}",
        max_age=COOKIE_LIFE,
        path="/crowd/",
        httponly=True,
        samesite="Lax",
        secure=settings.SESSION_COOKIE_SECURE,
    )
    return response
