"""When a campaign is assessed, and which abstracts it then asks about first.

An assessment is the job in `tasks.py` that refits the crowd model, reorders the items and adds a checkpoint.
"""

from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import Avg, Max, QuerySet
from django.utils import timezone

from annotation.documents.corpus.models import Document, Split
from annotation.pico.campaigns.locks import lock_campaign, lock_campaigns
from annotation.pico.campaigns.models import Campaign, State
from annotation.pico.crowd.models import Vote
from annotation.pico.review.models import Reading
from annotation.projects.models import Element, Membership, Project
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import Job, JobKind, Queue, Status

ASSESSMENT = JobKind("assess-campaign", Queue.LIGHT, cancellable=False)
LEAST_REST = timedelta(seconds=5)
REST_AFTER_FAILURE = timedelta(minutes=5)
# A large campaign rests this many times as long as it worked, so that imports get their turn.
REST_PER_WORK = 5
# Abstracts share a priority in groups. A small group follows the model's doubt more closely. In a large one
# a worker seldom meets an abstract twice, so that gold from elsewhere does not stand out.
PRIORITIES = 10
SMALLEST_GROUP, LARGEST_GROUP = 8, 64


@transaction.atomic
def start_assessment(campaign: Campaign) -> None:
    """Starts an assessment, unless one is under way.

    It runs too often for the project's list of jobs, so a campaign keeps only its latest.
    """
    lock_campaign(campaign)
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
    """Starts an assessment of each campaign that has changed and rested. Call it every few seconds."""
    # A project has no members while it is being restored.
    campaigns = Campaign.objects.filter(project__in=Membership.objects.values("project"))
    for campaign in campaigns.select_related("assessment"):
        if _is_due(campaign):
            start_assessment(campaign)


@transaction.atomic
def mark_stale(project: Project, even_closed: bool = False) -> None:
    """Notes that the project's campaigns need another assessment."""
    campaigns = [c.id for c in lock_campaigns(project) if even_closed or c.state != State.CLOSED]
    Campaign.objects.filter(id__in=campaigns).update(stale=True)


def most_doubted_first(documents: QuerySet[Document], elements: Iterable[Element]) -> list[int]:
    """The documents' ids, by the live models' doubt. Those that they have not read come last.

    Only training abstracts move. The others score the models, which a sample chosen by one would bias.
    """
    splits = dict(documents.order_by("id").values_list("id", "split"))
    ids = documents.values_list("id", flat=True)
    readings = Reading.objects.filter(shown=True, document__in=ids, element__in=elements, doubt__isnull=False)
    doubt = dict(readings.values_list("document").annotate(Avg("doubt")))
    training = [document for document, split in splits.items() if split == Split.TRAIN]
    ranked = iter(sorted(training, key=lambda document: -doubt.get(document, -1)))
    return [next(ranked) if split == Split.TRAIN else document for document, split in splits.items()]


def priorities_of(campaign: Campaign) -> dict[int, int]:
    """Each of the campaign's abstracts' priority, by its id. Lower goes first."""
    ranked = most_doubted_first(campaign.documents.all(), campaign.elements.all())
    size = min(max(len(ranked) // PRIORITIES, SMALLEST_GROUP), LARGEST_GROUP)
    return {document: rank // size for rank, document in enumerate(ranked)}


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
    """Whether there are new votes in the project: members, imports and other campaigns cast them too."""
    newer = Vote.objects.filter(id__gt=campaign.last_vote_seen, question__project=campaign.project_id)
    return campaign.state != State.CLOSED and newer.exists()
