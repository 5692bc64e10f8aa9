"""The admin's pages for running a campaign."""

from collections.abc import Callable
from dataclasses import asdict
from decimal import Decimal
from functools import wraps
from typing import Any

from django.conf import settings as site
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.pico.campaigns import budget, exports, lifecycle, links, moderation, standing
from annotation.pico.campaigns.charts import charts_of
from annotation.pico.campaigns.forms import (
    NewCampaignForm,
    RulingForm,
    SettingsForm,
    StateForm,
    WorkerActionForm,
)
from annotation.pico.campaigns.models import Campaign, State
from annotation.pico.campaigns.templatetags.campaigns import money
from annotation.pico.crowd.snapshots import finished_snapshots
from annotation.projects.access import View, project_view
from annotation.projects.models import Membership, Role
from reviewapp.pages import back, cleaned, form_for, page_of, refusals_in

WORKER_NEWS = {
    "pause": "{} is paused.",
    "resume": "{} can work again with a clean slate, and their votes count.",
    "exclude": "{} is excluded. Their votes stay out of the next snapshot, and their sentences reopen.",
    "restore": "The votes of {} count again.",
}


def campaign_view(view: Callable[..., HttpResponseBase]) -> View:
    """For the project's admins. The view gets the campaign in place of its id."""

    @project_view(Role.ADMIN)
    @wraps(view)
    def with_campaign(
        request: HttpRequest, member: Membership, campaign_id: int, **path: Any
    ) -> HttpResponseBase:
        return view(request, get_object_or_404(member.project.campaigns, id=campaign_id), **path)

    return with_campaign


@project_view(Role.ADMIN)
def index(request: HttpRequest, member: Membership) -> HttpResponse:
    page = page_of(request, member.project.campaigns.prefetch_related("elements"))
    return render(request, "pico/campaigns/index.html", {"page": page})


@project_view(Role.ADMIN)
def create(request: HttpRequest, member: Membership) -> HttpResponse:
    form = form_for(request, NewCampaignForm, project=member.project)
    if form.is_valid():
        with refusals_in(form):
            return _to_dashboard(lifecycle.create_campaign(member.project, **form.cleaned_data))
    return render(request, "pico/campaigns/settings.html", {"form": form})


@campaign_view
def settings(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    form = form_for(request, SettingsForm, instance=campaign)
    if form.is_valid():
        with refusals_in(form):
            lifecycle.change_campaign(campaign, **form.cleaned_data)
            messages.success(request, "Saved.")
            return _to_dashboard(campaign)
    return render(request, "pico/campaigns/settings.html", {"form": form, "campaign": campaign})


@campaign_view
def dashboard(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    page = page_of(request, standing.workers_of(campaign))
    is_working = campaign.assessment and campaign.assessment.is_active
    context = {
        "campaign": campaign,
        "live": campaign.state == State.OPEN or campaign.stale or is_working,
        "link": links.joining_link(request, campaign),
        "prolific_link": links.prolific_link(request, campaign),
        "is_local": not site.PUBLIC_URL,
        "gaps": standing.gaps_of(campaign) if campaign.state != State.CLOSED else [],
        **asdict(standing.progress_of(campaign)),
        "needs_budget": campaign.is_paid and campaign.budget is None and campaign.state != State.CLOSED,
        "can_release": campaign.is_out_of_money and budget.abandoned(campaign).exists(),
        "contested": standing.count_contested(campaign),
        "charts": charts_of(campaign),
        "page": page,
        "reports": standing.reports_on(campaign, list(page)),
        "snapshot": finished_snapshots(campaign.project).first(),
    }
    return render(request, "pico/campaigns/dashboard.html", context)


@require_POST
@campaign_view
def state(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    lifecycle.set_state(campaign, cleaned(StateForm(request.POST))["state"])
    return _to_dashboard(campaign)


@require_POST
@campaign_view
def link(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    had_one = bool(campaign.link_secret)
    (lifecycle.revoke_link if "revoke" in request.POST else lifecycle.renew_link)(campaign)
    if had_one:
        messages.success(request, "The old link no longer works. Workers who have joined carry on.")
    return _to_dashboard(campaign)


@require_POST
@campaign_view
def release(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    before = campaign.set_aside
    budget.release_abandoned(campaign)
    freed = max(before - campaign.set_aside, Decimal(0))
    messages.success(request, f"{money(freed, campaign)} is free for other workers.")
    return _to_dashboard(campaign)


@require_POST
@campaign_view
def delete(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    lifecycle.delete_draft(campaign)
    return redirect("campaigns", campaign.project_id)


@require_POST
@campaign_view
def worker(request: HttpRequest, campaign: Campaign, worker_id: int) -> HttpResponse:
    chosen = get_object_or_404(campaign.workers, id=worker_id)
    action = cleaned(WorkerActionForm(request.POST))["action"]
    moderation.ACTIONS[action](chosen)
    messages.success(request, WORKER_NEWS[action].format(chosen.name))
    return back(request)


@campaign_view
def contested(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    if request.method == "POST":
        given = cleaned(RulingForm(request.POST))
        moderation.rule(get_object_or_404(campaign.project.questions, id=given["question"]), given["ruling"])
        return redirect(request.get_full_path())
    ruled = "ruled" in request.GET
    page = page_of(request, moderation.queue_of(campaign, ruled))
    return render(
        request, "pico/campaigns/contested.html", {"campaign": campaign, "page": page, "ruled": ruled}
    )


@campaign_view
def export(request: HttpRequest, campaign: Campaign, sheet: str) -> StreamingHttpResponse:
    return exports.export(campaign, sheet)


def _to_dashboard(campaign: Campaign) -> HttpResponse:
    return redirect("campaign", campaign.project_id, campaign.id)
