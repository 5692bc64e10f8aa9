"""Moderating a campaign: pausing and excluding workers, and ruling on contested sentences."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Abs, Coalesce
from django.utils import timezone

from annotation.pico.campaigns import quality
from annotation.pico.campaigns.assessment import mark_stale
from annotation.pico.campaigns.locks import lock_campaign, lock_campaigns
from annotation.pico.campaigns.models import (
    PAID,
    PAUSED_BY_ADMIN,
    Campaign,
    Item,
    KnownAnswer,
    Reply,
    Task,
    Worker,
    WorkerStage,
)
from annotation.pico.campaigns.task_batches import release
from annotation.pico.campaigns.vote_stopping import apply_stopping_rule
from annotation.pico.crowd import slots
from annotation.pico.crowd.models import Answer, Question, Vote, Voter
from annotation.pico.crowd.snapshots import mark_outdated
from annotation.projects.models import Project, Totals
from reviewapp.errors import Refusal


@transaction.atomic
def pause(worker: Worker, reason: str = PAUSED_BY_ADMIN) -> None:
    """Pauses a worker. One who is paused already keeps their reason."""
    _lock_and_reload(worker)
    quality.pause(worker, worker.paused_because or reason)
    Campaign.objects.filter(id=worker.campaign_id).update(stale=True)
    if worker.has_failed_checks:
        update_withheld_votes(worker.voter)


def check_finished(worker: Worker) -> None:
    """Pauses a worker who will meet no more gold, if they have done badly on the little that they met."""
    if reason := quality.fails_gold(worker, has_finished=True):
        pause(worker, reason)


@transaction.atomic
def resume(worker: Worker) -> None:
    """Lets a worker go on with a clean slate, or lets in one who failed the test."""
    _lock_and_reload(worker)
    had_failed = worker.has_failed_checks
    worker.paused_because, worker.judged_since = "", timezone.now()
    if worker.stage == WorkerStage.SCREENED_OUT:
        worker.stage = WorkerStage.LABELLING
    worker.save(update_fields=["paused_because", "judged_since", "stage"])
    Campaign.objects.filter(id=worker.campaign_id).update(stale=True)
    if had_failed:
        update_withheld_votes(worker.voter)


@transaction.atomic
def exclude(worker: Worker) -> None:
    """Bars a worker from all of the project's campaigns, and withholds their votes. Their pay stands."""
    _set_excluded(worker.voter, True)
    release(worker.voter.workers.all())


@transaction.atomic
def restore(worker: Worker) -> None:
    """Undoes an exclusion."""
    _set_excluded(worker.voter, False)


ACTIONS: dict[str, Callable[[Worker], None]] = {
    "pause": pause,
    "resume": resume,
    "exclude": exclude,
    "restore": restore,
}


@transaction.atomic
def update_withheld_votes(voter: Voter) -> None:
    """Withholds all of an excluded voter's votes, or else those from campaigns whose checks they failed."""
    campaigns = lock_campaigns(voter.project)
    voter.refresh_from_db(fields=["excluded"])
    doubted = Task.objects.filter(PAID, worker__in=_failed_checks(voter.workers.all())).values("question")
    votes = voter.votes.all()
    slots.withhold_only(voter, votes if voter.excluded else votes.filter(question__in=doubted))
    Totals.objects.filter(project=voter.project).delete()
    _after_change(voter.project, campaigns, Question.objects.filter(votes__voter=voter))


def voters_to_withhold(campaign: Campaign) -> QuerySet[Voter]:
    """Those who have failed a campaign's checks, and whose votes in it still count."""
    counted = Vote.objects.filter(voter=OuterRef("worker__voter"), question=OuterRef("question"), slot__gt=0)
    tasks = Task.objects.filter(PAID, Exists(counted), worker__in=_failed_checks(campaign.workers.all()))
    return Voter.objects.filter(id__in=tasks.values("worker__voter"))


@transaction.atomic
def rule(question: Question, ruling: str) -> None:
    """Stores an admin's ruling on a question. An empty one leaves it to the votes again."""
    if known := KnownAnswer.objects.filter(question=question).first():
        raise Refusal(f"This sentence is in use as {known.use}. Change its answer under Known answers.")
    set_rulings(question.project, {question.id: ruling})


def set_rulings(project: Project, rulings: Mapping[int, str]) -> None:
    """Stores rulings, by question's id, in the caller's transaction."""
    if not rulings:
        return
    campaigns = lock_campaigns(project)
    slots.lock_questions(rulings)
    for ruling in set(rulings.values()):
        ids = [question for question in rulings if rulings[question] == ruling]
        Question.objects.filter(id__in=ids).update(ruling=ruling)
    _after_change(project, campaigns, Question.objects.filter(id__in=rulings))


@transaction.atomic
def reopen(question: Question, **_: object) -> None:
    """Receives `vote_undone`: the question may need another vote in the campaigns that ask it."""
    campaign_ids = set(question.items.values_list("campaign", flat=True))
    for campaign in lock_campaigns(question.project) if campaign_ids else ():
        if campaign.id in campaign_ids:
            apply_stopping_rule(campaign, question.element, [question.sentence.document_id])


def contested_items(campaign: Campaign, ruled: bool = False) -> QuerySet[Item]:
    """The items that wait for a ruling, the flagged and the closest calls first, or those `ruled` on."""
    flagged = _flagged(campaign)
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


def count_contested(campaign: Campaign) -> int:
    """Counts `contested_items` from two small indexes. A ruling clears an item's probability."""
    flagged = _flagged(campaign)
    item = Item.objects.filter(campaign=campaign, question=OuterRef("question"), contested_probability=None)
    only_flagged = flagged.filter(Exists(item), question__ruling="").values("question").distinct()
    contested = campaign.items.filter(contested_probability__isnull=False)
    return contested.count() + only_flagged.order_by().count()


def _lock_and_reload(worker: Worker) -> None:
    lock_campaigns(worker.campaign.project)
    lock_campaign(worker.campaign)
    worker.refresh_from_db(fields=["stage", "paused_because", "judged_since"])
    worker.voter.refresh_from_db()


def _failed_checks(workers: QuerySet[Worker]) -> list[Worker]:
    return [worker for worker in workers.exclude(paused_because="") if worker.has_failed_checks]


def _flagged(campaign: Campaign) -> QuerySet[Task]:
    return Task.objects.filter(worker__campaign=campaign, reply=Reply.FLAG, worker__voter__excluded=False)


def _count(rows: QuerySet[Task] | QuerySet[Vote]) -> Coalesce:
    own = rows.filter(question=OuterRef("question")).order_by().values("question")
    return Coalesce(Subquery(own.annotate(count=Count("id")).values("count")), 0)


def _set_excluded(voter: Voter, excluded: bool) -> None:
    lock_campaigns(voter.project)
    Voter.objects.filter(id=voter.id).update(excluded=excluded)
    update_withheld_votes(voter)


def _after_change(project: Project, campaigns: Iterable[Campaign], questions: QuerySet[Question]) -> None:
    """Updates the items and snapshots that a change to these questions' votes or rulings touches."""
    documents = defaultdict(set)
    for element_id, document in questions.values_list("element", "sentence__document"):
        documents[element_id].add(document)
    for campaign in campaigns:
        for element in campaign.elements.filter(id__in=documents):
            apply_stopping_rule(campaign, element, documents[element.id])
    mark_stale(project, even_closed=True)
    mark_outdated(project)
