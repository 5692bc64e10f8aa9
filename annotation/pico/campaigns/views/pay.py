"""The admin's pages for paying a campaign's workers."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.pico.campaigns import exports, payouts
from annotation.pico.campaigns.forms import PayoutForm
from annotation.pico.campaigns.models import Campaign
from annotation.pico.campaigns.views.campaigns import campaign_view
from reviewapp.pages import cleaned, page_of


@campaign_view
def index(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    if request.method == "POST":
        given = cleaned(PayoutForm(request.POST))
        workers = [get_object_or_404(campaign.workers, id=given["worker"])] if given["worker"] else None
        made = payouts.record(campaign, workers, given["withheld"])
        if made.withheld:
            return redirect("payouts", campaign.project_id, campaign.id)
        return redirect("payout", campaign.project_id, campaign.id, made.id)
    balances = payouts.balances(campaign)
    owed = sorted((one for one in balances if one.owed), key=lambda one: not one.worker.has_failed_checks)
    context = {
        "campaign": campaign,
        "page": page_of(request, owed),
        "due": sum(one.owed for one in owed if not one.worker.has_failed_checks),
        "on_hold": sum(one.owed for one in owed if one.worker.has_failed_checks),
        "paid": sum(one.paid for one in balances),
        "withheld": sum(one.withheld for one in balances),
        "ledger": payouts.ledger(campaign),
    }
    return render(request, "pico/campaigns/payouts.html", context)


@campaign_view
def detail(request: HttpRequest, campaign: Campaign, payout_id: int) -> HttpResponse:
    payout = get_object_or_404(payouts.ledger(campaign), id=payout_id)
    if request.method == "POST":
        payouts.take_back(payout)
        messages.success(request, "It is taken back, and its amounts are owed again.")
        return redirect("payouts", campaign.project_id, campaign.id)
    context = {
        "campaign": campaign,
        "payout": payout,
        "page": page_of(
            request, payout.payments.select_related("worker").order_by("worker__prolific_id", "id")
        ),
        "by_hand": payout.payments.filter(through_prolific=False).count(),
        "has_sheet": not payout.withheld and payout.payments.exclude(worker__prolific_id="").exists(),
        "may_be_paid": campaign.predates_ledger and not campaign.payouts.filter(id__lt=payout.id).exists(),
    }
    return render(request, "pico/campaigns/payout.html", context)


@campaign_view
def sheet(request: HttpRequest, campaign: Campaign, payout_id: int) -> StreamingHttpResponse:
    return exports.export_payout(get_object_or_404(campaign.payouts, id=payout_id))
