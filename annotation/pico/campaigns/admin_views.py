"""The admin's pages: running a campaign, paying its workers, and keeping the known answers."""

from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from functools import wraps
from typing import Any

from django.conf import settings as site
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.pico.campaigns import dashboard, exports, forms, known_answers, lifecycle, moderation, pay
from annotation.pico.campaigns.joining import joining_link, prolific_link
from annotation.pico.campaigns.models import Campaign, KnownAnswer, Reply, State, Use
from annotation.pico.campaigns.templatetags.campaigns import money
from annotation.pico.crowd.snapshots import finished_snapshots
from annotation.pico.crowd.views import chosen_element
from annotation.projects.access import View, project_view
from annotation.projects.models import Membership, Role
from reviewapp.pages import back, cleaned, form_for, page_of, refusals_in

WORKER_MESSAGES = {
    "pause": "{} is paused.",
    "resume": "{} can work again with a clean slate, and their votes count.",
    "exclude": "{} is excluded. Their votes stay out of the next snapshot, and their sentences reopen.",
    "restore": "The votes of {} count again.",
}


def campaign_view(view: Callable[..., HttpResponseBase]) -> View:
    """Lets in only the project's admins, and gives the view the campaign in place of its id."""

    @project_view(Role.ADMIN)
    @wraps(view)
    def found(request: HttpRequest, member: Membership, campaign_id: int, **path: Any) -> HttpResponseBase:
        return view(request, get_object_or_404(member.project.campaigns, id=campaign_id), **path)

    return found


@project_view(Role.ADMIN)
def index(request: HttpRequest, member: Membership) -> HttpResponse:
    page = page_of(request, member.project.campaigns.prefetch_related("elements"))
    return render(request, "pico/campaigns/index.html", {"page": page})


@project_view(Role.ADMIN)
def create(request: HttpRequest, member: Membership) -> HttpResponse:
    form = form_for(request, forms.NewCampaignForm, project=member.project)
    if form.is_valid():
        with refusals_in(form):
            return _to_dashboard(lifecycle.create_campaign(member.project, **form.cleaned_data))
    return render(request, "pico/campaigns/settings.html", {"form": form})


