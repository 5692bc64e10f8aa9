"""When to run the job that refits a campaign's crowd model, reorders its work and adds a checkpoint."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from annotation.pico.campaigns import locks
from annotation.pico.campaigns.models import Campaign, State
from annotation.pico.crowd.models import Vote
from annotation.projects.models import Membership, Project
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import Job, JobKind, Queue, Status

ASSESSMENT = JobKind("assess-campaign", Queue.LIGHT, cancellable=False)
LEAST_REST = timedelta(seconds=5)
REST_AFTER_FAILURE = timedelta(minutes=5)
# A large campaign rests this many times as long as it worked, so that imports get their turn.
REST_PER_WORK = 5


@transaction.atomic
def start_assessment(campaign: Campaign) -> None:
    """It runs too often for the project's list of jobs, so a campaign keeps its latest one alone."""
    campaign.lock()
    last = Job.objects.filter(id=campaign.assessment_id).first() if campaign.assessment_id else None
    if last and last.is_active:
        return
    title = "Weigh the votes" if campaign.ready else "Prepare the sentences"
    campaign.assessment, campaign.stale = jobs.enqueue(ASSESSMENT, title), False
    campaign.last_vote_seen = Vote.objects.aggregate(newest=Max("id", default=0))["newest"]
    campaign.save(update_fields=["assessment", "stale", "last_vote_seen"])
    if last:
        last.delete()


def assess_where_due() -> None:
    """Call it every few seconds."""
    # A project has no members while it is being restored.
    campaigns = Campaign.objects.filter(project__in=Membership.objects.values("project"))
    for campaign in campaigns.select_related("assessment"):
        if _is_due(campaign):
            start_assessment(campaign)


@transaction.atomic
def mark_stale(project: Project, even_closed: bool = False) -> None:
    campaigns = [c.id for c in lock_campaigns(project) if even_closed or c.state != State.CLOSED]
    Campaign.objects.filter(id__in=campaigns).update(stale=True)


def lock_campaigns(project: Project) -> list[Campaign]:
    """For a change that touches all of them."""
    ids = sorted(project.campaigns.values_list("id", flat=True))
    for campaign_id in ids:
        locks.own_campaign(campaign_id)
    return list(project.campaigns.filter(id__in=ids).order_by("id").select_for_update(no_key=True))


def _is_due(campaign: Campaign) -> bool:
    if (last := campaign.assessment) is None:
        return True
    if last.finished_at is None:
        return False
    rested = timezone.now() - last.finished_at
    if last.status != Status.DONE:
        return rested > REST_AFTER_FAILURE
    # Its time includes any wait behind an import, which says nothing of its own size.
    needed = min(REST_PER_WORK * (last.finished_at - last.created_at), REST_AFTER_FAILURE)
    return rested > max(LEAST_REST, needed) and (campaign.stale or _has_others_votes(campaign))


def _has_others_votes(campaign: Campaign) -> bool:
    """Members, imports and other campaigns vote on its sentences too."""
    newer = Vote.objects.filter(id__gt=campaign.last_vote_seen, question__project=campaign.project_id)
    return campaign.state != State.CLOSED and newer.exists()
