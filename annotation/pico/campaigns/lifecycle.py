"""Making a campaign, changing it, and opening and closing it."""

import secrets
from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.utils import timezone

from annotation.documents.corpus.models import Document, Import
from annotation.pico.campaigns import lessons, moderation
from annotation.pico.campaigns.assessment import most_doubted_first, start_assessment
from annotation.pico.campaigns.locks import lock_campaign, lock_campaigns
from annotation.pico.campaigns.models import Campaign, State, WorkerStage
from annotation.pico.campaigns.task_batches import release
from annotation.projects.models import Element, Project
from reviewapp.errors import Refusal
from reviewapp.jobs.models import Job

SETTINGS = (
    *("name", "votes_per_sentence", "stop_early", "cap", "currency", "pay_per_answer", "budget"),
    *("fee_percent", "consent", "pass_mark", "min_seconds", "completion_code", "screen_out_code"),
)


@transaction.atomic
def create_campaign(
    project: Project,
    elements: Collection[Element],
    imports: Collection[Import] = (),
    documents: Collection[Document] = (),
    at_most: int | None = None,
    **settings: Any,
) -> Campaign:
    """Makes a draft on the project's abstracts, which `imports`, `documents` and `at_most` can narrow."""
    project.lock()
    if not set(elements) <= set(project.elements.filter(deletion=None)):
        raise Refusal("One of these elements is being deleted.")
    chosen = project.documents.listed()
    if imports:
        chosen = chosen.filter(id__in=project.documents.filter(source__in=imports).primary_ids())
    if documents:
        chosen = chosen.filter(id__in=[document.primary_id for document in documents])
    if not (document_ids := most_doubted_first(chosen, elements)[:at_most]):
        raise Refusal("A campaign needs abstracts. Import some first, or choose others.")
    campaign = Campaign(project=project, link_secret=_new_secret(), **settings)
    _require_consistent(campaign)
    campaign.save()
    campaign.elements.set(elements)
    through = Campaign.documents.through
    through.objects.bulk_create(through(campaign=campaign, document_id=one) for one in document_ids)
    for element in elements:
        lessons.add_built_in(element)
    start_assessment(campaign)
    return campaign


@transaction.atomic
def change_campaign(campaign: Campaign, **settings: Any) -> None:
    lock_campaign(campaign)
    if settings.get("currency", campaign.currency) != campaign.currency and campaign.workers.exists():
        raise Refusal("Workers have joined, so the currency cannot change.")
    was_unpaid = not campaign.pay_per_answer
    for name, value in settings.items():
        setattr(campaign, name, value)
    _require_consistent(campaign)
    if campaign.state == State.OPEN:
        _require_budget(campaign)
        if was_unpaid:
            _require_checks(campaign)
    campaign.stale = True
    campaign.save()
    start_assessment(campaign)


@transaction.atomic
def set_state(campaign: Campaign, state: str) -> None:
    """Opens, pauses or closes a campaign."""
    lock_campaigns(campaign.project)  # Closing can withhold votes, which touches them all.
    lock_campaign(campaign)
    if state == campaign.state:
        return
    if campaign.state == State.CLOSED:
        raise Refusal(
            "A closed campaign stays closed. Start another: it will not ask again what is finished."
        )
    if state == State.DRAFT or (campaign.state == State.DRAFT and state != State.OPEN):
        raise Refusal("A draft can be opened or deleted, and nothing goes back to being a draft.")
    if not campaign.ready:
        raise Refusal("The campaign's sentences are still being prepared. Try again in a moment.")
    if state == State.OPEN:
        _require_budget(campaign)
        _require_checks(campaign)
    campaign.state = state
    if state == State.CLOSED:
        campaign.closed_at = timezone.now()
        release(campaign.workers.all())
    campaign.save(update_fields=["state", "closed_at"])
    if state == State.CLOSED:
        for worker in campaign.workers.filter(stage=WorkerStage.LABELLING, paused_because=""):
            moderation.check_finished(worker)


def replace_link(campaign: Campaign, revoke: bool) -> None:
    """Replaces the joining link with a new one, or with none. Those who have joined carry on."""
    campaign.link_secret = "" if revoke else _new_secret()
    campaign.save(update_fields=["link_secret"])


@transaction.atomic
def delete_draft(campaign: Campaign) -> None:
    # The job's row first, which is the order in which the job itself locks them.
    Job.objects.select_for_update().filter(id=campaign.assessment_id or 0).first()
    lock_campaign(campaign)
    if campaign.state != State.DRAFT:
        raise Refusal("Only a draft can be deleted. Close this campaign instead.")
    if campaign.assessment:
        campaign.assessment.delete()
    campaign.delete()


def _new_secret() -> str:
    return secrets.token_urlsafe(16)


def _require_consistent(campaign: Campaign) -> None:
    if campaign.budget is not None and not _pays_anyone(campaign):
        raise Refusal("A budget needs a pay per answer. Give one, or leave the budget empty.")
    if campaign.completion_code.casefold() == campaign.screen_out_code.casefold():
        raise Refusal("The completion code and the screen-out code must differ.")


def _require_budget(campaign: Campaign) -> None:
    if campaign.budget is None and _pays_anyone(campaign):
        raise Refusal("A paid campaign needs a budget while it is open. Give it one in its settings.")


def _require_checks(campaign: Campaign) -> None:
    """A paid campaign needs gold, or anyone could earn by pressing one key."""
    for element in campaign.elements.all() if campaign.pay_per_answer else ():
        if not (supply := lessons.supply_of(campaign, element)).suits_pay:
            raise Refusal(
                "A paid campaign tests and checks its workers on your own known answers. "
                f"Mark {supply.least_gold} yes and {supply.least_gold} no as gold for {element.name} first."
            )


def _pays_anyone(campaign: Campaign) -> bool:
    """Whether it pays now or did before, since workers keep the rate at which they joined."""
    earlier = campaign.id and campaign.workers.filter(pay_per_answer__gt=0).exists()
    return bool(campaign.pay_per_answer or earlier)