@campaign_view
def settings(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    form = form_for(request, forms.CampaignForm, instance=campaign)
    if form.is_valid():
        with refusals_in(form):
            lifecycle.change_campaign(campaign, **form.cleaned_data)
            messages.success(request, "Saved.")
            return _to_dashboard(campaign)
    return render(request, "pico/campaigns/settings.html", {"form": form, "campaign": campaign})


@campaign_view
def detail(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    """A campaign's dashboard."""
    page = page_of(request, dashboard.workers_of(campaign))
    is_working = campaign.assessment and campaign.assessment.is_active
    context = {
        "campaign": campaign,
        "live": campaign.state == State.OPEN or campaign.stale or is_working,
        "link": joining_link(request, campaign),
        "prolific_link": prolific_link(request, campaign),
        "is_local": not site.PUBLIC_URL,
        "shortages": dashboard.shortages_of(campaign) if campaign.state != State.CLOSED else [],
        **dashboard.progress_of(campaign),
        "needs_budget": campaign.is_paid and campaign.budget is None and campaign.state != State.CLOSED,
        "can_release": campaign.is_out_of_money and pay.abandoned(campaign).exists(),
        "contested": moderation.count_contested(campaign),
        "charts": dashboard.charts_of(campaign),
        "page": page,
        "reports": dashboard.reports_on(campaign, list(page)),
        "snapshot": finished_snapshots(campaign.project).first(),
    }
    return render(request, "pico/campaigns/dashboard.html", context)


@require_POST
@campaign_view
def state(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    lifecycle.set_state(campaign, cleaned(forms.StateForm(request.POST))["state"])
    return _to_dashboard(campaign)


@require_POST
@campaign_view
def link(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    had_one = bool(campaign.link_secret)
    lifecycle.replace_link(campaign, revoke="revoke" in request.POST)
    if had_one:
        messages.success(request, "The old link no longer works. Workers who have joined carry on.")
    return _to_dashboard(campaign)


@require_POST
@campaign_view
def release(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    before = campaign.set_aside
    pay.release_abandoned(campaign)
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
    action = cleaned(forms.WorkerActionForm(request.POST))["action"]
    moderation.ACTIONS[action](chosen)
    messages.success(request, WORKER_MESSAGES[action].format(chosen.name))
    return back(request)


@campaign_view
def contested(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    if request.method == "POST":
        given = cleaned(forms.RulingForm(request.POST))
        moderation.rule(get_object_or_404(campaign.project.questions, id=given["question"]), given["ruling"])
        return redirect(request.get_full_path())
    ruled = "ruled" in request.GET
    page = page_of(request, moderation.contested_items(campaign, ruled))
    context = {"campaign": campaign, "page": page, "ruled": ruled}
    return render(request, "pico/campaigns/contested.html", context)


@campaign_view
def export(request: HttpRequest, campaign: Campaign, sheet: str) -> StreamingHttpResponse:
    return exports.export(campaign, sheet)


@campaign_view
def payouts(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    """Shows who is owed what, and records a payout."""
    if request.method == "POST":
        given = cleaned(forms.PayoutForm(request.POST))
        workers = [get_object_or_404(campaign.workers, id=given["worker"])] if given["worker"] else None
        made = pay.record_payout(campaign, workers, given["withheld"])
        if made.withheld:
            return redirect("payouts", campaign.project_id, campaign.id)
        return redirect("payout", campaign.project_id, campaign.id, made.id)
    balances = pay.balances(campaign)
    owed = sorted((one for one in balances if one.owed), key=lambda one: not one.on_hold)
    context = {
        "campaign": campaign,
        "page": page_of(request, owed),
        "due": sum(one.due for one in owed),
        "on_hold": sum(one.on_hold for one in owed),
        "paid": sum(one.paid for one in balances),
        "withheld": sum(one.withheld for one in balances),
        "ledger": pay.ledger(campaign),
    }
    return render(request, "pico/campaigns/payouts.html", context)


@campaign_view
def payout_detail(request: HttpRequest, campaign: Campaign, payout_id: int) -> HttpResponse:
    """Shows one payout, or takes it back."""
    payout = get_object_or_404(pay.ledger(campaign), id=payout_id)
    if request.method == "POST":
        pay.take_back(payout)
        messages.success(request, "It is taken back, and its amounts are owed again.")
        return redirect("payouts", campaign.project_id, campaign.id)
    payments = payout.payments.select_related("worker").order_by("worker__prolific_id", "id")
    context = {
        "campaign": campaign,
        "payout": payout,
        "page": page_of(request, payments),
        "paid_directly": payments.filter(through_prolific=False).count(),
        "has_sheet": not payout.withheld and payments.exclude(worker__prolific_id="").exists(),
        "may_be_paid": campaign.predates_ledger and not campaign.payouts.filter(id__lt=payout.id).exists(),
    }
    return render(request, "pico/campaigns/payout.html", context)


@campaign_view
def payout_sheet(request: HttpRequest, campaign: Campaign, payout_id: int) -> StreamingHttpResponse:
    return exports.export_payout(get_object_or_404(campaign.payouts, id=payout_id))


@project_view(Role.ADMIN)
def known_index(request: HttpRequest, member: Membership) -> HttpResponse:
    """Lists an element's known answers of one use, and adds typed or uploaded ones."""
    context = _chosen_known(request, member)
    element, use = context["only"], context["use"]
    uploading = "upload" in request.POST
    upload_form = form_for(request, forms.KnownAnswerFileForm) if uploading else forms.KnownAnswerFileForm()
    form = forms.KnownAnswerForm() if uploading else form_for(request, forms.KnownAnswerForm)
    if upload_form.is_valid():
        with refusals_in(upload_form):
            stored = known_answers.upload(member.project, upload_form.cleaned_data["file"], use, element)
            messages.success(request, _upload_summary(stored))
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
def mark_known(request: HttpRequest, member: Membership) -> HttpResponse:
    """Finds sentences in the abstracts, and makes known answers of them."""
    context = _chosen_known(request, member)
    if request.method == "POST":
        given = cleaned(forms.MarkForm(request.POST))
        question = get_object_or_404(member.project.questions, id=given["question"])
        known_answers.mark(question, given["answer"] == "yes", context["use"])
        return redirect(request.get_full_path())
    wanted = cleaned(forms.SentenceSearchForm(request.GET))
    found = known_answers.candidates(context["only"], wanted["search"], wanted["likely"])
    return render(request, "pico/campaigns/mark.html", context | wanted | {"page": page_of(request, found)})


@require_POST
@project_view(Role.ADMIN)
def change_known(request: HttpRequest, member: Membership, known_id: int) -> HttpResponse:
    known = get_object_or_404(KnownAnswer, element__project=member.project, id=known_id)
    if "answer" in request.POST:
        known_answers.correct(known, request.POST["answer"] == "yes")
    else:
        known_answers.remove(known)
    return back(request)


def _chosen_known(request: HttpRequest, member: Membership) -> dict[str, Any]:
    element = chosen_element(request, member) or member.project.elements.all()[0]
    use = cleaned(forms.UseForm(request.GET))["use"] or Use.GOLD
    counts = Counter(element.known_answers.values_list("use", "is_yes"))
    return {
        "only": element,
        "use": use,
        "uses": [(value, label, counts[value, True] + counts[value, False]) for value, label in Use.choices],
        "yes": counts[use, True],
        "no": counts[use, False],
    }


def _upload_summary(stored: list[KnownAnswer]) -> str:
    kinds = Counter(f"{known.use} for {known.element.name}" for known in stored)
    found = sum(known.question_id is not None for known in stored)
    listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    return f"Saved {listed}. Found in this project's abstracts: {found:,} of {len(stored):,}."


def _to_dashboard(campaign: Campaign) -> HttpResponse:
    return redirect("campaign", campaign.project_id, campaign.id)
