"""Who may join a campaign, and who a returning visitor is."""

from collections.abc import Iterable

from django.db import transaction
from django.utils.crypto import constant_time_compare

from annotation.pico.campaigns.assessment import lock_campaigns
from annotation.pico.campaigns.holding import items_with_room
from annotation.pico.campaigns.models import Campaign, State, Worker
from annotation.pico.crowd.models import Voter
from reviewapp.errors import Refusal


def is_link_of(campaign: Campaign, secret: str) -> bool:
    return bool(campaign.link_secret) and constant_time_compare(campaign.link_secret, secret)


class TermsChanged(Refusal):
    pass


def is_session_of(worker: Worker, session_id: str) -> bool:
    """A Prolific id is no secret, so another device must also bring the session that they joined with."""
    return bool(session_id) and constant_time_compare(worker.session_id.lower(), session_id.lower())


def needs_workers(campaign: Campaign) -> bool:
    newcomer = Voter(id=0)
    return not campaign.is_out_of_money and items_with_room(campaign, newcomer).exists()


@transaction.atomic
def join(
    campaign: Campaign,
    terms: str,
    elsewhere: Iterable[Worker] = (),
    prolific_id: str = "",
    study_id: str = "",
    session_id: str = "",
) -> Worker:
    """`terms` are those that the visitor has read, and `elsewhere` is who this browser is in other campaigns.

    Someone known from another of the project's campaigns stays one voter, so that they vote once on a
    sentence, keep their reliability, and stay excluded if they were.
    """
    lock_campaigns(campaign.project)
    campaign.lock()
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
