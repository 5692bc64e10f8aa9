"""What an admin decides about workers and sentences."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Abs, Coalesce
from django.utils import timezone

from annotation.pico.campaigns import quality
from annotation.pico.campaigns.assessment import lock_campaigns, mark_stale
from annotation.pico.campaigns.holding import release
from annotation.pico.campaigns.models import (
    FAILED_CHECKS,
    PAID,
    PAUSED_BY_ADMIN,
    Campaign,
    Item,
    KnownAnswer,
    Reply,
    Stage,
    Task,
    Worker,
)
from annotation.pico.campaigns.settling import settle
from annotation.pico.crowd import slots
from annotation.pico.crowd.models import Answer, Question, Vote, Voter
from annotation.pico.crowd.snapshots import mark_outdated
from annotation.projects.models import Project, Totals
from reviewapp.errors import Refusal


@transaction.atomic
def pause(worker: Worker, reason: str = PAUSED_BY_ADMIN) -> None:
    lock_campaigns(worker.campaign.project)
    worker.lock()
    quality.pause(worker, worker.paused_because or reason)
    Campaign.objects.filter(id=worker.campaign_id).update(stale=True)
    if worker.has_failed_checks:
        align_votes(worker.voter)


def judge_finished(worker: Worker) -> None:
    """For one who will meet no more gold."""
    if reason := quality.fails_gold(worker, has_finished=True):
        pause(worker, reason)


@transaction.atomic
def resume(worker: Worker) -> None:
    """Also lets in someone who failed the test."""
    lock_campaigns(worker.campaign.project)
    worker.lock()
    had_failed = worker.has_failed_checks
    worker.paused_because, worker.judged_since = "", timezone.now()
    if worker.stage == Stage.SCREENED_OUT:
        worker.stage = Stage.LABELLING
    worker.save(update_fields=["paused_because", "judged_since", "stage"])
    Campaign.objects.filter(id=worker.campaign_id).update(stale=True)
    if had_failed:
        align_votes(worker.voter)


@transaction.atomic
def exclude(worker: Worker) -> None:
    """From all of the project's campaigns. What they have earned stands."""
    _set_excluded(worker.voter, True)
    release(worker.voter.workers.all())


@transaction.atomic
def restore(worker: Worker) -> None:
    _set_excluded(worker.voter, False)


ACTIONS: dict[str, Callable[[Worker], None]] = {
    "pause": pause,
    "resume": resume,
    "exclude": exclude,
    "restore": restore,
}


@transaction.atomic
def align_votes(voter: Voter) -> None:
    """Withholds all of an excluded voter's votes, or else those from campaigns whose checks they failed."""
    campaigns = lock_campaigns(voter.project)
    voter.refresh_from_db(fields=["excluded"])
    doubted = Task.objects.filter(PAID, worker__in=voter.workers.filter(FAILED_CHECKS))
    votes = (
        voter.votes.all() if voter.excluded else voter.votes.filter(question__in=doubted.values("question"))
    )
    slots.withhold_only(voter, votes)
    Totals.objects.filter(project=voter.project).delete()
    _settle_again(voter.project, campaigns, Question.objects.filter(votes__voter=voter))


def unaligned_voters(campaign: Campaign) -> QuerySet[Voter]:
    """Those who have failed its checks, and whose votes in it still count."""
    counted = Vote.objects.filter(voter=OuterRef("worker__voter"), question=OuterRef("question"), slot__gt=0)
    tasks = Task.objects.filter(PAID, Exists(counted), worker__in=campaign.workers.filter(FAILED_CHECKS))
    return Voter.objects.filter(id__in=tasks.values("worker__voter"))


@transaction.atomic
def rule(question: Question, ruling: str) -> None:
    """An empty ruling hands the question back to the votes."""
    if known := KnownAnswer.objects.filter(question=question).first():
        raise Refusal(f"This sentence is in use as {known.use}. Change its answer under Known answers.")
    set_rulings(question.project, {question.id: ruling})


def set_rulings(project: Project, rulings: Mapping[int, str]) -> None:
    if not rulings:
        return
    campaigns = lock_campaigns(project)
    slots.lock_questions(rulings)
    for ruling in set(rulings.values()):
        Question.objects.filter(id__in=[one for one in rulings if rulings[one] == ruling]).update(
            ruling=ruling
        )
    _settle_again(project, campaigns, Question.objects.filter(id__in=rulings))


@transaction.atomic
def reopen(question: Question, **_: object) -> None:
    """After a member has taken back a vote on it."""
    campaign_ids = set(question.items.values_list("campaign", flat=True))
    for campaign in lock_campaigns(question.project) if campaign_ids else ():
        if campaign.id in campaign_ids:
            settle(campaign, question.element, [question.sentence.document_id])


def queue_of(campaign: Campaign, ruled: bool = False) -> QuerySet[Item]:
    """What waits for a ruling, the flagged and the closest calls first; or else what has had one."""
    flagged = Task.objects.filter(worker__campaign=campaign, reply=Reply.FLAG, worker__voter__excluded=False)
    if ruled:
        items = campaign.items.exclude(question__ruling="").filter(question__known_answer__isnull=True)
    else:
        needs_one = Q(contested_probability__isnull=False) | Q(question__in=flagged.values("question"))
        items = campaign.items.filter(needs_one, question__ruling="")
    counted = Vote.objects.filter(slot__isnull=False)
    return (
        items.annotate(flags=_count(flagged), **{a: _count(counted.filter(answer=a)) for a in Answer.values})
        .select_related("element", "question__sentence__document")
        .order_by("-flags", "-done", Abs(F("contested_probability") - 0.5).asc(nulls_last=True), "id")
    )


def _count(rows: QuerySet[Task] | QuerySet[Vote]) -> Coalesce:
    own = rows.filter(question=OuterRef("question")).order_by().values("question")
    return Coalesce(Subquery(own.annotate(count=Count("id")).values("count")), 0)


def _set_excluded(voter: Voter, excluded: bool) -> None:
    lock_campaigns(voter.project)
    Voter.objects.filter(id=voter.id).update(excluded=excluded)
    align_votes(voter)


def _settle_again(project: Project, campaigns: Iterable[Campaign], questions: QuerySet[Question]) -> None:
    documents = defaultdict(set)
    for element_id, document in questions.values_list("element", "sentence__document"):
        documents[element_id].add(document)
    for campaign in campaigns:
        for element in campaign.elements.filter(id__in=documents):
            settle(campaign, element, documents[element.id])
    mark_stale(project, even_closed=True)
    mark_outdated(project)
