"""Joining a campaign: its links, who may join, and who a returning visitor is."""

from collections.abc import Iterable
from urllib.parse import urlencode

from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse
from django.utils.crypto import constant_time_compare

from annotation.pico.campaigns.assigning import open_items
from annotation.pico.campaigns.locks import lock_campaign, lock_campaigns
from annotation.pico.campaigns.models import Campaign, State, Worker
from reviewapp.errors import Refusal
from reviewapp.pages import link_to_share

PROLIFIC_PARAMETERS = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"


class TermsChanged(Refusal):
    """The consent page has changed since the visitor read it."""


def is_link_of(campaign: Campaign, secret: str) -> bool:
    return bool(campaign.link_secret) and constant_time_compare(campaign.link_secret, secret)


def is_session_of(worker: Worker, session_id: str) -> bool:
    """Whether a worker joined with this Prolific session. Their id alone is no secret, and proves nothing."""
    return bool(session_id) and constant_time_compare(worker.session_id.lower(), session_id.lower())


def needs_workers(campaign: Campaign) -> bool:
    """Whether a newcomer would get any work."""
    return not campaign.is_out_of_money and open_items(campaign, voter_id=0).exists()


@transaction.atomic
def join(
    campaign: Campaign,
    terms: str,
    elsewhere: Iterable[Worker] = (),
    prolific_id: str = "",
    study_id: str = "",
    session_id: str = "",
) -> Worker:
    """Makes a worker of a visitor who has consented, or returns the one that they are already.

    `terms` are those that they have read, and `elsewhere` is who their browser is in other campaigns. Someone
    known from another of the project's campaigns stays one voter, so that they vote once on a sentence, keep
    their reliability, and stay excluded if they were.
    """
    lock_campaigns(campaign.project)
    lock_campaign(campaign)
    if prolific_id:
        known = list(Worker.objects.filter(campaign__project=campaign.project, prolific_id=prolific_id))
    else:
        # A Prolific id is only a claim, so it must not lead on to anything else.
        known = [w for w in elsewhere if w.campaign.project_id == campaign.project_id and not w.prolific_id]
    if known and (joined := campaign.workers.filter(voter=known[0].voter).first()):
        if prolific_id and not is_session_of(joined, session_id):
            raise Refusal("That Prolific ID has already joined, from another browser.")
        return joined
    if campaign.state != State.OPEN:
        raise Refusal("This campaign is not taking new workers.")
    if terms != campaign.terms:
        raise TermsChanged("The pay or the terms changed while you were reading. Please read them again.")
    return campaign.workers.create(
        voter=known[0].voter if known else campaign.project.voters.create(),
        pay_per_answer=campaign.pay_per_answer,
        prolific_id=prolific_id,
        study_id=study_id,
        session_id=session_id,
    )


def joining_link(request: HttpRequest, campaign: Campaign) -> str | None:
    """The address that brings workers in, or None once it is revoked."""
    if not campaign.link_secret:
        return None
    return link_to_share(request, reverse("join-campaign", args=[campaign.id, campaign.link_secret]))


def prolific_link(request: HttpRequest, campaign: Campaign) -> str | None:
    """The joining link, with the places where Prolific fills in its ids."""
    link = joining_link(request, campaign)
    return link and f"{link}?{PROLIFIC_PARAMETERS}"


def return_link(code: str) -> str:
    """The address that takes a worker back to Prolific with their code."""
    return f"https://app.prolific.com/submissions/complete?{urlencode({'cc': code})}"
