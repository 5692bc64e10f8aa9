"""The locks that let a campaign's workers answer side by side. Each lasts until the transaction ends.

They are taken in this order, so that nobody can wait in a circle:

1. The campaign. Workers share it, and an admin's change has it alone.
2. A voter, which guards their tasks, votes and leases in every campaign.
3. The campaign's items, for whoever assigns them or applies the stopping rule to them.
4. Tasks' rows.
5. Questions, in order of id.
6. The campaign's row, which an answer updates last.

The first three are PostgreSQL's advisory locks: unlike a row's, they can be shared without keeping an admin
waiting for ever. SQLite needs none, since it runs one transaction at a time.
"""

from annotation.pico.campaigns.models import Campaign, Worker
from annotation.pico.crowd import sql
from annotation.projects.models import Project

CAMPAIGN, VOTER, ITEMS = 1, 2, 3
OWN, SHARE, TRY = "pg_advisory_xact_lock", "pg_advisory_xact_lock_shared", "pg_try_advisory_xact_lock"


def lock_campaign(campaign: Campaign) -> None:
    """Keeps everyone else from changing a campaign, its work or its workers, and reloads it."""
    sql.advisory_locks((OWN, CAMPAIGN, campaign.id))
    fields = [field.attname for field in campaign._meta.concrete_fields]
    campaign.refresh_from_db(fields=fields, from_queryset=Campaign.objects.select_for_update(no_key=True))


def lock_campaigns(project: Project) -> list[Campaign]:
    """Locks and returns all of a project's campaigns, for a change that touches them all."""
    ids = sorted(project.campaigns.values_list("id", flat=True))
    for campaign_id in ids:
        sql.advisory_locks((OWN, CAMPAIGN, campaign_id))
    return list(project.campaigns.filter(id__in=ids).order_by("id").select_for_update(no_key=True))


def lock_worker(worker: Worker) -> None:
    """Keeps others from one worker's tasks, and reloads the terms of their work. Other workers go on."""
    campaign, voter = worker.campaign, worker.voter
    sql.advisory_locks((SHARE, CAMPAIGN, campaign.id), (OWN, VOTER, voter.id))
    terms = sql.terms_of_work(worker.id)
    worker.stage, worker.paused_because, voter.excluded = terms[:3]
    campaign.state, campaign.cap, campaign.votes_per_sentence, campaign.stop_early = terms[3:]


def lock_items(campaign: Campaign, wait: bool = True) -> bool:
    """Keeps others from assigning or updating a campaign's items. Answers go on.

    Returns False if someone else has the lock, and the caller would not `wait`.
    """
    is_taken = sql.advisory_locks((SHARE, CAMPAIGN, campaign.id), (OWN if wait else TRY, ITEMS, campaign.id))
    return wait or is_taken
